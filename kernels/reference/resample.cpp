#include "kernels/reference/resample.h"

#include <algorithm>
#include <cmath>

#include "kernels/reference/call.h"

namespace hunch::kernels {
namespace {

double scale_of(const ResizeParams& params, const ResizeSizes& sizes) {
  if (params.scale != 0) return params.scale;
  return static_cast<double>(sizes.numerator) / static_cast<double>(sizes.denominator);
}

/// length * from / to, in the parameters' arithmetic.
double stepped(const ResizeParams& params, double length, int64_t from, int64_t to) {
  const auto above = static_cast<double>(from);
  const auto below = static_cast<double>(to);
  if (params.arithmetic == Arithmetic::exact) return length * above / below;
  if (params.arithmetic == Arithmetic::fixed16) {
    return length * (std::floor(above * 65536 / below) + 1) / 65536;
  }
  return static_cast<float>(length) * static_cast<float>(above / below);
}

/// Where in the input the output's `place` lies.
double source_of(const ResizeParams& params, const ResizeSizes& sizes, double place) {
  const auto from = static_cast<double>(sizes.from);
  const auto to = static_cast<double>(sizes.to);
  const auto unscale = [&](double length) -> double {
    if (params.scale == 0) return stepped(params, length, sizes.denominator, sizes.numerator);
    if (params.arithmetic != Arithmetic::exact) {
      // PyTorch ignores a scale that leaves the size as it is, or doubles it.
      const bool by_sizes = params.step == 0 || to == from || to == 2 * from;
      return by_sizes ? stepped(params, length, sizes.from, sizes.to)
                      : static_cast<float>(length) * params.step;
    }
    // A scale such as 0.6 has lost digits, which must not tip a sample over to another element.
    const double quotient = length / params.scale;
    return params.filter == Filter::nearest ? static_cast<float>(quotient) : quotient;
  };
  switch (params.coordinates) {
    case Coordinates::half_pixel:
      return unscale(place + 0.5) - 0.5;
    case Coordinates::half_pixel_symmetric:
      return (from - 1) / 2 + unscale(place - (to - 1) / 2);
    case Coordinates::pytorch_half_pixel:
      return to > 1 ? unscale(place + 0.5) - 0.5 : 0;
    case Coordinates::align_corners:
      return to > 1 ? stepped(params, place, sizes.from - 1, sizes.to - 1) : 0;
    case Coordinates::asymmetric:
      return unscale(place);
    case Coordinates::tf_half_pixel_for_nn:
      return unscale(place + 0.5);
    case Coordinates::tf_crop_and_resize:
      break;
  }
  const double length = (params.roi_end - params.roi_start) * (from - 1);
  return params.roi_start * (from - 1) + (to > 1 ? place * length / (to - 1) : length / 2);
}

/// The index nearest to the whole number `place` that lies inside the axis; 0 for NaN.
int64_t clamp_index(double place, int64_t extent) {
  return place > 0 ? static_cast<int64_t>(std::min(place, static_cast<double>(extent - 1))) : 0;
}

template <class Weight>
void find_resize_taps(const Call& call, int64_t first, int64_t last) {
  const auto& params = call.params<ResizeParams>();
  const ResizeSizes sizes{call.sizes[0], call.sizes[1], call.sizes[2], call.sizes[3]};
  const int64_t taps = call.out[0].shape[1];
  auto* indices = reinterpret_cast<int64_t*>(call.out[0].data) + first * taps;
  auto* weights = reinterpret_cast<Weight*>(call.out[1].data) + first * taps;
  const auto end = static_cast<double>(sizes.from - 1);
  const double narrowing = params.antialias ? std::min(scale_of(params, sizes), 1.0) : 1.0;

  for (int64_t row = first; row < last; ++row, indices += taps, weights += taps) {
    const double source = source_of(params, sizes, static_cast<double>(row));
    call.out[2].data[row] = source >= 0 && source <= end ? std::byte{0} : std::byte{1};
    if (params.filter == Filter::nearest) {
      indices[0] = nearest_source(params, sizes, row);
      weights[0] = 1;
      continue;
    }
    const int64_t before = taps / 2 - 1;
    const double whole = std::floor(source);
    const auto place = [&](int64_t tap) { return whole + static_cast<double>(tap - before); };
    const auto weight = [&](int64_t tap) {
      if (params.exclude_outside && (place(tap) < 0 || place(tap) > end)) return 0.0;
      return filter_weight(params.filter, (place(tap) - source) * narrowing, params.cubic_a);
    };
    double sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) sum += weight(tap);
    for (int64_t tap = 0; tap < taps; ++tap) {
      indices[tap] = clamp_index(place(tap), sizes.from);
      weights[tap] = static_cast<Weight>(sum == 0 ? 0 : weight(tap) / sum);
    }
  }
}

void run_resize_taps(const Call& call, int64_t first, int64_t last) {
  const auto find =
      call.out[1].type == Element::f64 ? find_resize_taps<double> : find_resize_taps<float>;
  find(call, first, last);
}

void run_resample(const Call& call, int64_t first, int64_t last) {
  const auto axis = static_cast<int>(call.params<int64_t>());
  const View& in = call.in[0];
  const View& indices = call.in[1];
  const View& weights = call.in[2];
  const View& out = call.out[0];
  const int64_t taps = indices.shape[1];
  const int64_t inner = out.count(axis + 1, out.rank);
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t row = unit / inner % out.shape[axis];
    const int64_t line = in.offset(unit / inner / out.shape[axis], 0, axis) +
                         in.offset(unit % inner, axis + 1, in.rank);
    const auto source = [&](int64_t tap) {
      const auto index = indices.get<int64_t>(row * indices.strides[0] + tap * indices.strides[1]);
      return line + index * in.strides[axis];
    };
    if (taps == 1) {
      out.set_from(out.offset(unit), in, source(0));
      continue;
    }
    double sum = 0;
    for (int64_t tap = 0; tap < taps; ++tap) {
      sum += weights.get<double>(row * weights.strides[0] + tap * weights.strides[1]) *
             in.get<double>(source(tap));
    }
    out.set(out.offset(unit), sum);
  }
}

