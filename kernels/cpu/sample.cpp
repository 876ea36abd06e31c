// Sampling at places that the data chooses. A vector of places becomes offsets and weights of taps,
// which all channels then share.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/quads.h"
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

/// What such a tap reads, since a weight of zero would not hide an infinity. It is never written,
/// and takes no room in the library unless it is const.
alignas(64) float nothing[max_sampled_channels];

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

/// `Linear` says that the filter is known to be that, so that the taps can stay in registers.
template <bool Linear>
HWY_INLINE void find_axis_taps(PlaceTaps<max_axis_taps>& taps, const float* places,
                               const Nest<1>::Axis& axis, const SampleParams& params) {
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
  const bool nearest = !Linear && params.filter == Filter::nearest;
  const bool cubic = !Linear && params.filter == Filter::cubic;
  taps.count = nearest ? 1 : cubic ? 4 : 2;
  const Vec first = nearest ? hn::Round(place) : hn::Sub(hn::Floor(place), splat(cubic ? 1 : 0));
  const auto add_tap = [&](int64_t t) {
    const Vec pixel = hn::Add(first, splat(static_cast<float>(t)));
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
  };
  if constexpr (Linear) {
    add_tap(0);
    add_tap(1);
  } else {
    for (int64_t t = 0; t < taps.count; ++t) add_tap(t);
  }
}

/// `places` has a row for each axis, and then one for the mask if there is one.
void find_taps(PlaceTaps<max_taps>& taps, const SampleArgs& args, const float* places,
               int64_t pitch) {
  const Vec mask = args.mask.slot < 0 ? splat(1) : load(places + args.rank * pitch);
  if (lanes > 4 && args.rank == 2 && args.params.filter == Filter::linear) {
    PlaceTaps<max_axis_taps> y;
    PlaceTaps<max_axis_taps> x;
    find_axis_taps<true>(y, places, args.axes[0], args.params);
    find_axis_taps<true>(x, places + pitch, args.axes[1], args.params);
    HUNCH_UNROLL
    for (int t = 0; t < 4; ++t) {
      hn::Store(
          hn::Add(hn::Load(Offsets(), y.offsets[t / 2]), hn::Load(Offsets(), x.offsets[t % 2])),
          Offsets(), taps.offsets[t]);
      store(hn::Mul(hn::Mul(mask, load(y.weights[t / 2])), load(x.weights[t % 2])),
            taps.weights[t]);
    }
    taps.count = 4;
    return;
  }
  taps.count = 1;
  hn::Store(hn::Zero(Offsets()), Offsets(), taps.offsets[0]);
  store(mask, taps.weights[0]);
  for (int64_t axis = 0; axis < args.rank; ++axis) {
    PlaceTaps<max_axis_taps> along;
    find_axis_taps<false>(along, places + axis * pitch, args.axes[axis], args.params);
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

/// Adds a tap of the `K`th of every four places, whose quads of channels lie side by side.
template <int K>
HWY_INLINE Vec add_quads_of(Vec sum, const float* data, const int32_t* offsets, Vec weights,
                            Vec outside) {
  const Vec values = hn::BitCast(
      Floats(), load_quads<lanes>([&](int quad) { return data + offsets[4 * quad + K]; }));
  return hn::MulAdd(hn::Broadcast<K>(weights), hn::AndNot(hn::Broadcast<K>(outside), values), sum);
}

void sum_quads(float* to, const PlaceTaps<max_taps>& taps, const Channels& channels) {
  alignas(64) int32_t inside[max_taps][lanes];
  for (int64_t t = 0; t < taps.count; ++t) {
    hn::Store(hn::Max(hn::Load(Offsets(), taps.offsets[t]), hn::Zero(Offsets())), Offsets(),
              inside[t]);
  }
  for (int64_t c = 0; c < channels.count; c += 4) {
    const float* const data = channels.data + c;
    Vec sums[] = {zero(), zero(), zero(), zero()};
    for (int64_t t = 0; t < taps.count; ++t) {
      const Vec weights = load(taps.weights[t]);
      const Vec outside =
          hn::BitCast(Floats(), hn::BroadcastSignBit(hn::Load(Offsets(), taps.offsets[t])));
      sums[0] = add_quads_of<0>(sums[0], data, inside[t], weights, outside);
      sums[1] = add_quads_of<1>(sums[1], data, inside[t], weights, outside);
      sums[2] = add_quads_of<2>(sums[2], data, inside[t], weights, outside);
      sums[3] = add_quads_of<3>(sums[3], data, inside[t], weights, outside);
    }
    hn::Vec<WordTag<lanes>> planes[4];
    HUNCH_UNROLL
    for (int k = 0; k < 4; ++k) planes[k] = hn::BitCast(WordTag<lanes>(), sums[k]);
    transpose_quads<lanes>(planes);
    HUNCH_UNROLL
    for (int k = 0; k < 4; ++k)
      store(hn::BitCast(Floats(), planes[k]), to + (c + k) * channels.channel_pitch);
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
          const int64_t offset = taps.offsets[t][p];
          return load_first((offset < 0 ? nothing : channels.data + offset) + i, n);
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
  if (args.lanes != SampleLanes::channels) channels.channel_pitch = pitch;
  if (args.lanes == SampleLanes::channels)
    channels.place_pitch = direct ? steps[0] : channels.count;
  PlaceTaps<max_taps> taps;
  taps.count = 0;
  for (int64_t p = 0; p < count; p += lanes) {
    if (args.pixels > 0) find_taps(taps, args, places + p, pitch);
    float* const to = sums + p * channels.place_pitch;
    if (args.lanes == SampleLanes::places) sum_places(to, taps, channels);
    if (args.lanes == SampleLanes::quads) sum_quads(to, taps, channels);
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
