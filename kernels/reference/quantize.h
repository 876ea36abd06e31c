// Linear quantisation: real numbers to integer codes, and back.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// The data has the result's shape. So have the optional scales and zero points, but along
/// `QuantizeParams::axis`, where they have one element for each block.
enum QuantizeInput { quantize_data, quantize_scales, quantize_zeros };

struct QuantizeParams {
  /// Of a code: those of its element type, or 4 for the int8 or uint8 data of `dequantize`. Two
  /// such codes share a byte, the first in its low half, and the data's strides count codes.
  int64_t bits = 8;
  int64_t axis = -1;  // negative, so that axes can be added in front
  int64_t block = 1;  // the last may be shorter
};

/// out = round(data / scale) + zero, in the data's type, and saturated. Ties go to even.
extern const Primitive quantize;

/// out = (data - zero) * scale, in float32 unless the result is float64.
extern const Primitive dequantize;

}  // namespace hunch::kernels
