#include "kernels/half.h"

#include <bit>

namespace hunch::kernels {
namespace {

constexpr uint32_t float_infinity = 0x7f800000;
constexpr uint32_t exponent_bias_difference = (127U - 15U) << 23;

// Rounding in integers is independent of the thread's rounding and denormal modes.
uint32_t shift_to_nearest_even(uint32_t bits, uint32_t shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

uint32_t half_magnitude(uint32_t magnitude) {
  if (magnitude > float_infinity) return 0x7e00 | ((magnitude >> 13) & 0x3ff);
  const uint32_t exponent = magnitude >> 23;
  if (exponent >= 127 + 16) return 0x7c00;
  if (exponent >= 127 - 14) return shift_to_nearest_even(magnitude - exponent_bias_difference, 13);
  if (exponent < 127 - 25) return 0;
  return shift_to_nearest_even((magnitude & 0x7fffff) | 0x800000, 126 - exponent);
}

}  // namespace

float half_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t wide = (magnitude << 13) + exponent_bias_difference;
  if (magnitude >= 0x7c00) wide = float_infinity | (magnitude << 13);
  if (magnitude < 0x400) wide = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | wide);
}

float bfloat_to_float(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t float_to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>(((bits >> 16) & 0x8000) | half_magnitude(bits & 0x7fffffff));
}

uint16_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7fffffff) > float_infinity;
  return static_cast<uint16_t>(nan ? (bits >> 16) | 0x40 : shift_to_nearest_even(bits, 16));
}

}  // namespace hunch::kernels
