#include "backends/cpu/narrow/codes.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/call.h"

namespace hunch {
namespace {

bool is_narrow(DataType type) {
  return type == DataType::int8 || type == DataType::uint8 || type == DataType::float16;
}

/// The elements of the operand `source` that those of `view`, a view of `result`, are made from.
Value view_of_source(const Value& view, const Value& result, const Value& source) {
  if (!source) return {};
  if (!same_layout(result, source)) return same_view(view, result) ? source : Value();
  return {view.builder, source.buffer, source.type,
          view.shape,   view.strides,  view.offset + source.offset};
}

/// As a number, if it is a vector of equal ones.
MapTerm simplified(const MapTerm& term) {
  const std::vector<double> all = axis_numbers(term.values);
  const bool equal = !all.empty() && std::ranges::count(all, all[0]) == std::ssize(all);
  return equal ? MapTerm{.number = all[0]} : term;
}

}  // namespace

std::optional<MapOperation> operation_of(const Node& node) {
  if (!node.is(kernels::map)) return std::nullopt;
  const auto& program = node.params<kernels::MapProgram>();
  const kernels::Instruction& last = program.code[program.size - 1];
  const int count = arity(last.op);
  if (count == 0 || count > 2 || program.size != count + 1) return std::nullopt;
  MapOperation operation{.op = last.op, .type = last.type, .result = node.outputs[0]};
  for (int i = 0; i < count; ++i) {
    const kernels::Instruction& operand = program.code[last.operands[i]];
    MapTerm& term = i == 0 ? operation.a : operation.b;
    if (operand.op == Op::load) {
      term.values = node.inputs[operand.operands[0]];
    } else if (operand.op == Op::constant) {
      term.number =
          kernels::is_real(operand.type) ? operand.real : static_cast<double>(operand.integer);
    } else {
      return std::nullopt;
    }
  }
  return operation;
}

bool same_layout(const Value& a, const Value& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!a.dim(axis).is(1) && !same(a.stride(axis), b.stride(axis))) return false;
  }
  return true;
}

std::vector<int> varying_axes(const Value& value) {
  std::vector<int> axes;
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (!value.dim(axis).is(1) && !value.stride(axis).is(0)) axes.push_back(axis);
  }
  return axes;
}

std::vector<double> axis_numbers(const Value& values) {
  const std::vector<int> axes = varying_axes(values);
  if (axes.size() != 1) return {};
  const Value line = {values.builder,           values.buffer, values.type, {values.dim(axes[0])},
                      {values.stride(axes[0])}, values.offset};
  return values.builder->is_constant(line) ? values.builder->reals(line) : std::vector<double>();
}

std::optional<double> CodeParameter::number() const {
  return term.values ? std::nullopt : std::optional(term.number);
}

std::optional<std::vector<double>> CodeParameter::per_column(int64_t count) const {
  const Value& values = term.values;
  if (!values) return std::vector(static_cast<size_t>(count), term.number);
  const std::vector<double> all = axis_numbers(values);
  if (all.empty()) return std::nullopt;
  const int64_t extent = std::ssize(all);
  const int64_t step = whole.stride(varying_axes(values)[0]).planned();

  // Element `i` of the buffer has parameter `i / step % extent`.
  int64_t before = 0;
  int64_t after = 0;
  for (int axis = 2; axis < view.rank(); ++axis) {
    const int64_t stride = view.stride(axis).planned();
    if (stride % (step * extent) == 0) continue;
    (stride < 0 ? before : after) += stride * (view.dim(axis).planned() - 1);
  }
  std::vector<double> result;
  const int64_t columns = view.dim(1).planned();
  for (int64_t i = 0; i < count; ++i) {
    const int64_t first = view.offset.planned() + i / columns * view.stride(0).planned() +
                          i % columns * view.stride(1).planned();
    if (first % step + before < 0 || first % step + after >= step) return std::nullopt;
    result.push_back(all[static_cast<size_t>(first / step % extent)]);
  }
  return result;
}

std::optional<Coded> find_codes(Value value, const Nodes* nodes, Uses* uses) {
  Sketch& sketch = value.builder->sketch();
  const auto writer_of = [&](const Value& written) -> std::optional<MapOperation> {
    if (!written) return std::nullopt;
    const Buffer& buffer = sketch.buffer(written);
    if (!buffer.is_constant() && !uses) return std::nullopt;
    const std::vector<int>& writers =
        buffer.is_constant() ? buffer.writers : uses->writers(written);
    if (writers.size() != 1) return std::nullopt;
    return operation_of(
        (buffer.is_constant() ? sketch.nodes : *nodes)[static_cast<size_t>(writers[0])]);
  };
  std::optional<MapOperation> writer = writer_of(value);
  CodeParameter operand;
  const auto peel = [&](Op op, kernels::Element type) {
    if (!writer || writer->op != op || writer->type != type) return false;
    operand = {writer->b, writer->result, value};
    value = view_of_source(value, writer->result, writer->a.values);
    writer = writer_of(value);
    return true;
  };

  using enum kernels::Element;
  Coded coded;
  // Whole numbers survive a cast to int32, which is how an integer product takes them.
  const bool whole = peel(Op::cast, i32);
  if (!whole && peel(Op::mul, f32)) coded.scale = operand;
  if (peel(Op::sub, f32)) coded.zero = operand;
  if (!peel(Op::cast, f32) || !value) return std::nullopt;
  coded.codes = value;
  coded.stored = sketch.buffer(value).type;
  if (whole ? !coded.is_bytes() : !is_narrow(coded.stored)) return std::nullopt;
  coded.zero.term = simplified(coded.zero.term);
  coded.scale.term = simplified(coded.scale.term);
  return coded;
}

bool has_narrow_buffers(const Sketch& sketch) {
  return std::ranges::any_of(sketch.buffers, is_narrow, &Buffer::type);
}

Value shared_weights(const Node& matmul) {
  const Value& weights = matmul.inputs[kernels::product_weights];
  const std::vector<int> axes = varying_axes(weights);
  if (!axes.empty() && axes[0] < weights.rank() - 2) return {};
  const Value matrix = {weights.builder,
                        weights.buffer,
                        weights.type,
                        {1, weights.dim(-1), weights.dim(-2)},
                        {0, weights.stride(-1), weights.stride(-2)},
                        weights.offset};
  return weights.builder->is_constant(matrix) && !matrix.count().is(0) ? matrix : Value();
}

std::optional<kernels::Encoding> make_encoding(kernels::Element type, double zero, double low,
                                               double high) {
  if (type != kernels::Element::i8 && type != kernels::Element::u8) return std::nullopt;
  const int flip = type == kernels::Element::i8 ? 128 : 0;
  zero += flip;
  if (zero != std::floor(zero) || zero < 0 || zero > 255) return std::nullopt;
  const auto code = [&](double steps) {
    const auto rounded = std::nearbyint(static_cast<float>(std::clamp(steps, -512.0, 512.0)));
    return static_cast<int32_t>(std::clamp(rounded + zero, 0.0, 255.0));
  };
  return kernels::Encoding{static_cast<int32_t>(zero), code(low), code(high), flip};
}

}  // namespace hunch
