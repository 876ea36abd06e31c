#include "plan/quantization.h"

#include <algorithm>

#include "ir/ops.h"

namespace hunch {
namespace {

/// The tensor that `node` widens, if it does nothing else.
std::optional<QuantizedTensor> widened_by(Sketch& sketch, const Node& node) {
  if (node.is(kernels::dequantize)) {
    return QuantizedTensor{node.inputs[kernels::quantize_data], scaling_of(node),
                           static_cast<int>(node.params<kernels::QuantizeParams>().bits)};
  }
  if (!node.is(kernels::map) || node.inputs.size() != 1) return std::nullopt;
  const auto& program = node.params<kernels::MapProgram>();
  const DataType stored = sketch.buffer(node.inputs[0]).type;
  const bool widens = program.size == 2 && program.code[1].op == Op::cast &&
                      program.code[1].type == kernels::Element::f32;
  if (!widens ||
      (stored != DataType::float16 && stored != DataType::int8 && stored != DataType::uint8)) {
    return std::nullopt;
  }
  return QuantizedTensor{node.inputs[0]};
}

/// How a view of a buffer moves through a row of cells, such as the blocks along one axis.
struct CellWalk {
  int64_t first;                // the cell of the view's first element
  std::vector<int64_t> blocks;  // for each axis of the view, the indices that share a cell
  std::vector<int64_t> steps;   // and the cells from one such block to the next
};

/// Element `i` of the buffer is in cell `i % period / cell`. Nothing unless strides can say that.
std::optional<CellWalk> walk_cells(const Value& view, int64_t cell, int64_t period) {
  if (!view.offset.is_static()) return std::nullopt;
  const int64_t start = view.offset.planned() % period;
  CellWalk walk{start / cell, std::vector<int64_t>(view.shape.size(), 1),
                std::vector<int64_t>(view.shape.size())};
  int64_t in_period[] = {start, start};  // the lowest and the highest place
  int64_t in_cell[] = {start % cell, start % cell};
  for (const int axis : varying_axes(view)) {
    if (!view.dim(axis).is_static() || !view.stride(axis).is_static()) return std::nullopt;
    const int64_t stride = view.stride(axis).planned();
    if (stride % period == 0) continue;
    const int64_t reach = stride * (view.dim(axis).planned() - 1);
    in_period[reach > 0] += reach;
    const auto index = static_cast<size_t>(axis);
    if (stride % cell == 0) {
      walk.steps[index] = stride / cell;
    } else if (reach >= cell && cell % stride == 0) {
      walk.blocks[index] = cell / stride;
      walk.steps[index] = 1;
      in_cell[1] += cell - stride;
    } else {
      in_cell[reach > 0] += reach;
    }
  }
  const bool inside =
      in_period[0] >= 0 && in_period[1] < period && in_cell[0] >= 0 && in_cell[1] < cell;
  return inside ? std::optional(walk) : std::nullopt;
}

/// The scaling of `view`, a view of the dense tensor `whole` whose scaling is `source`.
std::optional<Scaling> scaling_of_view(const Scaling& source, const Value& whole,
                                       const Value& view) {
  if (same_view(view, whole)) return source;
  Scaling result{source.scales, source.zeros};
  std::vector<std::pair<Value*, const Value*>> parameters;
  if (source.scales) parameters.emplace_back(&result.scales, &source.scales);
  if (source.zeros) parameters.emplace_back(&result.zeros, &source.zeros);
  for (const auto& [to, from] : parameters) to->strides.assign(view.shape.size(), 0);

  Sketch& sketch = view.builder->sketch();
  std::vector<int64_t> blocks(view.shape.size());  // 0 where no parameter changes
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const auto repeats = [&](const auto& pair) { return pair.second->stride(axis).is(0); };
    if (whole.dim(axis).is(1) || std::ranges::all_of(parameters, repeats)) continue;
    const int64_t stride = whole.stride(axis).planned();
    const int64_t block = axis == source.axis ? source.block : 1;
    std::optional<CellWalk> walk;
    if (sketch.buffer(whole).is_constant()) {
      walk = walk_cells(view, stride * block, stride * whole.dim(axis).planned());
    } else if (view.rank() > 0 && same(whole.dim(axis), sketch.agents) &&
               same(view.dim(0), sketch.agents) && same(view.stride(0), whole.stride(axis))) {
      walk = {0, {1}, {1}};  // each agent has parameters of its own
    }
    if (!walk) return std::nullopt;
    for (const auto& [to, from] : parameters) {
      to->offset = to->offset + from->stride(axis) * walk->first;
    }
    for (size_t i = 0; i < walk->steps.size(); ++i) {
      if (walk->steps[i] == 0) continue;
      if (blocks[i] != 0 && blocks[i] != walk->blocks[i]) return std::nullopt;
      blocks[i] = walk->blocks[i];
      for (const auto& [to, from] : parameters) {
        to->strides[i] = to->strides[i] + from->stride(axis) * walk->steps[i];
      }
    }
  }
  Dims shape = view.shape;
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i] <= 1) continue;
    if (result.block > 1) return std::nullopt;
    result.axis = static_cast<int>(i);
    result.block = blocks[i];
    shape[i] = ceil_div(shape[i], blocks[i]);
  }
  for (const auto& [to, from] : parameters) to->shape = shape;
  return result;
}

