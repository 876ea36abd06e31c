// Between the elements that a tensor stores and the real values that they stand for.
#pragma once

#include "hunch/tensor_descriptor.h"

namespace hunch {

/// One scale and zero point.
struct SingleScale {
  float scale = 1;
  int64_t zero_point = 0;

  bool operator==(const SingleScale& other) const = default;
};

/// Whether both are quantised, and the same integers would mean other values.
inline bool differ_in_scale(const TensorDescriptor& a, const TensorDescriptor& b) {
  return a.is_quantized() && b.is_quantized() && a.quantization() != b.quantization();
}

/// Writes the values of `source` to `target` as elements of `type`. A quantisation applies only to
/// integers. Neither pointer need be aligned, and they may be equal if the types are. Throws if a
/// quantisation does not fit the shape, before it writes anything. Does not allocate.
void convert_elements(const TensorView& source, const Quantization& source_quantization,
                      DataType type, const Quantization& quantization, void* target);
/// The same into a new tensor.
Tensor same_values(const TensorView& source, const Quantization& from, DataType type,
                   const Quantization& to);
/// The same, in the source's type.
Tensor rescaled(const TensorView& source, const Quantization& from, const Quantization& to);
/// `convert_elements` between two scales of one type.
void rescale_elements(const TensorView& source, SingleScale from, SingleScale to, void* target);

}  // namespace hunch
