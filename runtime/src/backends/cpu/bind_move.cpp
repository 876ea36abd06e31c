// Copy and the packing of weights on the vector kernels.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"

namespace hunch {
namespace {

using namespace kernels;

/// Only the vector kernels have it, since a panel is as wide as their vectors. Parameters: the
/// number of depth axes.
const Primitive pack = {"pack", nullptr};

bool is_contiguous(const Loop& loop) { return loop.strides[0].is(1) && loop.strides[1].is(1); }

/// The target and the source of a copy. Reversed channels, as from BGR to RGB, are read forwards
/// and written backwards, which makes them a transposition like any other.
std::vector<Value> copy_operands(const Node& node) {
  std::vector<Value> views = {node.outputs[0], node.inputs[0]};
  for (int axis = 0; axis < views[0].rank(); ++axis) {
    const Dim extent = views[0].dim(axis);
    if (!views[1].stride(axis).is(-1) || views[0].stride(axis).is(1) || !extent.is_static())
      continue;
    for (Value& view : views) view = slice(view, axis, extent - 1, extent, -1);
  }
  return views;
}

/// The loops of a copy, in the target's order and with strides in bytes. A short run that is
/// contiguous in both operands becomes one element, of `size` bytes.
Loops copy_loops(const std::vector<Value>& views, int64_t& size) {
  constexpr int64_t longest_element = 256;
  Loops loops = make_loops(views, memory_order(views[0]));
  const bool has_run = is_contiguous(loops[0]) && loops[0].extent.is_static() &&
                       loops[0].extent.planned() * size <= longest_element;
  for (Loop& loop : loops) {
    for (Dim& stride : loop.strides) stride = stride * size;
  }
  if (has_run) {
    size *= loops[0].extent.planned();
    loops.erase(loops.begin());
  }
  return loops;
}

int64_t shortest_step(const Loop& loop) {
  return std::min(std::abs(loop.strides[0].planned()), std::abs(loop.strides[1].planned()));
}

/// The first of the loops after the innermost, `taken` apart, that makes a block of `elements`
/// worth a call, or else the longest.
size_t long_loop(const Loops& loops, size_t taken, int64_t elements) {
  size_t best = taken == 1 ? 2 : 1;
  for (size_t i = best; i < loops.size() && loops[best].extent.planned() * elements < 256; ++i) {
    if (i != taken && loops[i].extent.planned() > loops[best].extent.planned()) best = i;
  }
  return best;
}

void bind_copy(Binder& binder, const Node& node) {
  constexpr int64_t unit_bytes = 32 << 10;
  auto& args = binder.make<CopyArgs>();
  const std::vector<Value> views = copy_operands(node);
  binder.set(args.target, views[0]);
  binder.set(args.source, views[1]);
  args.size = static_cast<int64_t>(size_of(binder.sketch().buffer(node.outputs[0]).type));
  Loops loops = copy_loops(views, args.size);
  const auto extent = [&](size_t loop) {
    return std::max<int64_t>(loops[loop].extent.planned(), 1);
  };
  // Loops with short steps in either operand go inside, so that a cache line is used up at once.
  if (!loops.empty()) {
    std::stable_sort(loops.begin() + 1, loops.end(), [](const Loop& a, const Loop& b) {
      return shortest_step(a) < shortest_step(b);
    });
  }
  loops.resize(std::max<size_t>(loops.size(), 3), {1, {0, 0}});

  // A transposition pairs the target's contiguous axis with the source's.
  const auto reads_along = [&](const Loop& loop) { return loop.strides[1].is(args.size); };
  const auto across = static_cast<size_t>(
      std::find_if(loops.begin() + 1, loops.end(), reads_along) - loops.begin());
  const bool pairs =
      across < loops.size() && !reads_along(loops[0]) && extent(0) * extent(across) >= 32;
  const bool transposes = pairs && !loops[0].strides[1].is(0);
  const size_t second = pairs ? across : long_loop(loops, 0, extent(0));
  const size_t third = long_loop(loops, second, extent(0) * extent(second));

  const int64_t elements = std::max<int64_t>(unit_bytes / args.size, 1);
  const int64_t vector = args.size <= 8 ? 64 / args.size : 1;
  // Reading many colliding lines is fastest a few at a time, and far along each.
  const bool collide =
      extent(0) <= 8 * vector && loops[0].strides[1].planned() % colliding_pitch == 0;
  const int64_t across_most =
      transposes ? std::min(extent(second), (collide ? 32 : 4) * vector) : 1;
  // What a block passes over must stay in L1 until the loops that it skips have filled the gaps.
  const auto cut = [&](CutAxis<2>& axis, size_t loop, int64_t wanted, int64_t multiple) {
    const bool skips = loop > (second < loop ? 2 : 1);
    const int64_t near =
        std::max<int64_t>(unit_bytes / 2 / std::max<int64_t>(shortest_step(loops[loop]), 1), 16);
    return bind_cut(binder, axis, loops, loop,
                    even_block(extent(loop), skips ? std::min(wanted, near) : wanted, multiple));
  };
  const int64_t inner = cut(args.inner, 0, elements / across_most, vector);
  const int64_t outer = cut(args.outer, second, elements / inner, pairs ? vector : 1);
  const int64_t layers = cut(args.layers, third, elements / (inner * outer), 1);
  const bool in_vectors = transposes || args.inner.axis.stride[0] == args.size;
  const double element_ns = (in_vectors ? 0 : 0.5) + 0.04 * static_cast<double>(args.size);
  add_tiled_step(
      binder, transposes ? "transpose" : "copy", vector_kernels(binder.sketch()).copy, &args,
      args.tiling, bind_loops(binder, args.loops, loops),
      10 + static_cast<double>(layers) * (3 + element_ns * static_cast<double>(inner * outer)));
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

}  // namespace hunch
