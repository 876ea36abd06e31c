// Stores a model's weights in fewer bytes.
#pragma once

#include "hunch/import_settings.h"

namespace hunch {

/// Optimises `model`, and then converts its weights, those of its subgraphs too. In that order,
/// scales and biases are folded in before anything is rounded. Throws a Failure.
void optimize_and_convert_weights(Model& model, WeightFormat format, const Limits& limits);

struct RoundedWeights {
  Tensor integers;
  Tensor scales;  // bfloat16, which has the range of float32
};

/// Of finite float32 `weights`, whose channels run along `axis`. Zero stays zero, and no weight
/// moves by a whole step. Each `kernel_size` weights in a row are one kernel. Throws a Failure.
RoundedWeights round_to_int8(const Tensor& weights, int axis, int64_t kernel_size);

}  // namespace hunch
