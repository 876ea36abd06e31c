// One element at a time, whatever its type: simple rather than fast.
#pragma once

#include "hunch/tensor_descriptor.h"
#include "internal.h"

namespace hunch::io {

/// Calls `body` with a value of the C++ type of `type`.
template <class Body>
void with_type(DataType type, Body body) {
  const auto among = [&](auto... values) {
    return ((type == data_type_of<decltype(values)>() && (body(values), true)) || ...);
  };
  if (!among(float{}, double{}, Float16{}, BFloat16{}, bool{}, int8_t{}, int16_t{}, int32_t{},
             int64_t{}, uint8_t{}, uint16_t{}, uint32_t{}, uint64_t{})) {
    fail(ErrorCode::invalid_argument, "a tensor has no element type");
  }
}

template <class T>
double to_double(T element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return static_cast<double>(element);
  } else {
    return to_float(element);
  }
}

/// Exact, but for 64-bit integers beyond 2^53.
double get_element(const TensorView& tensor, int64_t index);
/// Floats are rounded to the nearest; for an integer type, `value` must be whole and in range.
void set_element(Tensor& tensor, int64_t index, double value);
/// Integers in full, and floats with the digits that their type holds.
std::string element_text(const TensorView& tensor, int64_t index);

/// Floats are rounded to another floating-point type. Throws if a value is outside the range of
/// `type`, or if any other conversion would change it.
Tensor convert(const TensorView& tensor, DataType type);

/// As float32 if `tensor` is quantised, and otherwise as it is.
Tensor dequantized(const Tensor& tensor, const Quantization& how);

/// "float32 [1, 3]"
std::string describe(const TensorView& tensor);

}  // namespace hunch::io
