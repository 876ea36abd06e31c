#include "kernels/reference/sample.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

/// The elements that a sample reads along one axis.
struct Taps {
  int count = 0;
  int64_t offsets[4] = {};
  double weights[4] = {};

  void add(int64_t offset, double weight) {
    offsets[count] = offset;
    weights[count++] = weight;
  }
};

/// Negative for a zero.
int64_t resolve(int64_t index, int64_t extent, const SampleParams& params) {
  if (params.outside == Outside::zeros) return index < extent ? index : -1;
  if (params.outside == Outside::border || extent == 1) {
    return std::clamp<int64_t>(index, 0, extent - 1);
  }
  const bool repeats_edge = params.units != Units::corners;
  const int64_t period = repeats_edge ? 2 * extent : 2 * extent - 2;
  const int64_t phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase - (repeats_edge ? 1 : 0);
}

Taps taps_at(double place, int64_t extent, int64_t stride, const SampleParams& params) {
  Taps taps;
  if (extent == 0 || std::isnan(place)) return taps;
  place = std::clamp(place, -0x1p50, 0x1p50);
  const bool nearest = params.filter == Filter::nearest;
  const int count = taps_of(params.filter);
  const int before = (count - 1) / 2;
  const double start = nearest ? std::nearbyint(place) : std::floor(place) - before;
  for (int tap = 0; tap < count; ++tap) {
    const int64_t index = resolve(static_cast<int64_t>(start) + tap, extent, params);
    if (index < 0) continue;
    taps.add(index * stride,
             nearest ? 1 : filter_weight(params.filter, start + tap - place, -0.75));
  }
  return taps;
}

template <class T>
T interpolate(const View& data, int64_t offset, std::span<const Taps> axes) {
  if (axes.empty()) return data.get<T>(offset);
  const Taps& taps = axes.front();
  T sum = 0;
  for (int tap = 0; tap < taps.count; ++tap) {
    sum += static_cast<T>(taps.weights[tap]) *
           interpolate<T>(data, offset + taps.offsets[tap], axes.subspan(1));
  }
  return sum;
}

double to_pixels(const View& places, int64_t offset, int64_t extent, Units units) {
  const auto place = places.get<double>(offset);
  if (units == Units::pixels) return place;
  const auto length = static_cast<double>(extent);
  const double pixels =
      units == Units::corners ? (place + 1) / 2 * (length - 1) : ((place + 1) * length - 1) / 2;
  // Digits that the grid never had must not decide a tie between two elements.
  return places.type == Element::f64 ? pixels : static_cast<float>(pixels);
}

void run_sample(const Call& call, int64_t first, int64_t last) {
  const auto& params = call.params<SampleParams>();
  const View& data = call.in[0];
  const View& places = call.in[1];
  const View& mask = call.in[2];
  const View& out = call.out[0];
  const int rank = data.rank - 2;
  const int64_t count = out.count(2, out.rank);
  Taps taps[max_dims];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t plane = unit / count;
    const int64_t index = plane / data.shape[1] * count + unit % count;
    const int64_t place = places.offset(index, 0, places.rank - 1);
    for (int axis = 0; axis < rank; ++axis) {
      const int64_t extent = data.shape[axis + 2];
      const double pixels =
          to_pixels(places, place + axis * places.strides[places.rank - 1], extent, params.units);
      taps[axis] = taps_at(pixels, extent, data.strides[axis + 2], params);
    }
    const std::span<const Taps> axes(taps, static_cast<size_t>(rank));
    const int64_t origin = data.offset(plane, 0, 2);
    // Integers go through no double where nothing is blended, so that they keep every digit.
    if (params.filter == Filter::nearest && !is_real(data.type)) {
      with_number_type(data.type, [&]<class T>(T) {
        out.set(out.offset(unit), interpolate<T>(data, origin, axes));
      });
    } else {
      const double factor = mask ? mask.get<double>(mask.offset(index)) : 1;
      out.set(out.offset(unit), factor * interpolate<double>(data, origin, axes));
    }
  }
}

