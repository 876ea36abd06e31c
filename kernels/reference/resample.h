// Resizing along one axis: a table says which elements make each new one, and another primitive
// applies it. For fixed sizes the table is computed once, while planning.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// Numbered by radius.
enum class Filter : int32_t { nearest, linear, cubic };

/// The weight of an element at `distance` from the sample, for a linear or cubic filter.
double filter_weight(Filter filter, double distance, double cubic_a);

/// As ONNX's `coordinate_transformation_mode`.
enum class Coordinates : int32_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize
};

enum class Rounding : int32_t { half_down, half_up, down, up };

/// How a nearest element's place is computed. Frameworks multiply by a rounded step, and where a
/// sample falls on the border between two elements, that rounding decides.
enum class Arithmetic : int32_t {
  exact,
  float32,
  fixed16  // the next step up that has 16 bits after the point
};

struct ResizeParams {
  double scale = 0;  // 0: the ratio among the sizes
  double roi_start = 0;
  double roi_end = 1;
  float cubic_a = 0;
  Filter filter = Filter::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::half_down;
  int32_t antialias = 0;
  int32_t exclude_outside = 0;
  Arithmetic arithmetic = Arithmetic::exact;
  float step = 0;  // 1 / scale, for `float32`
};

struct ResizeSizes {
  int64_t from;
  int64_t to;
  int64_t numerator;
  int64_t denominator;
};

/// The index of the element that nearest-neighbour resizing puts at `place`.
int64_t nearest_source(const ResizeParams& params, const ResizeSizes& sizes, int64_t place);

/// Gives indices [to, taps], all inside the axis, weights [to, taps], and booleans [to] that say
/// which samples lie outside it. All are dense; the indices are int64, and the weights float32 or
/// float64. The call's sizes are a ResizeSizes. A unit is a row.
extern const Primitive resize_taps;

/// out[..., o, ...] = sum over t of weights[o, t] * in[..., indices[o, t], ...], for inputs in,
/// indices and weights. With one tap the elements are copied, whatever their type.
/// Parameters: the axis, as int64_t.
extern const Primitive resample;

/// Each pair is what `resize_taps` gives. Without those of the rows, the rows stay as they are.
enum ResizeInput {
  resize_data,
  resize_column_indices,
  resize_column_weights,
  resize_row_indices,
  resize_row_weights
};

/// `resample` along two axes: data [..., H, W, C] gives out [..., h, w, C]. Each is float32 or has
/// 8 bits, to which sums are rounded.
extern const Primitive resize;

}  // namespace hunch::kernels