/// Emits the Maps that compute a `quantize` or `dequantize` node's result.
Value expanded(Sketch& sketch, const Node& node) {
  Value x = node.inputs[kernels::quantize_data];
  const DataType type = node.outputs[0].type;
  const bool wide = x.type == DataType::float64 || type == DataType::float64;
  const DataType work = wide ? DataType::float64 : DataType::float32;
  const Scaling scaling = scaling_of(node);
  const auto per_element = [&](const Value& parameter) {
    Value distinct = without_repeats(parameter);
    const bool blocks = scaling.block > 1 && !distinct.dim(scaling.axis).is(1);
    distinct = cast(distinct, work);
    return blocks ? repeat_blocks(distinct, scaling, x.shape) : distinct;
  };
  // No Map reads 4 bits. Such codes are constant, so they are widened while planning.
  if (node.params<kernels::QuantizeParams>().bits == 4) x = hunch::dequantize({x, {}, 4}, work);
  if (sketch.buffer(x).type != work) x = with_storage(x, work);
  x.type = work;
  if (node.is(kernels::quantize)) {
    x = hunch::map(Op::round, scaling.scales ? x / per_element(scaling.scales) : x);
    if (scaling.zeros) x = x + per_element(scaling.zeros);
  } else {
    if (scaling.zeros) x = x - per_element(scaling.zeros);
    if (scaling.scales) x = x * per_element(scaling.scales);
  }
  return cast(x, type);
}

}  // namespace

std::optional<QuantizedTensor> find_quantized(const Value& view, const Nodes* nodes, Uses* uses) {
  Sketch& sketch = view.builder->sketch();
  const Buffer& buffer = sketch.buffer(view);
  if (buffer.type == DataType::float64 || (!buffer.is_constant() && !uses)) return std::nullopt;
  const std::vector<int>& writers = buffer.is_constant() ? buffer.writers : uses->writers(view);
  if (writers.size() != 1) return std::nullopt;
  const Node& writer =
      (buffer.is_constant() ? sketch.nodes : *nodes)[static_cast<size_t>(writers[0])];
  std::optional<QuantizedTensor> tensor = widened_by(sketch, writer);
  if (!tensor || view.count().is(0)) return std::nullopt;

  const Value& whole = writer.outputs[0];
  Value& codes = tensor->codes;
  if (same_layout(whole, codes)) {
    codes = {view.builder, codes.buffer, codes.type,
             view.shape,   view.strides, view.offset + codes.offset};
  } else if (!same_view(view, whole)) {
    return std::nullopt;
  }
  const std::optional<Scaling> scaling = scaling_of_view(tensor->scaling, whole, view);
  if (!scaling) return std::nullopt;
  tensor->scaling = *scaling;
  return tensor;
}

std::optional<double> only_number(const Value& parameter, double absent) {
  if (!parameter) return absent;
  const Value distinct = without_repeats(parameter);
  if (!parameter.builder->sketch().buffer(parameter).is_constant() ||
      !distinct.count().is_static() || !distinct.offset.is_static()) {
    return std::nullopt;
  }
  const std::vector<double> all = parameter.builder->reals(distinct);
  if (all.empty() || std::ranges::count(all, all[0]) != std::ssize(all)) return std::nullopt;
  return all[0];
}

void expand_quantization(Builder& builder, Nodes& nodes) {
  Sketch& sketch = builder.sketch();
  pack_each(sketch, nodes, [&](Node& node) {
    if (!node.is(kernels::quantize) && !node.is(kernels::dequantize)) return;
    const Value result = expanded(sketch, node);
    const Value out = std::exchange(node, {}).outputs[0];
    if (sketch.buffer(result).is_constant()) return copy_into(result, out);
    // The last Map writes the result itself, since fusion does not look through a copy.
    sketch.nodes.back().outputs = {out};
  });
}

}  // namespace hunch
