// MaxPool with its indices on the vector kernel.
#include "backends/cpu/candidates.h"
#include "backends/cpu/cut_loops.h"
#include "kernels/cpu/sample_args.h"

namespace hunch {
namespace {

bool gives_places(Sketch& sketch, const Node& node) {
  if (node.outputs.size() != 2 || !is_float(sketch, node)) return false;
  // The kernel counts the places of the padded image in 32 bits.
  const auto& window = node.params<kernels::PoolParams>().window;
  double places = 1;
  for (int axis = 0; axis < window.rank; ++axis) {
    places *= static_cast<double>(node.inputs[0].dim(2 + axis).planned()) +
              static_cast<double>(node.outputs[0].dim(2 + axis).planned()) *
                  static_cast<double>(window.stride[axis]) +
              static_cast<double>(window.kernel[axis]) * static_cast<double>(window.dilation[axis]);
  }
  return places < INT32_MAX;
}

void bind_pool_places(Binder& binder, const Node& node) {
  constexpr int64_t block_floats = 2048;
  const Value& in = node.inputs[0];
  const Value& out = node.outputs[0];
  const Value& places = node.outputs[1];
  auto& args = binder.make<kernels::PoolPlacesArgs>();
  binder.set(args.source, in);
  binder.set(args.target, out);
  binder.set(args.places, places);
  args.window = node.params<kernels::PoolParams>().window;
  args.taps = 1;
  for (int axis = 0; axis < args.window.rank; ++axis) {
    args.taps *= args.window.kernel[axis];
    binder.set(args.pads[axis], node.sizes[static_cast<size_t>(axis)]);
    bind_axis(binder, args.axes[axis], {in.dim(2 + axis), {in.stride(2 + axis)}});
  }
  const auto along = [&](int axis) {
    return Loop{out.dim(axis),
                {axis < 2 ? in.stride(axis) : 0, out.stride(axis), places.stride(axis)}};
  };
  Loops loops = {along(1)};
  for (int axis = out.rank() - 1; axis >= 2; --axis) loops.push_back(along(axis));
  loops.push_back(along(0));
  const int64_t width = in.stride(1).is(1) ? std::min<int64_t>(in.dim(1).planned(), 32) : 1;
  const int64_t columns =
      bind_cut(binder, args.columns, loops, 1,
               even_block(out.dim(-1).planned(), block_floats / std::max<int64_t>(width, 1), 16));
  const int64_t floats = columns * bind_cut(binder, args.channels, loops, 0,
                                            even_block(in.dim(1).planned(), block_floats / columns,
                                                       width > 1 ? 16 : 1));
  binder.need_scratch(static_cast<size_t>(3 * (floats + kernels::max_lanes)) * sizeof(float));
  add_tiled_step(binder, "pool with places", vector_kernels(binder.sketch()).pool_places, &args,
                 args.tiling, bind_loops(binder, args.loops, loops),
                 static_cast<double>(args.taps + 3) * (20 + 0.25 * static_cast<double>(floats)));
}

}  // namespace

const NodeKernel pool_places_kernel = {&kernels::pool, bind_pool_places, gives_places};

}  // namespace hunch
