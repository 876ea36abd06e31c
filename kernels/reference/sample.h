// Interpolating an image at places that are only known at run time. A place that is not a number
// gives zero.
#pragma once

#include "kernels/reference/resample.h"

namespace hunch::kernels {

/// What an image holds beyond its edges.
enum class Outside : int32_t { zeros, border, reflection };

/// Indices, or -1 to 1 from edge to edge, or from the first element's centre to the last one's.
enum class Units : int32_t { pixels, edges, corners };

struct SampleParams {
  Filter filter = Filter::linear;
  Outside outside = Outside::zeros;
  Units units = Units::pixels;
};

/// How many elements `filter` reads along one axis.
constexpr int taps_of(Filter filter) {
  return filter == Filter::nearest ? 1 : 2 * static_cast<int>(filter);
}

/// data [N, C, spatial...] and places [N, any..., spatial axes] give out [N, C, any...]. An
/// optional third input [N, any...] scales the samples of real numbers.
extern const Primitive sample;

struct RoiParams {
  float scale = 1;
  int32_t samples = 0;  // along each axis of a bin; 0 for about one per element
  int32_t max = 0;      // or else the average
  int32_t half_pixel = 1;
};

/// The samples of one bin of a region along one axis.
struct RoiBin {
  double start = 0;  // the first sample's place
  double step = 0;
  double count = 0;
  int64_t begin = 0;  // the samples that can lie on the image; a region may be far larger
  int64_t end = 0;
};

/// The `index`th of `bins` between the corners `from` and `to`, along an axis of `extent` pixels.
RoiBin roi_bin(const RoiParams& params, float from, float to, int64_t bins, int64_t extent,
               int64_t index);

/// data [N, C, H, W], regions [R, 4] as x1 y1 x2 y2, and image indices [R] give out [R, C, h, w].
extern const Primitive roi_align;

}  // namespace hunch::kernels
