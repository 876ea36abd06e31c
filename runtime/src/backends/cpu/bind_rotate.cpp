// Rotary embeddings on the vector kernel.
#include "backends/cpu/candidates.h"
#include "kernels/cpu/move_args.h"
#include "kernels/reference/rotate.h"

namespace hunch {
namespace {

void bind_rotate(Binder& binder, const Node& node) {
  const Value& out = node.outputs[0];
  const std::vector<Value> operands = {out, node.inputs[0], node.inputs[1], node.inputs[2]};
  auto& args = binder.make<kernels::RotateArgs>();
  for (size_t k = 0; k < operands.size(); ++k) binder.set(args.operands[k], operands[k]);
  for (const size_t k : {0, 1}) binder.set(args.second[k], operands[k].stride(-2));
  bind_axis(binder, args.row, make_loops(operands, {out.rank() - 1})[0]);
  std::vector<int> order = memory_order(out);
  std::erase_if(order, [&](int axis) { return axis >= out.rank() - 2; });
  add_tiled_step(binder, "rotate", vector_kernels(binder.sketch()).rotate, &args, args.tiling,
                 bind_loops(binder, args.loops, make_loops(operands, order)),
                 4 + 0.2 * static_cast<double>(args.row.extent));
}

}  // namespace

const NodeKernel rotate_kernel = {&kernels::rotate, bind_rotate, is_float};

}  // namespace hunch
