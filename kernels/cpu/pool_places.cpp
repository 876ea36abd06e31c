// MaxPool that also says where each maximum lies. Each tap's pixels are copied into a dense block,
// so one loop of vectors serves every layout and stride.
#include "kernels/cpu/taps.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int32_t nowhere = INT32_MIN;

/// A NaN never wins, and of equal values the first does.
void keep_larger(float* best, int32_t* winners, const float* values, int64_t count, int32_t place) {
  for (int64_t i = 0; i < count; i += lanes) {
    const Vec value = load(values + i);
    const Vec old = load(best + i);
    const OffsetVec winner = hn::LoadU(Offsets(), winners + i);
    const auto is_first = hn::RebindMask(Floats(), hn::Eq(winner, hn::Set(Offsets(), nowhere)));
    const auto wins = hn::Or(hn::Gt(value, old), hn::And(is_first, hn::Eq(value, old)));
    store(hn::IfThenElse(wins, value, old), best + i);
    hn::StoreU(hn::IfThenElse(hn::RebindMask(Offsets(), wins), hn::Set(Offsets(), place), winner),
               Offsets(), winners + i);
  }
}

void pool_block(const PoolPlacesArgs& args, const Env& env, const Cursor<3>& at) {
  const int64_t last = args.window.rank - 1;
  const int64_t columns = length_at(args.columns, at);
  const int64_t channels = length_at(args.channels, at);
  const int64_t count = round_up(columns * channels);
  const int64_t* const channel_steps = args.channels.axis.stride;
  const int64_t* const column_steps = args.columns.axis.stride;
  const int64_t column_pitch = channel_steps[0] == 1 ? channels : 1;
  const int64_t channel_pitch = channel_steps[0] == 1 ? 1 : columns;
  auto* const values = reinterpret_cast<float*>(env.scratch);
  float* const best = values + count;
  auto* const winners = reinterpret_cast<int32_t*>(best + count);
  fill_floats(best, splat(-infinity), count);
  for (int64_t i = 0; i < count; i += lanes)
    hn::StoreU(hn::Set(Offsets(), nowhere), Offsets(), winners + i);

  const int64_t step = args.window.stride[last];
  for (int64_t tap = 0; tap < args.taps; ++tap) {
    // These are for the block's first column, which may lie outside.
    int64_t place = 0;
    int64_t offset = at.offset[0];
    int64_t x = 0;
    bool inside = true;
    for (int64_t axis = 0, each = args.taps; axis <= last; ++axis) {
      each /= args.window.kernel[axis];
      const int64_t output = axis == last ? start_at(args.columns, at) : at.index[1 + last - axis];
      x = output * args.window.stride[axis] - args.pads[axis] +
          tap / each % args.window.kernel[axis] * args.window.dilation[axis];
      inside = inside && (axis == last || (x >= 0 && x < args.axes[axis].extent));
      place = place * args.axes[axis].extent + x;
      offset += x * args.axes[axis].stride[0];
    }
    const int64_t begin = (most(-x, 0) + step - 1) / step;
    const int64_t end = least(columns, (args.axes[last].extent - x + step - 1) / step);
    if (!inside || begin >= end) continue;
    if (end - begin < columns) fill_floats(values, splat(not_a_number), count);
    const int64_t pixel_step = step * args.axes[last].stride[0];
    copy_plane(
        values + begin * column_pitch, address(env, args.source) + (offset + begin * pixel_step),
        {{end - begin, {column_pitch, pixel_step}}, {channels, {channel_pitch, channel_steps[0]}}});
    keep_larger(best, winners, values, count, static_cast<int32_t>(place));
  }

  copy_plane(
      address(env, args.target) + at.offset[1], best,
      {{columns, {column_steps[1], column_pitch}}, {channels, {channel_steps[1], channel_pitch}}});
  for (int64_t c = 0; c < channels; ++c) {
    int64_t* const places =
        address<int64_t>(env, args.places) + at.offset[2] + c * channel_steps[2];
    const int64_t pitch = column_steps[2];
    for (int64_t x = 0; x < columns; ++x) {
      const int32_t winner = winners[c * channel_pitch + x * column_pitch];
      places[x * pitch] = winner == nowhere ? -1 : winner + x * step;
    }
  }
}

}  // namespace

void run_pool_places(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const PoolPlacesArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last,
                [&](const Cursor<3>& at) { pool_block(args, env, at); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
