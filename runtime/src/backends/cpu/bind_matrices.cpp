// Determinants and linear attention on the vector kernels.
#include "backends/cpu/row_blocks.h"
#include "kernels/cpu/matrix_args.h"
#include "kernels/rare_primitives.h"

namespace hunch {
namespace {

/// Its units are independent, which those of the reference kernel are not.
constexpr kernels::Primitive shared_determinant{"determinant", nullptr};

bool determinant_applies(Sketch&, const Node& node) {
  // A vector of larger matrices would take more than a tile.
  return node.inputs[0].dim(-1).planned() <= 32;
}

void pack_determinant(Builder&, Node& node) {
  Value& in = node.inputs[0];
  const Dim order = in.dim(-1);
  Dims rows = node.outputs[0].shape;
  rows.push_back(order * order);
  in = reshape(in, rows);
  node.outputs = {insert_axis(node.outputs[0], in.rank() - 1)};
  node.sizes = {order};
  node.primitive = &shared_determinant;
  node.keeps_denormals = true;
}

void bind_determinant(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  auto& args = binder.make<kernels::DeterminantArgs>();
  binder.set(args.order, node.sizes[0]);
  args.is_wide = in.type == DataType::float64;
  const int64_t length = in.dim(-1).planned();
  const int64_t block = rows_side_by_side(length, 1024, kernels::max_lanes);
  binder.need_scratch(static_cast<size_t>((block + kernels::max_lanes) * length) * sizeof(double));
  const Dim units =
      bind_row_blocks(binder, args.blocks, out, in, loops_over_rows({out, in}, block), block);
  add_tiled_step(binder, "determinant", vector_kernels(binder.sketch()).determinant, &args,
                 args.blocks.tiling, units,
                 0.05 * static_cast<double>(block * (length + 4) * (node.sizes[0].planned() + 4)));
}

bool linear_attention_applies(Sketch& sketch, const Node& node) {
  // Deeper sums would need stretches.
  return node.inputs[1].dim(3).planned() <= 4096 &&
         std::ranges::all_of(node.inputs, [&](const Value& input) {
           return !input || sketch.buffer(input).type == DataType::float32;
         });
}

void pack_linear_attention(Builder&, Node& node) {
  Value& values = node.inputs[kernels::LinearAttentionArgs::values];
  if (!values.is_contiguous(-1)) values = hunch::copy(values);
}

void bind_linear_attention(Binder& binder, const Node& node) {
  auto& args = binder.make<kernels::LinearAttentionArgs>();
  auto* view = args.views;
  for (const auto* operands : {&node.inputs, &node.outputs}) {
    for (const Value& operand : *operands) {
      binder.set(view->at, operand);
      for (int axis = 0; axis < operand.rank(); ++axis) {
        binder.set(view->strides[axis], operand.stride(axis));
      }
      ++view;
    }
  }
  const Value& queries = node.inputs[0];
  const Dim columns = node.outputs[1].dim(3);
  binder.set(args.group, queries.dim(3));
  binder.set(args.depth, queries.dim(4));
  binder.set(args.columns, columns);
  args.scale = static_cast<float>(node.params<double>());
  const Dim units = bind_loops(
      binder, args.loops, {{queries.dim(1) + 1, {}}, {queries.dim(2), {}}, {queries.dim(0), {}}});
  add_tiled_step(
      binder, "linear attention", vector_kernels(binder.sketch()).linear_attention, &args,
      args.tiling, units,
      20 + 0.04 * static_cast<double>(
                      (queries.dim(4) * (columns + 16) * (queries.dim(3) + 2)).planned()));
}

}  // namespace

const NodeKernel determinant_kernel = {&kernels::determinant, bind_determinant, determinant_applies,
                                       pack_determinant};
const NodeKernel linear_attention_kernel = {&kernels::linear_attention, bind_linear_attention,
                                            linear_attention_applies, pack_linear_attention};

}  // namespace hunch
