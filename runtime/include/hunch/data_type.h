// The element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hunch {

/// The numbers are ONNX's, so a Cast layer's `to` attribute holds one of them.
enum class DataType : uint8_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,  // one byte, 0 or 1
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

/// The bits of an IEEE 754 half-precision number.
struct Float16 {
  uint16_t bits = 0;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  uint16_t bits = 0;
};

float to_float(Float16 value);
float to_float(BFloat16 value);
/// These round to the nearest value, ties to even.
Float16 to_float16(float value);
BFloat16 to_bfloat16(float value);

/// Bytes in one element; 0 for `undefined` and for a number that names no type.
size_t size_of(DataType type);
bool is_floating_point(DataType type);
/// "float32", "int64", "bool" and so on.
const char* to_string(DataType type);

template <class T>
constexpr DataType data_type_of() {
  using enum DataType;
  if constexpr (std::is_same_v<T, float>) {
    return float32;
  } else if constexpr (std::is_same_v<T, double>) {
    return float64;
  } else if constexpr (std::is_same_v<T, Float16>) {
    return float16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return bfloat16;
  } else if constexpr (std::is_same_v<T, bool>) {
    return boolean;
  } else if constexpr (std::is_signed_v<T>) {
    static_assert(std::is_integral_v<T>, "not an element type");
    return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
  } else {
    static_assert(std::is_integral_v<T>, "not an element type");
    return sizeof(T) == 1 ? uint8 : sizeof(T) == 2 ? uint16 : sizeof(T) == 4 ? uint32 : uint64;
  }
}

}  // namespace hunch
