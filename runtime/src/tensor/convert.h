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

/// Writes the values of `source` to `target` as elements of `type`. A quantisation applies only to
/// integers. Neither pointer need be aligned, and they may be equal if the types are. Throws if a
/// quantisation does not fit the shape, before it writes anything. Does not allocate.
void convert_elements(const TensorView& source, const Quantization& source_quantization,
                      DataType type, const Quantization& quantization, void* target);
/// The same between two scales of one type.
void rescale_elements(const TensorView& source, SingleScale from, SingleScale to, void* target);

}  // namespace hunch
