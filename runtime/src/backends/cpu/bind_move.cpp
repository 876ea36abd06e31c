// Copy, Gather and the packing of weights on the vector kernels.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "kernels/cpu/move_args.h"

namespace hunch {
namespace {

using namespace kernels;

/// Only the vector kernels have it, since a panel is as wide as their vectors. Parameters: the
/// number of depth axes.
const Primitive pack = {"pack", nullptr};

bool is_contiguous(const Loop& loop) { return loop.strides[0].is(1) && loop.strides[1].is(1); }

void bind_copy(Binder& binder, const Node& node) {
  const Value& target = node.outputs[0];
  Loops loops = make_loops({target, node.inputs[0]}, memory_order(target));
  loops.resize(std::max<size_t>(loops.size(), 2), {1, {0, 0}});
  // A transposition pairs the target's contiguous axis with the source's. Otherwise a very short
  // axis is paired with the longest, so that the plane is worth a call.
  auto partner = std::ranges::find_if(loops.begin() + 1, loops.end(), [](const Loop& loop) {
    return loop.strides[1].is(1) && loop.extent.planned() >= 4;
  });
  const bool transposes = partner != loops.end() && loops[0].extent.planned() >= 4 &&
                          !loops[0].strides[1].is(0) && !loops[0].strides[1].is(1);
  if (!transposes) {
    partner = loops.begin() + 1;
    for (auto other = partner; other != loops.end(); ++other) {
      if (partner->extent.planned() * loops[0].extent.planned() >= 64) break;
      if (other->extent.planned() > partner->extent.planned()) partner = other;
    }
  }
  std::rotate(loops.begin() + 1, partner, partner + 1);

  auto& args = binder.make<CopyArgs>();
  binder.set(args.target, target);
  binder.set(args.source, node.inputs[0]);
  args.element_size = static_cast<int64_t>(size_of(binder.sketch().buffer(target).type));
  bind_axis(binder, args.plane.inner, loops[0]);
  bind_axis(binder, args.plane.outer, loops[1]);
  // A transposed block's lines, in both directions, stay in L1 until they are used up.
  const int64_t elements = transposes ? 2048 : 8192;
  args.inner_block = even_block(loops[0].extent.planned(), transposes ? 32 : elements, 16);
  const int64_t inner = std::clamp<int64_t>(loops[0].extent.planned(), 1, args.inner_block);
  args.outer_block = even_block(loops[1].extent.planned(), elements / inner, transposes ? 16 : 1);
  const int64_t outer = std::min(loops[1].extent.planned(), args.outer_block);
  const double element_ns = is_contiguous(loops[0]) && inner >= 8 ? 0.15 : 0.6;
  loops[0] = in_blocks(loops[0], args.inner_block);
  loops[1] = in_blocks(loops[1], args.outer_block);
  add_tiled_step(binder, transposes ? "transpose" : "copy", vector_kernels(binder.sketch()).copy,
                 &args, args.tiling, bind_loops(binder, args.loops, loops),
                 10 + element_ns * static_cast<double>(inner * outer));
}

bool gather_applies(Sketch& sketch, const Node& node) {
  return node.inputs.size() <= 1 + max_gather_indices &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](const Value& index) {
           const DataType type = sketch.buffer(index).type;
           return type == DataType::int64 || type == DataType::int32;
         });
}

void bind_gather(Binder& binder, const Node& node) {
  std::vector<Value> operands = node.inputs;
  operands.insert(operands.begin(), node.outputs[0]);
  Loops loops = make_loops(operands, memory_order(node.outputs[0]));
  Dim run = 1;
  if (is_contiguous(loops[0]) && std::all_of(loops[0].strides.begin() + 2, loops[0].strides.end(),
                                             [](Dim stride) { return stride.is(0); })) {
    run = std::exchange(loops[0].extent, 1);
    if (loops.size() > 1) loops.erase(loops.begin());
  }
  auto& args = binder.make<GatherArgs>();
  binder.set(args.target, operands[0]);
  binder.set(args.source, operands[1]);
  args.element_size = static_cast<int64_t>(size_of(binder.sketch().buffer(operands[0]).type));
  binder.set(args.run, run);
  for (size_t j = 0; j + 2 < operands.size(); ++j) {
    GatherArgs::Index& index = args.indices[args.index_count++];
    binder.set(index.at, operands[2 + j]);
    index.wide = binder.element(operands[2 + j]) == Element::i64;
    binder.set(index.extent, node.sizes[2 * j]);
    binder.set(index.stride, node.sizes[2 * j + 1]);
  }
  add_tiled_step(binder, "gather", vector_kernels(binder.sketch()).gather, &args, args.tiling,
                 bind_loops(binder, args.loops, loops) * min(run, 1),
                 4 + 0.15 * static_cast<double>(run.planned()));
}

void bind_pack(Binder& binder, const Node& node) {
  const Value& source = node.inputs[0];
  const int64_t lanes = vector_kernels(binder.sketch()).lanes;
  const int columns = source.rank() - node.params<int>() - 1;
  auto& args = binder.make<PackArgs>();
  binder.set(args.target, node.outputs[0]);
  binder.set(args.source, source);
  binder.set(args.columns, source.dim(columns));
  binder.set(args.column_stride, source.stride(columns));
  const Dim depth = bind_loops(binder, args.depth_loops,
                               make_loops({source}, axis_range(columns + 1, source.rank())));
  binder.set(args.depth, depth);
  Loops loops = make_loops({source}, axis_range(0, columns));
  loops.insert(loops.begin(), in_blocks({source.dim(columns), {source.stride(columns)}}, lanes));
  add_tiled_step(binder, "pack", vector_kernels(binder.sketch()).pack, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 10 + 0.3 * static_cast<double>(depth.planned() * lanes));
}

constexpr NodeKernel pack_kernel{&pack, bind_pack};

}  // namespace

Value pack_panels(const Value& matrices, int depth_axes) {
  Builder& builder = *matrices.builder;
  const int64_t lanes = vector_kernels(builder.sketch()).lanes;
  const int columns = matrices.rank() - depth_axes - 1;
  const Value source = without_repeats(matrices, depth_axes + 1);
  Dims shape(source.shape.begin(), source.shape.begin() + columns);
  shape.insert(shape.end(),
               {ceil_div(source.dim(columns), lanes),
                product(std::span(source.shape).last(static_cast<size_t>(depth_axes))), lanes});
  const Value packed = builder.allocate(DataType::float32, shape);
  builder.sketch().buffer(packed).packed = true;
  builder.emit(
      {.primitive = &pack, .inputs = {source}, .outputs = {packed}, .kernel = &pack_kernel},
      depth_axes);
  std::copy_n(matrices.shape.begin(), columns, shape.begin());
  return broadcast_to(packed, shape);
}

const NodeKernel copy_kernel = {&kernels::copy, bind_copy};
const NodeKernel gather_kernel = {&kernels::gather, bind_gather, gather_applies};

}  // namespace hunch
