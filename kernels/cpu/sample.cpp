// Sampling at places that the data chooses. A vector of places becomes offsets and weights of taps,
// which all channels then share.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/taps.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int max_axis_taps = 4;
constexpr int max_taps = max_axis_taps * max_axis_taps * max_axis_taps;

/// The taps of a vector of places. One that lies outside the image has a negative offset.
template <int Most>
struct PlaceTaps {
  alignas(64) int32_t offsets[Most][lanes];
  alignas(64) float weights[Most][lanes];
  int64_t count;
};

/// What such a tap reads, since a weight of zero would not hide an infinity.
alignas(64) constexpr float nothing[max_sampled_channels] = {};

/// Rounds once, so that digits that the grid never had cannot decide a tie between two pixels.
HWY_INLINE Vec to_pixels(const float* places, float extent, Units units) {
  if (units == Units::pixels) return load(places);
  const float middle = (extent - 1) / 2;
  const float scale = units == Units::corners ? middle : extent / 2;
  if constexpr (HWY_ARCH_ARM_A64 || lanes > 4) {
    return hn::MulAdd(load(places), splat(scale), splat(middle));
  }
  float pixels[lanes];
  for (int i = 0; i < lanes; ++i) {
    pixels[i] = static_cast<float>(static_cast<double>(places[i]) * scale + middle);
  }
  return load(pixels);
}

/// Takes whole periods off the places that are too far out to count their neighbours in floats.
HWY_NOINLINE Vec within_period(Vec place, float period) {
  constexpr float farthest = 0x1p50f;
  float places[lanes];
  store(at_most(at_least(place, splat(-farthest)), splat(farthest)), places);
  for (float& one : places) one = fmodf(one, period);
  return load(places);
}

HWY_INLINE Vec cubic_weight(Vec distance, bool is_near) {
  constexpr float a = -0.75f;
  if (is_near) {
    const Vec line = hn::MulSub(splat(a + 2), distance, splat(a + 3));
    return hn::MulAdd(line, hn::Mul(distance, distance), splat(1));
  }
  const Vec rest = hn::Sub(distance, splat(2));
  return hn::Mul(hn::Mul(splat(a), hn::Sub(distance, splat(1))), hn::Mul(rest, rest));
}

void find_axis_taps(PlaceTaps<max_axis_taps>& taps, const float* places, const Nest<1>::Axis& axis,
                    const SampleParams& params) {
  const auto extent = static_cast<float>(axis.extent);
  const bool reflects = params.outside == Outside::reflection && extent > 1;
  const float period = params.units == Units::corners ? 2 * extent - 2 : 2 * extent;
  const Vec mirror = splat(params.units == Units::corners ? period : period - 1);
  Vec place = to_pixels(places, extent, params.units);
  const auto absent = hn::IsNaN(place);
  place = hn::IfThenZeroElse(absent, place);
  if (!reflects) {
    place = at_most(at_least(place, splat(-4)), splat(extent + 4));
  } else if (!hn::AllTrue(Floats(), hn::Lt(hn::Abs(place), splat(max_sampled_extent)))) {
    place = within_period(place, period);
  }
  const bool nearest = params.filter == Filter::nearest;
  const bool cubic = params.filter == Filter::cubic;
  taps.count = nearest ? 1 : cubic ? 4 : 2;
  Vec pixel = nearest ? hn::Round(place) : hn::Sub(hn::Floor(place), splat(cubic ? 1 : 0));
  for (int64_t t = 0; t < taps.count; ++t, pixel = hn::Add(pixel, splat(1))) {
    const Vec distance = hn::AbsDiff(pixel, place);
    const Vec weight =
        cubic ? cubic_weight(distance, t == 1 || t == 2) : hn::Sub(splat(1), distance);
    store(nearest ? splat(1) : weight, taps.weights[t]);
    Vec inside = at_most(at_least(pixel, zero()), splat(extent - 1));
    if (reflects) {
      const Vec turns = hn::Floor(hn::Div(hn::Add(pixel, splat(0.5f)), splat(period)));
      const Vec phase = hn::NegMulAdd(turns, splat(period), pixel);
      inside = at_most(phase, hn::Sub(mirror, phase));
    }
    const auto outside =
        params.outside == Outside::zeros ? hn::Or(absent, hn::Ne(inside, pixel)) : absent;
    const OffsetVec offset = hn::Mul(hn::ConvertTo(Offsets(), inside),
                                     hn::Set(Offsets(), static_cast<int32_t>(axis.stride[0])));
    hn::Store(hn::IfThenElse(hn::RebindMask(Offsets(), outside),
                             hn::Set(Offsets(), -max_sampled_offset), offset),
              Offsets(), taps.offsets[t]);
  }
}

/// `places` has a row for each axis, and then one for the mask if there is one.
void find_taps(PlaceTaps<max_taps>& taps, const SampleArgs& args, const float* places,
               int64_t pitch) {
  taps.count = 1;
  hn::Store(hn::Zero(Offsets()), Offsets(), taps.offsets[0]);
  store(args.mask.slot < 0 ? splat(1) : load(places + args.rank * pitch), taps.weights[0]);
  for (int64_t axis = 0; axis < args.rank; ++axis) {
    PlaceTaps<max_axis_taps> along;
    find_axis_taps(along, places + axis * pitch, args.axes[axis], args.params);
    const int64_t count = along.count;
    for (int64_t k = taps.count; k-- > 0;) {
      const OffsetVec offset = hn::Load(Offsets(), taps.offsets[k]);
      const Vec weight = load(taps.weights[k]);
      for (int64_t t = 0; t < count; ++t) {
        hn::Store(hn::Add(offset, hn::Load(Offsets(), along.offsets[t])), Offsets(),
                  taps.offsets[k * count + t]);
        store(hn::Mul(weight, load(along.weights[t])), taps.weights[k * count + t]);
      }
    }
    taps.count *= count;
    if (args.axes[axis].extent > 0) continue;
    taps.count = 0;
    return;
  }
}