/// The sum over the taps of result `row` of `weight * element(index)`.
template <class Element>
double blend(const View& indices, const View& weights, int64_t row, const Element& element) {
  if (!indices) return element(row);
  const RowView places(indices, row);
  const RowView factors(weights, row);
  double sum = 0;
  for (int64_t tap = 0; tap < places.size(); ++tap) {
    const double term = factors[tap] * element(static_cast<int64_t>(places[tap]));
    sum = tap == 0 ? term : sum + term;
  }
  return sum;
}

void run_resize(const Call& call, int64_t first, int64_t last) {
  const View& in = call.in[resize_data];
  const View& out = call.out[0];
  const int axis = out.rank - 3;
  const int64_t* const strides = in.strides + axis;
  for (int64_t unit = first; unit < last; ++unit) {
    const int64_t pixel = unit / out.shape[axis + 2];
    const int64_t row = pixel / out.shape[axis + 1];
    const int64_t origin =
        in.offset(row / out.shape[axis], 0, axis) + unit % out.shape[axis + 2] * strides[2];
    const double sum =
        blend(call.in[resize_row_indices], call.in[resize_row_weights], row % out.shape[axis],
              [&](int64_t y) {
                return blend(call.in[resize_column_indices], call.in[resize_column_weights],
                             pixel % out.shape[axis + 1], [&](int64_t x) {
                               return in.get<double>(origin + y * strides[0] + x * strides[1]);
                             });
              });
    out.set(out.offset(unit), is_real(out.type) ? sum : std::nearbyint(sum));
  }
}

}  // namespace

double filter_weight(Filter filter, double distance, double cubic_a) {
  const double x = std::abs(distance);
  if (filter == Filter::linear) return x < 1 ? 1 - x : 0;
  if (x <= 1) return ((cubic_a + 2) * x - (cubic_a + 3)) * x * x + 1;
  return x < 2 ? cubic_a * (x - 1) * (x - 2) * (x - 2) : 0;
}

int64_t nearest_source(const ResizeParams& params, const ResizeSizes& sizes, int64_t place) {
  const double source = source_of(params, sizes, static_cast<double>(place));
  const double rounded[] = {std::ceil(source - 0.5), std::floor(source + 0.5), std::floor(source),
                            std::ceil(source)};
  return clamp_index(rounded[static_cast<size_t>(params.rounding)], sizes.from);
}

const Primitive resize_taps{"resize_taps", run_resize_taps};
const Primitive resample{"resample", run_resample};
const Primitive resize{"resize", run_resize};

}  // namespace hunch::kernels
