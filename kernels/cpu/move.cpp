// Gather, and the packing of weights.
#include "kernels/cpu/move_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

void run_gather(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const GatherArgs*>(raw);
  auto* const target = address<std::byte>(env, args.target);
  const auto* const source = address<std::byte>(env, args.source);
  const int64_t size = args.element_size;
  for_each_unit(args.tiling, args.loops, first, last, [&](const auto& at) {
    int64_t offset = at.offset[1];
    for (int64_t j = 0; j < args.index_count; ++j) {
      const GatherArgs::Index& axis = args.indices[j];
      const int64_t index = axis.wide ? address<int64_t>(env, axis.at)[at.offset[2 + j]]
                                      : address<int32_t>(env, axis.at)[at.offset[2 + j]];
      if (index < -axis.extent || index >= axis.extent) {
        *env.fault = Fault::index_out_of_range;
        return;
      }
      offset += (index < 0 ? index + axis.extent : index) * axis.stride;
    }
    if (args.run * size == 4) {
      memcpy(target + at.offset[0] * size, source + offset * size, 4);
    } else {
      memcpy(target + at.offset[0] * size, source + offset * size,
             static_cast<size_t>(args.run * size));
    }
  });
}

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
