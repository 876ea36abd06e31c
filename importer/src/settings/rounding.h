// Weights as 8-bit integers, with a scale for each channel.
#pragma once

#include "hunch/tensor.h"

namespace hunch {

struct RoundedWeights {
  Tensor integers;
  Tensor scales;  // bfloat16, which has the range of float32
};

/// Of finite float32 `weights`, whose channels run along `axis`. Zero stays zero, and no weight
/// moves by a whole step. Each `kernel_size` weights in a row are one kernel. Throws a Failure.
RoundedWeights round_to_int8(const Tensor& weights, int axis, int64_t kernel_size);

}  // namespace hunch
