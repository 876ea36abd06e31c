// Matrix products and Gathers that read float16 and 8-bit constants as they are stored.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/narrow/panels.h"
#include "kernels/cpu/narrow_args.h"

namespace hunch {
namespace {

using namespace kernels;

/// Up to here, fetching float32 weights takes about as long as multiplying with them.
constexpr int64_t max_narrow_rows = 8;
/// Weights this large stay narrow at any number of rows: a language model's prompt would otherwise
/// leave a float32 copy beside the one that decoding uses.
constexpr int64_t large_weights = int64_t{1} << 19;
/// Smaller blocks would save little memory, with a float32 scale for each.
constexpr int64_t min_weight_block = 4;

void bind_narrow_matmul(Binder& binder, const Node& node) {
  const Value& data = node.inputs[product_data];
  const Value& out = node.outputs[0];
  Loops loops = row_loops({data, {}, node.inputs[product_residual], out});
  const Loop rows = loops[0];
  auto& args = binder.make<MatMulArgs>();
  binder.set(args.data, data);
  const std::string name = (rows.extent.is(1) ? "gemv " : "gemm ") +
                           bind_narrow(binder, args.narrow_weights, node, product_weights);
  binder.set(args.output, out);
  binder.need_scratch(bind_epilogue(binder, args.epilogue, node));
  bind_axis(binder, args.rows, rows);
  args.columns = out.dim(-1).pin();
  args.depth = data.dim(-1).pin();
  binder.set(args.data_depth_stride, data.stride(-1));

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
  loops.insert(loops.begin() + 1, in_blocks({args.columns, {0, 0, 1, 1}}, args.column_block));
  const double finish_ns = 0.3 + (node.epilogue ? program_ns(node.epilogue->program) : 0);
  const double column_ns =
      static_cast<double>(cost) / multiply_adds_per_ns +
      finish_ns * static_cast<double>(std::min(args.row_block, rows.extent.planned()));
  add_tiled_step(binder, name.c_str(), vector_kernels(binder.sketch()).matmul, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 20 + column_ns * static_cast<double>(std::min(args.column_block, args.columns)));
}

constexpr NodeKernel narrow_matmul{.bind = bind_narrow_matmul, .band_rows = 1};

void try_narrow_weights(Builder& builder, Node& node) {
  if (!node.is(kernels::matmul) || node.kernel || !is_float(builder.sketch(), node)) return;
  const Value weights = shared_weights(node);
  // A handful of columns would leave most of a panel empty.
  if (!weights || suits_dots(builder.sketch(), weights.dim(1), weights.dim(2))) return;
  const int64_t rows = node.outputs[0].count().planned() / weights.dim(1).planned();
  if (!pack_narrow(node, product_weights, weights, rows)) return;
  node.kernel = &narrow_matmul;
  pack_epilogue(node, 1);
}

/// What `gather` takes from `table`, whose axes are the Gather's own and then the indexed ones.
/// Where the result would repeat, its extent is 1.
Value gather_from(const Node& gather, const Value& table) {
  Node node = gather;
  const size_t rank = gather.outputs[0].shape.size();
  Value& base = node.inputs[0] = table;
  base.shape.resize(rank);
  base.strides.resize(rank);
  for (size_t j = 0; 2 * j < node.sizes.size(); ++j)
    node.sizes[2 * j + 1] = table.strides[rank + j];
  for (size_t axis = 0; axis < rank; ++axis) {
    const auto repeats = [&](const Value& input) { return input.strides[axis].is(0); };
    const Dim extent = std::ranges::all_of(node.inputs, repeats) ? 1 : base.shape[axis];
    for (Value& input : node.inputs) input.shape[axis] = extent;
  }
  Value taken = add_buffer(*table.builder, Buffer::Kind::temporary, table.type, base.shape,
                           memory_order(gather.outputs[0]));
  node.outputs = {taken};
  node.units = taken.count();
  table.builder->emit(std::move(node));
  return taken;
}

/// Emits what takes the place of `gather`, or else returns false.
bool try_narrow_gather(Builder& builder, const Node& gather) {
  if (!gather.is(kernels::gather)) return false;
  const Value& out = gather.outputs[0];
  Value table = gather.inputs[0];
  const Buffer& buffer = builder.sketch().buffer(table);
  if (!buffer.is_constant() || buffer.type != DataType::float32 ||
      buffer.count.planned() <= out.count().planned()) {
    return false;
  }
  for (size_t j = 0; j < gather.sizes.size(); j += 2) {
    table.shape.push_back(gather.sizes[j]);
    table.strides.push_back(gather.sizes[j + 1]);
  }
  std::optional<QuantizedTensor> tensor = find_quantized(table);
  if (!tensor || tensor->bits < 8) return false;
  Scaling& scaling = tensor->scaling;
  // All of a block must be taken by the same indices.
  const auto splits_blocks = [&](const Value& index) { return !index.stride(scaling.axis).is(0); };
  if (scaling.block > 1 &&
      (scaling.axis >= out.rank() ||
       std::ranges::any_of(std::span(gather.inputs).subspan(1), splits_blocks))) {
    return false;
  }

  for (Value* parameter : {&scaling.scales, &scaling.zeros}) {
    if (!*parameter) continue;
    const std::optional<double> number = only_number(*parameter, 0);
    *parameter =
        number ? builder.scalar(*number, parameter->type) : gather_from(gather, *parameter);
  }
  tensor->codes = broadcast_to(gather_from(gather, tensor->codes), out.shape);
  Value taken = hunch::dequantize(*tensor, DataType::float32);
  taken.type = out.type;
  copy_into(taken, out);
  return true;
}

}  // namespace

bool pack_narrow(Node& node, size_t input, const Value& weights, int64_t rows,
                 int64_t fewest_bytes) {
  if (!weights.builder->is_constant(weights)) return false;
  const int64_t count = weights.count().planned();
  const int64_t depth = weights.dim(2).planned();
  const auto install = [&](Value panels, Value scales, Value zeros, int64_t block) {
    node.inputs[input] = std::move(panels);
    node.inputs.insert(node.inputs.end(), {std::move(scales), std::move(zeros)});
    node.sizes = {block};
    return true;
  };
  // Only float16 may depend on the rows: sums with 8 bits round in their own way, and a row's
  // result must not depend on its batch.
  if (const auto halves = find_quantized(weights);
      halves && halves->codes.type == DataType::float16) {
    return (rows <= max_narrow_rows || count >= large_weights) &&
           install(pack_codes(halves->codes, {}, DataType::float16, {depth}), {}, {}, depth);
  }
  const std::optional<ByteWeights> bytes = find_byte_weights(weights);
  if (!bytes || count < fewest_bytes) return false;
  const auto& [codes, scales, zeros, block] = *bytes;
  if (block < depth &&
      (block < min_weight_block || max(block, scales.dim(2)) > max_running_depth)) {
    return false;
  }

  // Weights around the middle of their range are packed as int8, and need no zero points.
  const double middle = codes.type == DataType::uint8 ? 128 : 0;
  const bool centered = only_number(zeros, 0) == middle;
  const std::vector origin(static_cast<size_t>(count / depth), centered ? middle : middle - 128);
  return install(centered ? pack_codes(codes, origin, DataType::int8, {block})
                          : pack_codes(codes, origin, DataType::uint8, {block, 2, 2, true}),
                 pack_codes(scales, {}, DataType::float32, {1}),
                 centered ? Value() : pack_codes(zeros, origin, DataType::uint8, {1}), block);
}

std::string bind_narrow(Binder& binder, NarrowWeights& args, const Node& node, size_t input) {
  const Value& scales = node.inputs.end()[-2];
  binder.set(args.panels, node.inputs[input]);
  binder.set(args.scales, scales);
  binder.set(args.zeros, node.inputs.back());
  args.block = node.sizes[0].planned();
  args.blocks = scales ? scales.dim(2).planned() : 1;
  args.panel_depth = node.inputs[input].dim(2).planned();
  return scales ? "int8 weights" : "f16 weights";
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