/// Where the sums of a unit go, and the channels that they come from.
struct Channels {
  const float* data;
  int64_t count;
  int64_t data_stride;
  int64_t place_pitch;
  int64_t channel_pitch;
};

void sum_places(float* to, const PlaceTaps<max_taps>& taps, const Channels& channels) {
  for (int64_t c = 0; c < channels.count; ++c) {
    const float* const plane = channels.data + c * channels.data_stride;
    Vec sum = zero();
    for (int64_t t = 0; t < taps.count; ++t) {
      const OffsetVec offsets = hn::Load(Offsets(), taps.offsets[t]);
      const auto outside = hn::Lt(offsets, hn::Zero(Offsets()));
      const Vec values = hn::GatherIndex(Floats(), plane, hn::IfThenZeroElse(outside, offsets));
      sum = hn::MulAdd(load(taps.weights[t]),
                       hn::IfThenZeroElse(hn::RebindMask(Floats(), outside), values), sum);
    }
    store(sum, to + c * channels.channel_pitch);
  }
}

HWY_INLINE const float* pixel_at(const float* data, int64_t offset) {
  return offset < 0 ? nothing : data + offset;
}

void sum_quads(float* to, const PlaceTaps<max_taps>& taps, const float* data) {
  constexpr int Rows = 4;
  const hn::FixedTag<float, 4> quad;
  for (int64_t first = 0; first < lanes; first += Rows) {
    hn::Vec<decltype(quad)> sums[Rows];
    HUNCH_EACH_ROW sums[i] = hn::Zero(quad);
    for (int64_t t = 0; t < taps.count; ++t) {
      HUNCH_EACH_ROW {
        sums[i] = hn::MulAdd(hn::Set(quad, taps.weights[t][first + i]),
                             hn::LoadU(quad, pixel_at(data, taps.offsets[t][first + i])), sums[i]);
      }
    }
    HUNCH_EACH_ROW hn::StoreU(sums[i], quad, to + (first + i) * 4);
  }
}

void sum_channels(float* to, const PlaceTaps<max_taps>& taps, const Channels& given,
                  int64_t places) {
  const Channels channels = given;
  const int64_t count = taps.count;
  for (int64_t p = 0; p < places; ++p) {
    sum_taps(
        to + p * channels.place_pitch, channels.count, count,
        [&](int64_t t) { return taps.weights[t][p]; },
        [&](int64_t t, int64_t i, int64_t n) {
          return load_first(pixel_at(channels.data, taps.offsets[t][p]) + i, n);
        });
  }
}

void sample_unit(const SampleArgs& args, const Env& env, const Cursor<4>& at) {
  const int64_t count = length_at(args.line, at);
  const int64_t pitch = round_up(count);
  const int64_t* const steps = args.line.axis.stride;
  auto* const places = reinterpret_cast<float*>(env.scratch);
  // Lanes past the last place sample the middle of the image, to no effect.
  for (int64_t row = 1; row <= args.rank + 1; ++row) store(zero(), places + row * pitch - lanes);
  const int64_t last_row = args.coordinate_stride < 0 ? args.rank - 1 : 0;
  const int64_t turn = args.coordinate_stride < 0 ? -1 : 1;
  copy_plane(places + last_row * pitch,
             address(env, args.places) + at.offset[2] + last_row * args.coordinate_stride,
             {{count, {1, steps[2]}}, {args.rank, {turn * pitch, turn * args.coordinate_stride}}});
  if (args.mask.slot >= 0) {
    copy_plane(places + args.rank * pitch, address(env, args.mask) + at.offset[3],
               {{count, {1, steps[3]}}, {1, {0, 0}}});
  }

  float* const target = address(env, args.target) + at.offset[0];
  const int64_t target_stride = args.channels.axis.stride[0];
  const bool direct = args.lanes == SampleLanes::channels && target_stride == 1;
  float* const sums = direct ? target : places + (args.rank + 1) * pitch;
  Channels channels = {address(env, args.data) + at.offset[1], length_at(args.channels, at),
                       args.channels.axis.stride[1], 1, 1};
  if (args.lanes == SampleLanes::places) channels.channel_pitch = pitch;
  if (args.lanes == SampleLanes::quad) channels.place_pitch = 4;
  if (args.lanes == SampleLanes::channels)
    channels.place_pitch = direct ? steps[0] : channels.count;
  PlaceTaps<max_taps> taps;
  for (int64_t p = 0; p < count; p += lanes) {
    find_taps(taps, args, places + p, pitch);
    float* const to = sums + p * channels.place_pitch;
    if (args.lanes == SampleLanes::places) sum_places(to, taps, channels);
    if (args.lanes == SampleLanes::quad) sum_quads(to, taps, channels.data);
    if (args.lanes == SampleLanes::channels)
      sum_channels(to, taps, channels, least(lanes, count - p));
  }
  if (direct) return;
  copy_plane(target, sums,
             {{count, {steps[0], channels.place_pitch}},
              {channels.count, {target_stride, channels.channel_pitch}}});
}

}  // namespace

void run_sample(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const SampleArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last,
                [&](const Cursor<4>& at) { sample_unit(args, env, at); });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
