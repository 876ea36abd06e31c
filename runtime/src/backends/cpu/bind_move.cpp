// Copy and the packing of weights on the vector kernels.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"
#include "ir/packing.h"

namespace hunch {
namespace {

using namespace kernels;

/// Only the vector kernels have it, since a panel is as wide as their vectors. Parameters: the
/// number of depth axes.
const Primitive pack = {"pack", nullptr};

bool is_contiguous(const Loop& loop) { return loop.strides[0].is(1) && loop.strides[1].is(1); }

/// The target and the source of a copy. Reversed channels, as from BGR to RGB, are read forwards
/// and written backwards, which makes them a transposition like any other.
std::vector<Value> copy_operands(const Value& target, const Value& source) {
  std::vector<Value> views = {target, source};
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

/// The first of the loops after the innermost, `taken` apart, that makes a block of `bytes`
/// worth a call, or else the longest.
size_t long_loop(const Loops& loops, size_t taken, int64_t bytes) {
  size_t best = taken == 1 ? 2 : 1;
  for (size_t i = best; i < loops.size() && loops[best].extent.planned() * bytes < 512; ++i) {
    if (i != taken && loops[i].extent.planned() > loops[best].extent.planned()) best = i;
  }
  return best;
}

struct CopyUnits {
  Dim count;
  double ns;  // of each
  bool transposes;
};

/// Sets all of `args` but their tiling.
CopyUnits bind_blocks(Binder& binder, CopyArgs& args, const Value& target, const Value& source) {
  constexpr int64_t unit_bytes = 32 << 10;
  const std::vector<Value> views = copy_operands(target, source);
  binder.set(args.target, views[0]);
  binder.set(args.source, views[1]);
  args.size = static_cast<int64_t>(size_of(binder.sketch().buffer(target).type));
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
  loops.resize(std::max<size_t>(loops.size(), 4), {1, {0, 0}});

  // A transposition pairs the target's contiguous axis with the source's.
  const auto reads_along = [&](const Loop& loop) { return loop.strides[1].is(args.size); };
  const auto across = static_cast<size_t>(
      std::find_if(loops.begin() + 1, loops.end(), reads_along) - loops.begin());
  const bool pairs =
      across < loops.size() && !reads_along(loops[0]) && extent(0) * extent(across) >= 32;
  const bool transposes = pairs && !loops[0].strides[1].is(0);
  const int64_t line_bytes = extent(0) * std::max<int64_t>(args.size, 4);
  const size_t second = pairs ? across : long_loop(loops, 0, line_bytes);
  const size_t third = long_loop(loops, second, line_bytes * extent(second));

  const int64_t elements = std::max<int64_t>(unit_bytes / args.size, 1);
  const int64_t vector = args.size <= 8 ? 64 / args.size : 1;
  // Reading many colliding lines is fastest a few at a time, and far along each.
  const bool collide =
      extent(0) <= 8 * vector && loops[0].strides[1].planned() % colliding_pitch == 0;
  const int64_t across_most =
      transposes ? std::min(extent(second), (collide ? 32 : 4) * vector) : 1;
  // What a block passes over must stay in L1 until the loops that it skips have filled the gaps.
  const auto cut = [&](CutAxis<2>& axis, size_t loop, int64_t wanted, int64_t multiple) {
    const bool skips = loop > size_t{1} + (second < loop) + (third < loop);
    const int64_t near =
        std::max<int64_t>(unit_bytes / 2 / std::max<int64_t>(shortest_step(loops[loop]), 1), 16);
    return bind_cut(binder, axis, loops, loop,
                    even_block(extent(loop), skips ? std::min(wanted, near) : wanted, multiple));
  };
  const int64_t inner = cut(args.inner, 0, elements / across_most, vector);
  const int64_t outer = cut(args.outer, second, elements / inner, pairs ? vector : 1);
  const int64_t layers = cut(args.layers, third, elements / (inner * outer), 1);
  size_t fourth = 1;
  while (fourth == second || fourth == third) ++fourth;
  // A loop that the others skip must stay outside their blocks.
  const bool in_order = fourth > std::max(second, third);
  const int64_t stacks =
      cut(args.stacks, fourth, in_order ? elements / (inner * outer * layers) : 1, 1);
  CutAxis<2>* const cuts[] = {&args.inner, &args.outer, &args.layers, &args.stacks};
  // Loops of a single block go outside, where they cost a unit nothing.
  for (CutAxis<2>* axis : cuts) {
    if (loops[static_cast<size_t>(axis->loop)].extent.planned() != 1) continue;
    const int64_t from = axis->loop;
    std::rotate(loops.begin() + from, loops.begin() + from + 1, loops.end());
    for (CutAxis<2>* other : cuts) other->loop -= other->loop > from ? 1 : 0;
    axis->loop = std::ssize(loops) - 1;
  }
  const bool in_vectors = transposes || args.inner.axis.stride[0] == args.size;
  const double element_ns = (in_vectors ? 0 : 0.5) + 0.04 * static_cast<double>(args.size);
  return {bind_loops(binder, args.loops, loops),
          10 + static_cast<double>(stacks * layers) *
                   (3 + element_ns * static_cast<double>(inner * outer)),
          transposes};
}

/// After `join_copies`, a node has an input and an output for each of several copies.
void bind_copy(Binder& binder, const Node& node) {
  const Kernel kernel = vector_kernels(binder.sketch()).copy;
  const auto copies = binder.make_array<CopyArgs>(node.outputs.size());
  if (copies.size() == 1) {
    const CopyUnits units = bind_blocks(binder, copies[0], node.outputs[0], node.inputs[0]);
    return add_tiled_step(binder, units.transposes ? "transpose" : "copy", kernel, copies.data(),
                          copies[0].tiling, units.count, units.ns);
  }
  Dim most = 0;
  double ns = 0;
  for (size_t i = 0; i < copies.size(); ++i) {
    const CopyUnits units = bind_blocks(binder, copies[i], node.outputs[i], node.inputs[i]);
    binder.set(copies[i].tiling.units, units.count);
    copies[i].tiling.per_tile = 1;
    most = max(most, units.count);
    ns += units.ns * static_cast<double>(units.count.planned());
  }
  // What a tile writes stays in L2 from its first copy to its last.
  const Dim tiles = min(most, static_cast<int64_t>(4 * ns / tile_ns) + 1);
  copies[0].joined = std::ssize(copies);
  binder.set(copies[0].shares, tiles);
  binder.add_step("copies", kernel, copies.data(), tiles,
                  ns / static_cast<double>(std::max<int64_t>(tiles.planned(), 1)));
}

/// Whether a copy leaves gaps in a tensor that is too large for L2.
bool leaves_gaps(Sketch& sketch, const Node& node) {
  constexpr size_t fewest_bytes = 1 << 20;
  if (!node.is(kernels::copy) || node.band || node.overwrites ||
      node.inputs[0].buffer == node.outputs[0].buffer)
    return false;
  const Value& target = node.outputs[0];
  int64_t reach = 1;
  for (int axis = 0; axis < target.rank(); ++axis) {
    reach += (target.dim(axis).planned() - 1) * std::abs(target.stride(axis).planned());
  }
  return sketch.buffer(target).planned_bytes() >= fewest_bytes && reach > target.count().planned();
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

void join_copies(Sketch& sketch, Nodes& nodes) {
  constexpr size_t most_copies = 16;
  Node* first = nullptr;
  for (Node& node : nodes) {
    if (!leaves_gaps(sketch, node)) {
      first = nullptr;
    } else if (first && first->outputs[0].buffer == node.outputs[0].buffer &&
               first->outputs.size() < most_copies) {
      first->inputs.push_back(node.inputs[0]);
      first->outputs.push_back(node.outputs[0]);
      first->add_layers_of(node);
      node = {};
    } else {
      first = &node;
    }
  }
  std::erase_if(nodes, [](const Node& node) { return !node.primitive; });
}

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
  const int64_t width = source.dim(columns).planned();
  const int64_t panels = packed.dim(-3).planned();
  const int64_t panel = packed.dim(-2).planned() * lanes;
  note_packing(
      source, depth_axes, packed,
      [=](int64_t row) {
        return (row / width * panels + row % width / lanes) * panel + row % width % lanes;
      },
      [=](int64_t depth) { return depth * lanes; });
  std::copy_n(matrices.shape.begin(), columns, shape.begin());
  return broadcast_to(packed, shape);
}

const NodeKernel copy_kernel = {&kernels::copy, bind_copy};

}  // namespace hunch