RoiBin bin_of(const Call& call, int64_t region, int axis, int64_t index) {
  const RowView corners(call.in[1], region);
  return roi_bin(call.params<RoiParams>(), static_cast<float>(corners[3 - axis]),
                 static_cast<float>(corners[5 - axis]), call.out[0].shape[axis],
                 call.in[0].shape[axis], index);
}

double pool_bin(const View& data, int64_t origin, const RoiBin& rows, const RoiBin& columns,
                bool max) {
  const auto taps_along = [&](int axis, const RoiBin& bin, int64_t index) {
    const double place = bin.start + static_cast<double>(index) * bin.step;
    const auto extent = static_cast<double>(data.shape[axis]);
    if (place < -1 || place > extent) return Taps();
    return taps_at(std::max(std::min(place, extent - 1), 0.0), data.shape[axis], data.strides[axis],
                   {Filter::linear, Outside::border, Units::pixels});
  };
  double sum = 0;
  double largest = -HUGE_VAL;
  double inside = 0;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const Taps y = taps_along(2, rows, row);
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      const Taps x = taps_along(3, columns, column);
      inside += y.count > 0 && x.count > 0 ? 1 : 0;
      // ONNX takes the maximum over the weighted corners, not over the interpolated samples.
      for (int i = 0; i < y.count * x.count; ++i) {
        const double term = y.weights[i / 2] * x.weights[i % 2] *
                            data.get<double>(origin + y.offsets[i / 2] + x.offsets[i % 2]);
        sum += term;
        largest = larger(largest, term);
      }
    }
  }
  if (inside == 0) return 0;
  const double count = rows.count * columns.count;
  if (!max) return sum / count;
  return inside < count ? larger(largest, 0.0) : largest;
}

void run_roi_align(const Call& call, int64_t first, int64_t last) {
  const View& data = call.in[0];
  const View& images = call.in[2];
  const View& out = call.out[0];
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t plane = unit / out.count(2, 4);
    const int64_t region = plane / out.shape[1];
    const auto image = images.get<int64_t>(images.offset(region));
    double result = 0;
    if (image < 0 || image >= data.shape[0]) {
      call.report(Fault::index_out_of_range);
    } else {
      result =
          pool_bin(data, image * data.strides[0] + plane % out.shape[1] * data.strides[1],
                   bin_of(call, region, 2, unit / out.shape[3] % out.shape[2]),
                   bin_of(call, region, 3, unit % out.shape[3]), call.params<RoiParams>().max != 0);
    }
    out.set(out.offset(unit), result);
  }
}

}  // namespace

RoiBin roi_bin(const RoiParams& params, float from, float to, int64_t bins, int64_t extent,
               int64_t index) {
  const auto scaled = [&](float corner) {
    return corner * params.scale - (params.half_pixel ? 0.5f : 0.0f);
  };
  const float low = scaled(from);
  float length = scaled(to) - low;
  if (!std::isfinite(length)) return {};
  if (!params.half_pixel) length = std::max(length, 1.0f);
  const double size = length / static_cast<float>(bins);

  RoiBin bin;
  bin.count = params.samples > 0 ? params.samples : std::ceil(size);
  if (bin.count <= 0) return {};
  bin.step = size / bin.count;
  bin.start = low + static_cast<double>(index) * size + bin.step / 2;
  bin.end = params.samples;
  if (params.samples == 0) {
    const auto samples_before = [&](double place) {
      const double most = std::min(bin.count, 0x1p50);
      return static_cast<int64_t>(std::clamp((place - bin.start) / bin.step + 1, 0.0, most));
    };
    bin.begin = std::max<int64_t>(samples_before(-1) - 1, 0);
    bin.end = samples_before(static_cast<double>(extent));
  }
  return bin;
}

const Primitive sample{"sample", run_sample};
const Primitive roi_align{"roi_align", run_roi_align};

}  // namespace hunch::kernels
