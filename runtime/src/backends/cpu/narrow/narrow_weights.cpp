// Matrix products and Gathers that read float16 and int8 constants as they are stored.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/codes.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/narrow/panels.h"

namespace hunch {
namespace {

using namespace kernels;

/// Up to here, fetching float32 weights takes about as long as multiplying with them.
constexpr int64_t max_narrow_rows = 8;
/// Weights this large stay narrow at any number of rows: a language model's prompt would otherwise
/// leave a float32 copy beside the one that decoding uses.
constexpr int64_t large_weights = int64_t{1} << 19;

/// Its operands are a MatMul's, and then the scales of int8 weights.
void bind_narrow_matmul(Binder& binder, const Node& node);
constexpr NodeKernel narrow_matmul{&kernels::matmul, bind_narrow_matmul};

void try_narrow_weights(Builder& builder, Node& node) {
  if (!node.is(kernels::matmul) || node.kernel || !is_float(builder.sketch(), node)) return;
  const Value weights = shared_weights(node);
  // A handful of columns would leave most of a panel empty.
  if (!weights || suits_dots(builder.sketch(), weights.dim(1), weights.dim(2))) return;
  const auto narrow =
      pack_narrow(weights, node.outputs[0].count().planned() / weights.dim(1).planned());
  if (!narrow) return;
  node.kernel = &narrow_matmul;
  node.inputs[product_weights] = narrow->panels;
  node.inputs.push_back(narrow->scales);
  pack_epilogue(node, 1);
}

void bind_narrow_matmul(Binder& binder, const Node& node) {
  const Value& data = node.inputs[product_data];
  const Value& out = node.outputs[0];
  Loops loops = row_loops({data, node.inputs[product_residual], out});
  const Loop rows = loops[0];
  auto& args = binder.make<NarrowMatMulArgs>();
  binder.set(args.data, data);
  binder.set(args.weights, node.inputs[product_weights]);
  binder.set(args.scales, node.inputs.back());
  binder.set(args.output, out);
  binder.need_scratch(bind_epilogue(binder, args.epilogue, node));
  bind_axis(binder, args.rows, rows);
  args.columns = out.dim(-1).pin();
  args.depth = data.dim(-1).pin();
  binder.set(args.depth_stride, data.stride(-1));

  // Widening a weight takes as long as two multiply-adds with it.
  constexpr double multiply_adds_per_ns = 40;
  constexpr auto work = static_cast<int64_t>(tile_ns * multiply_adds_per_ns);
  const int64_t width = panel_width(binder.sketch());
  args.row_block = even_block(rows.extent.planned(),
                              std::clamp<int64_t>(work / (args.depth * width), 12, 48), 6);
  if (args.row_block >= min_rows_to_widen) {
    binder.need_scratch(static_cast<size_t>(args.depth * width) * sizeof(float));
  }
  const int64_t cost = (std::min(args.row_block, rows.extent.planned()) + 2) * args.depth;
  // A plan for many rows may be rebound to one, whose tile is four panels wide.
  const bool single = rows.extent.planned() <= 2 || !rows.extent.is_static();
  args.column_block = even_block(args.columns, work / cost, single ? 4 * width : width);
  loops[0] = in_blocks(rows, args.row_block);
  loops.insert(loops.begin() + 1, in_blocks({args.columns, {0, 1, 1}}, args.column_block));
  const std::string name = std::string(rows.extent.is(1) ? "gemv" : "gemm") +
                           (node.inputs.back() ? " int8 weights" : " f16 weights");
  const double finish_ns = 0.3 + (node.epilogue ? program_ns(node.epilogue->program) : 0);
  const double column_ns =
      static_cast<double>(cost) / multiply_adds_per_ns +
      finish_ns * static_cast<double>(std::min(args.row_block, rows.extent.planned()));
  add_tiled_step(binder, name.c_str(), vector_kernels(binder.sketch()).narrow_matmul, &args,
                 args.tiling, bind_loops(binder, args.loops, loops),
                 20 + column_ns * static_cast<double>(std::min(args.column_block, args.columns)));
}

/// The scale of each element that `gather` takes, if it only moves along the table's own axes.
Value gather_scales(const Node& gather, const CodeParameter& scale) {
  const Value& values = scale.term.values;
  Builder& builder = *values.builder;
  bool aligned = scale.view.offset.is(0) && builder.is_constant(values);
  std::vector<bool> walked(scale.whole.shape.size());
  const auto translate = [&](Dim extent, Dim stride) -> Dim {
    if (stride.is(0) || extent.is(1)) return 0;
    for (int axis = 0; axis < scale.whole.rank(); ++axis) {
      const auto index = static_cast<size_t>(axis);
      if (walked[index] || !extent.is(scale.whole.dim(axis).planned()) ||
          !stride.is(scale.whole.stride(axis).planned())) {
        continue;
      }
      walked[index] = true;
      return values.stride(axis);
    }
    aligned = false;
    return 0;
  };
  Node node = gather;
  Value& base = node.inputs[0];
  base = {&builder, values.buffer, values.type, base.shape, base.strides, values.offset};
  for (size_t j = 0; j < node.sizes.size(); j += 2) {
    node.sizes[j + 1] = translate(node.sizes[j], node.sizes[j + 1]);
  }
  for (size_t axis = 0; axis < base.shape.size(); ++axis) {
    base.strides[axis] = translate(base.shape[axis], base.strides[axis]);
    const auto repeats = [&](const Value& input) { return input.strides[axis].is(0); };
    if (!std::ranges::all_of(node.inputs, repeats)) continue;
    for (Value& input : node.inputs) input.shape[axis] = 1;
  }
  if (!aligned) return {};
  Value scales = builder.allocate(DataType::float32, base.shape);
  node.outputs = {scales};
  node.units = scales.count();
  builder.emit(std::move(node));
  return scales;
}

/// Emits what takes the place of `gather`, or else returns false.
bool try_narrow_gather(Builder& builder, const Node& gather) {
  if (!gather.is(kernels::gather)) return false;
  const Value& out = gather.outputs[0];
  const Buffer& table = builder.sketch().buffer(gather.inputs[0]);
  if (!table.is_constant() || table.type != DataType::float32 ||
      table.count.planned() <= out.count().planned()) {
    return false;
  }
  // A Gather reaches all of its table, whatever its view says.
  std::optional<Coded> coded =
      find_codes({&builder, gather.inputs[0].buffer, out.type, {table.count}, {1}});
  if (!coded || !coded->codes.stride(0).is(1) || !coded->zero.number()) return false;
  coded->scale.view.offset = gather.inputs[0].offset;
  const Value scale = coded->scale.number()
                          ? builder.scalar(coded->scale.term.number, DataType::float32)
                          : gather_scales(gather, coded->scale);
  if (!scale) return false;

  Node node = gather;
  node.inputs[0].buffer = coded->codes.buffer;
  node.inputs[0].offset = node.inputs[0].offset + coded->codes.offset;
  Value taken =
      add_buffer(builder, Buffer::Kind::temporary, coded->stored, out.shape, memory_order(out));
  node.outputs = {taken};
  builder.emit(std::move(node));
  taken = with_storage(taken, DataType::float32);
  taken.type = DataType::float32;
  if (coded->zero.number() != 0) taken = taken - coded->zero.term.number;
  if (coded->scale.number() != 1) taken = taken * scale;
  taken.type = out.type;
  copy_into(taken, out);
  return true;
}

}  // namespace

std::optional<NarrowWeights> pack_narrow(const Value& weights, int64_t rows, int64_t fewest_bytes) {
  const std::optional<Coded> coded = find_codes(weights);
  if (!coded || (coded->is_bytes() && weights.count().planned() < fewest_bytes))
    return std::nullopt;
  // Sums with int8 round in their own way, and a row's result must not depend on its batch.
  if (!coded->is_bytes() && rows > max_narrow_rows && weights.count().planned() < large_weights) {
    return std::nullopt;
  }
  const int64_t groups = weights.dim(0).planned();
  const int64_t columns = groups * weights.dim(1).planned();
  const auto zeros = coded->zero.per_column(columns);
  const auto scales = coded->scale.per_column(columns);
  const double middle = coded->stored == DataType::uint8 ? 128 : 0;
  if (!zeros || !scales || std::ranges::count(*zeros, middle) != columns ||
      (!coded->is_bytes() && coded->scale.number() != 1)) {
    return std::nullopt;
  }
  return NarrowWeights{
      pack_codes(coded->codes, middle == 0 ? std::vector<double>() : *zeros,
                 coded->is_bytes() ? DataType::int8 : DataType::float16,
                 {weights.dim(2).planned()}),
      coded->is_bytes() ? panel_table<float>(*weights.builder, *scales, groups) : Value()};
}

void gather_narrow_tables(Builder& builder, Nodes& nodes) {
  if (!has_narrow_buffers(builder.sketch())) return;
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    if (try_narrow_gather(builder, node)) node = {};
  });
}

void keep_weights_narrow(Builder& builder, Nodes& nodes) {
  if (!has_narrow_buffers(builder.sketch())) return;
  pack_each(builder.sketch(), nodes, [&](Node& node) { try_narrow_weights(builder, node); });
}

}  // namespace hunch
