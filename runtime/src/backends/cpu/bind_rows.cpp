// Blocks of rows, and Softmax and Normalize on the vector kernels.
#include "backends/cpu/row_blocks.h"

namespace hunch {
namespace {

using namespace kernels;

/// Shorter rows go side by side, where they fill the lanes and need no sum across a vector.
constexpr int64_t shortest_row_along = 32;

void bind_rows(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  const bool is_softmax = node.is(kernels::softmax);
  auto& args = binder.make<RowArgs>();
  if (is_softmax) {
    args.softmax = node.params<SoftmaxParams>();
  } else {
    args.normalize = node.params<NormalizeParams>();
    if (node.inputs.size() > 1) binder.set(args.scale, node.inputs[1]);
    if (node.inputs.size() > 2) binder.set(args.bias, node.inputs[2]);
  }
  const int64_t length = in.dim(-1).planned();
  args.along = in.stride(-1).is(1) && out.stride(-1).is(1) && length >= shortest_row_along;
  const Loops loops = loops_over_rows({out, in}, args.along ? 2 : 8);
  // Along rows, a block goes through each pass together, and should stay in L1 meanwhile.
  const int64_t block = args.along ? std::clamp<int64_t>(2048 / length, 1, max_rows_along)
                                   : rows_side_by_side(length, 2048, max_lanes);
  if (!args.along) {
    binder.need_scratch(static_cast<size_t>((block + max_lanes) * length) * sizeof(float));
  }
  const KernelSet& kernels = vector_kernels(binder.sketch());
  const auto elements = static_cast<double>(std::min(block, loops[0].extent.planned()) * length);
  add_tiled_step(binder, node.primitive->name, is_softmax ? kernels.softmax : kernels.normalize,
                 &args, args.blocks.tiling,
                 bind_row_blocks(binder, args.blocks, out, in, loops, block),
                 20 + (is_softmax ? 0.45 : 0.2) * elements);
}

/// The order of axes that makes `view` the same as `wanted`, or none.
std::vector<int> order_to_match(const Value& view, const Value& wanted) {
  if (view.rank() != wanted.rank()) return {};
  std::vector<int> order;
  std::vector<int> left = all_axes(view.rank());
  for (int axis = 0; axis < wanted.rank(); ++axis) {
    const auto found = std::ranges::find_if(left, [&](int other) {
      return same(view.dim(other), wanted.dim(axis)) &&
             (view.dim(other).is(1) || same(view.stride(other), wanted.stride(axis)));
    });
    if (found == left.end()) return {};
    order.push_back(*found);
    left.erase(found);
  }
  return order;
}

}  // namespace

Loops loops_over_rows(const std::vector<Value>& operands, int64_t fewest) {
  const Value& in = operands[1];
  std::vector<int> order = memory_order(in);
  std::erase(order, in.rank() - 1);
  Loops loops = make_loops(operands, order);
  if (loops[0].extent.planned() >= fewest) return loops;
  const auto longest =
      std::ranges::max_element(loops, {}, [](const Loop& loop) { return loop.extent.planned(); });
  std::rotate(loops.begin(), longest, longest + 1);
  return loops;
}

Dim bind_row_blocks(Binder& binder, RowBlocks& blocks, const Value& out, const Value& in,
                    Loops loops, int64_t block) {
  binder.set(blocks.input, in);
  binder.set(blocks.output, out);
  binder.set(blocks.length, in.dim(-1));
  binder.set(blocks.step[0], out.stride(-1));
  binder.set(blocks.step[1], in.stride(-1));
  blocks.block = block;
  bind_axis(binder, blocks.rows, loops[0]);
  loops[0] = in_blocks(loops[0], block);
  return bind_loops(binder, blocks.loops, loops);
}

int64_t rows_side_by_side(Dim length, int64_t elements, int64_t fewest) {
  const int64_t rows = elements / std::max<int64_t>(length.planned(), 1);
  return std::clamp<int64_t>(rows / max_lanes * max_lanes, fewest, max_reduce_block);
}

void align_with_normalizations(Sketch& sketch, Nodes& nodes) {
  // For each buffer, the view of a Normalize's result, or of a Map's that was aligned with one.
  std::vector<const Value*> made(sketch.buffers.size());
  for (Node& node : nodes) {
    Value& out = node.outputs[0];
    if (node.is(kernels::normalize)) made[static_cast<size_t>(out.buffer)] = &out;
    if (!node.is(kernels::map)) continue;
    for (const Value& input : node.inputs) {
      const Value* wanted = made[static_cast<size_t>(input.buffer)];
      if (!wanted || same_view(input, *wanted)) continue;
      const std::vector<int> order = order_to_match(input, *wanted);
      if (order.empty()) continue;
      for (Value& view : node.inputs) view = transpose(view, order);
      out = transpose(out, order);
      made[static_cast<size_t>(out.buffer)] = &out;
      break;
    }
  }
}

const NodeKernel softmax_kernel = {&kernels::softmax, bind_rows, is_float};
const NodeKernel normalize_kernel = {.primitive = &kernels::normalize,
                                     .bind = bind_rows,
                                     .applies = is_float,
                                     .has_scale_and_bias = true};

}  // namespace hunch
