// Random on the vector kernel.
#include "backends/cpu/candidates.h"
#include "kernels/cpu/random_args.h"

namespace hunch {
namespace {

void bind_random(Binder& binder, const Node& node) {
  const Value& out = node.outputs[0];
  auto& args = binder.make<kernels::RandomArgs>();
  args.params = node.params<kernels::RandomParams>();
  binder.set(args.iteration, node.inputs[0]);
  binder.set(args.output, out);
  binder.set(args.columns, out.dim(1));
  binder.set(args.row_stride, out.stride(0));
  binder.set(args.column_stride, out.stride(1));
  add_tiled_step(binder, "random", vector_kernels(binder.sketch()).random, &args, args.tiling,
                 out.count(), args.params.normal ? 1.5 : 0.8, kernels::random_batch);
}

}  // namespace

const NodeKernel random_kernel = {&kernels::random, bind_random};

}  // namespace hunch
