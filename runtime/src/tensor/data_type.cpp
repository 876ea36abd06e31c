#include "hunch/data_type.h"

#include <array>
#include <bit>

namespace hunch {
namespace {

struct TypeRow {
  const char* name = "undefined";
  uint8_t size = 0;
  bool floating = false;
};

// Indexed by DataType. The gaps are ONNX's string and complex types.
constexpr std::array<TypeRow, 17> type_rows{{
    {},
    {"float32", 4, true},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {},
    {"bool", 1},
    {"float16", 2, true},
    {"float64", 8, true},
    {"uint32", 4},
    {"uint64", 8},
    {},
    {},
    {"bfloat16", 2, true},
}};

const TypeRow& row_of(DataType type) {
  const auto index = static_cast<size_t>(type);
  return type_rows[index < type_rows.size() ? index : 0];
}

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

float to_float(Float16 value) {
  const uint32_t sign = (value.bits & 0x8000U) << 16;
  const uint32_t magnitude = value.bits & 0x7fffU;
  uint32_t bits = (magnitude << 13) + exponent_bias_difference;
  if (magnitude >= 0x7c00) bits = float_infinity | (magnitude << 13);
  if (magnitude < 0x400) bits = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(sign | bits);
}

float to_float(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

Float16 to_float16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return {static_cast<uint16_t>(((bits >> 16) & 0x8000) | half_magnitude(bits & 0x7fffffff))};
}

BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7fffffff) > float_infinity;
  return {static_cast<uint16_t>(nan ? (bits >> 16) | 0x40 : shift_to_nearest_even(bits, 16))};
}

size_t size_of(DataType type) { return row_of(type).size; }
bool is_floating_point(DataType type) { return row_of(type).floating; }
const char* to_string(DataType type) { return row_of(type).name; }

}  // namespace hunch
