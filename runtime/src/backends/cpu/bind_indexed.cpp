// Gather, Scatter and iota on the vector kernels.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"

namespace hunch {
namespace {

using namespace kernels;

bool has_usual_indices(Sketch& sketch, const Node& node) {
  return node.inputs.size() <= 1 + max_indices &&
         std::all_of(node.inputs.begin() + 1, node.inputs.end(), [&](const Value& index) {
           const DataType type = sketch.buffer(index).type;
           return type == DataType::int64 || type == DataType::int32;
         });
}

bool scatter_applies(Sketch& sketch, const Node& node) {
  using enum DataType;
  constexpr DataType combined[] = {float32, float64, int64, int32, int8, uint8};
  const DataType type = sketch.buffer(node.outputs[0]).type;
  const auto op = node.params<ScatterOp>();
  // Sums and products wrap alike with a sign and without.
  const bool as_signed = (type == uint32 || type == uint64) && op <= ScatterOp::multiply;
  return has_usual_indices(sketch, node) &&
         (op == ScatterOp::replace || as_signed || std::ranges::count(combined, type) > 0);
}

bool keeps_indices(const Loop& loop) {
  return std::all_of(loop.strides.begin() + 2, loop.strides.end(),
                     [](Dim stride) { return stride.is(0); });
}

/// The loops of a gather or scatter, of which the first three are the run, the line and the lines.
Loops indexed_loops(const std::vector<Value>& operands, const IndexedArgs& args, bool scatters) {
  // A scatter combines in row-major order.
  Loops loops =
      make_loops(operands, scatters ? all_axes(operands[0].rank()) : memory_order(operands[0]));
  const Loop once = {1, Dims(operands.size(), 0)};
  const bool contiguous = loops[0].strides[0].is(1) && loops[0].strides[1].is(1);
  if (!keeps_indices(loops[0]) || (!contiguous && args.op == ScatterOp::replace)) {
    loops.insert(loops.begin(), once);
  }
  loops.resize(std::max<size_t>(loops.size(), 3), once);
  // Updates that differ along an axis of the target never meet, so their order is free.
  const bool apart = operands.size() > 2 &&
                     (loops[1].strides[1].planned() != 0 || loops[2].strides[1].planned() != 0);
  // Finding a line's offsets is worth more if the other lines can use them too.
  const int64_t shortest = keeps_indices(loops[1]) || operands.size() > 3 ? 32 : 8;
  const int64_t line = loops[1].extent.planned();
  if ((!scatters || apart) && line < shortest &&
      line * loops[0].extent.planned() * args.size < 256 && loops[2].extent.planned() > line) {
    std::swap(loops[1], loops[2]);
  }
  for (Loop& loop : loops) {
    for (const size_t k : {0, 1}) loop.strides[k] = loop.strides[k] * args.size;
  }
  return loops;
}

void bind_indexed(Binder& binder, const Node& node) {
  constexpr int64_t unit_bytes = 32 << 10;
  const bool scatters = node.is(kernels::scatter);
  std::vector<Value> operands = node.inputs;
  operands.insert(operands.begin() + (scatters ? 1 : 0), node.outputs[0]);
  auto& args = binder.make<IndexedArgs>();
  binder.set(args.listed, operands[0]);
  binder.set(args.indexed, operands[1]);
  args.type = binder.element(node.outputs[0]);
  args.size = static_cast<int64_t>(size_of(binder.sketch().buffer(node.outputs[0]).type));
  args.op = scatters ? node.params<ScatterOp>() : ScatterOp::replace;
  for (size_t j = 0; j + 2 < operands.size(); ++j) {
    IndexedArgs::Index& index = args.indices[args.index_count++];
    binder.set(index.at, operands[2 + j]);
    index.wide = binder.element(operands[2 + j]) == Element::i64;
    binder.set(index.extent, node.sizes[2 * j]);
    binder.set(index.stride, node.sizes[2 * j + 1] * args.size);
  }

  Loops loops = indexed_loops(operands, args, scatters);
  args.lines_share_indices = keeps_indices(loops[2]);
  // A unit takes several indices of a loop only if it takes all of those inside, which keeps their
  // order.
  int64_t room = unit_bytes / std::max<int64_t>(args.size, 4);
  const auto cut = [&](CutAxis<indexed_operands>& axis, size_t loop, int64_t most) {
    const int64_t extent = loops[loop].extent.planned();
    const int64_t length =
        bind_cut(binder, axis, loops, loop, std::min(even_block(extent, room, 1), most));
    room = length < extent && scatters ? 1 : std::max<int64_t>(room / length, 1);
    return static_cast<double>(length);
  };
  const double run_ns = 0.6 + 0.06 * cut(args.run, 0, unit_bytes) * static_cast<double>(args.size);
  const double line_ns = 10 + run_ns * cut(args.inner, 1, max_indexed_line);
  const double unit_ns = 20 + line_ns * cut(args.outer, 2, 512);
  const KernelSet& kernels = vector_kernels(binder.sketch());
  add_tiled_step(binder, node.primitive->name, scatters ? kernels.scatter : kernels.gather, &args,
                 args.tiling, bind_loops(binder, args.loops, loops), unit_ns);
}

void bind_counting(Binder& binder, const Node& node) {
  auto& args = binder.make<IotaArgs>();
  binder.set(args.target, node.outputs[0]);
  add_tiled_step(binder, "iota", vector_kernels(binder.sketch()).iota, &args, args.tiling,
                 node.outputs[0].count(), 0.2);
}

}  // namespace

const NodeKernel gather_kernel = {&kernels::gather, bind_indexed, has_usual_indices};
const NodeKernel scatter_kernel = {&kernels::scatter, bind_indexed, scatter_applies};
const NodeKernel iota_kernel = {&kernels::iota, bind_counting};

}  // namespace hunch
