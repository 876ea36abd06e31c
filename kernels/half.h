// Conversions of the two 16-bit float formats. Both round to nearest, ties to even.
#pragma once

#include <cstdint>

namespace hunch::kernels {

float half_to_float(uint16_t bits);
uint16_t float_to_half(float value);
float bfloat_to_float(uint16_t bits);
uint16_t float_to_bfloat(float value);

}  // namespace hunch::kernels
