// Reduce, Softmax and Normalize on the vector kernels.
#include "backends/cpu/candidates.h"
#include "kernels/cpu/reduce_args.h"

namespace hunch {
namespace {

using namespace kernels;

bool reduce_applies(Sketch& sketch, const Node& node) {
  return is_float(sketch, node) && node.params<ReduceOp>() != ReduceOp::product;
}

void bind_reduce(Binder& binder, const Node& node) {
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  std::vector<int> reduced = memory_order(in);
  std::erase_if(reduced, [&](int axis) { return axis < out.rank(); });
  const Loops inner = make_loops({in}, reduced);
  Loops loops = make_loops({out, in}, memory_order(out));

  auto& args = binder.make<ReduceArgs>();
  binder.set(args.input, in);
  binder.set(args.output, out);
  args.op = node.params<ReduceOp>();
  const Dim count = bind_loops(binder, args.reduced, inner);
  binder.set(args.count, count);
  const bool across =
      !loops[0].extent.is(1) && loops[0].strides[0].is(1) && loops[0].strides[1].is(1);
  binder.set(args.columns, across ? loops[0].extent : -1);
  if (across)
    loops[0] = in_blocks(loops[0], reduce_block_vectors * vector_kernels(binder.sketch()).lanes);
  const double element_ns = across ? 2 : inner[0].strides[0].is(1) ? 0.15 : 1;
  add_tiled_step(binder, "reduce", vector_kernels(binder.sketch()).reduce, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 6 + element_ns * static_cast<double>(count.planned()));
}

bool rows_apply(Sketch& sketch, const Node& node) {
  return is_float(sketch, node) &&
         (node.inputs[0].dim(-1).is(1) ||
          (node.inputs[0].stride(-1).is(1) && node.outputs[0].stride(-1).is(1)));
}

void bind_rows(Binder& binder, const Node& node) {
  const Value& out = node.outputs[0];
  const bool is_softmax = node.is(kernels::softmax);
  auto& args = binder.make<RowArgs>();
  binder.set(args.input, node.inputs[0]);
  binder.set(args.output, out);
  binder.set(args.length, out.dim(-1));
  if (is_softmax) {
    args.softmax = node.params<SoftmaxParams>();
    args.keeps_denormals = node.keeps_denormals;
  } else {
    args.normalize = node.params<NormalizeParams>();
    if (node.inputs.size() > 1) binder.set(args.scale, node.inputs[1]);
    if (node.inputs.size() > 2) binder.set(args.bias, node.inputs[2]);
  }
  std::vector<int> order = memory_order(out);
  std::erase(order, out.rank() - 1);
  const KernelSet& kernels = vector_kernels(binder.sketch());
  add_tiled_step(binder, node.primitive->name, is_softmax ? kernels.softmax : kernels.normalize,
                 &args, args.tiling,
                 bind_loops(binder, args.loops, make_loops({out, node.inputs[0]}, order)),
                 8 + (is_softmax ? 0.45 : 0.2) * static_cast<double>(out.dim(-1).planned()));
}

}  // namespace

const NodeKernel reduce_kernel = {&kernels::reduce, bind_reduce, reduce_applies};
const NodeKernel softmax_kernel = {&kernels::softmax, bind_rows, rows_apply};
const NodeKernel normalize_kernel = {.primitive = &kernels::normalize,
                                     .bind = bind_rows,
                                     .applies = rows_apply,
                                     .has_scale_and_bias = true};

}  // namespace hunch
