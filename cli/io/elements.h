// One element at a time, whatever its type: simple rather than fast.
#pragma once

#include "hunch/tensor.h"

namespace hunch::io {

/// Exact, but for 64-bit integers beyond 2^53.
double get_element(const TensorView& tensor, int64_t index);
/// Floats are rounded to the nearest; for an integer type, `value` must be whole and in range.
void set_element(Tensor& tensor, int64_t index, double value);
/// Integers in full, and floats with the digits that their type holds.
std::string element_text(const TensorView& tensor, int64_t index);

/// Floats as another floating-point type, or int64 as another integer type. Throws if a value is
/// outside the range of `type`.
Tensor convert(const TensorView& tensor, DataType type);

/// "float32 [1, 3]"
std::string describe(const TensorView& tensor);

}  // namespace hunch::io
