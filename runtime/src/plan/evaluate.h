// Runs one layer on the reference kernels, outside any worker. Constant folding rests on this.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hunch/layer.h"
#include "hunch/resource_limits.h"

namespace hunch {

/// The outputs of `layer` for `inputs`, where a tensor of undefined type is an input that was left
/// out. No result if the layer is random, has subgraphs, or would make more than `max_elements` in
/// one output. An output that the layer does not make has an undefined type. Its work is taken off
/// `limits.folding_operations`, even if it throws a Failure.
std::optional<std::vector<Tensor>> evaluate_layer(const Layer& layer,
                                                  std::span<const Tensor> inputs,
                                                  int64_t max_elements, Limits& limits);

}  // namespace hunch
