// NumPy's .npy format. Everything in tools/io throws a Failure on bad input.
#pragma once

#include <vector>

#include "hunch/tensor.h"

namespace hunch::io {

bool is_npy(std::span<const std::byte> bytes);
/// Versions 1 to 3, in either byte order and either axis order.
Tensor decode_npy(std::span<const std::byte> bytes);
/// NumPy has no bfloat16, so that is written as float32.
std::vector<std::byte> encode_npy(const TensorView& tensor);
/// The type that `encode_npy` writes for `type`.
DataType npy_type(DataType type);

}  // namespace hunch::io
