// The packing of weights.
#include "kernels/cpu/move_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

void run_pack(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const PackArgs*>(raw);
  if (args.depth == 0) return;
  float* panel = address(env, args.target) + first * args.tiling.per_tile * args.depth * lanes;
  const float* const source = address(env, args.source);
  const auto run = args.depth_loops.axes[0];
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<1>& at) {
    const int64_t columns = least(lanes, args.columns - at.index[0] * lanes);
    if (columns < lanes) fill_floats(panel, zero(), args.depth * lanes);
    const Plane plane = {{columns, {1, args.column_stride}}, {run.extent, {lanes, run.stride[0]}}};
    Cursor<1> rows(args.depth_loops, 0, 1);
    for (int64_t k = 0; k < args.depth; k += run.extent, rows.next()) {
      copy_plane(panel + k * lanes, source + at.offset[0] + rows.offset[0], plane);
    }
    panel += args.depth * lanes;
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
