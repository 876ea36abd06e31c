// Finds shapes without a run, by lowering a model with made-up sizes for its dynamic dimensions.
#pragma once

#include "hunch/edit.h"

namespace hunch {

/// The output's shape when every dynamic dimension of the inputs is `size`. Nothing if the model
/// does not work at that size, or if only a run can tell.
std::optional<Shape> trial_shape(const Model& model, const Port& output, int64_t size);

/// Tries `layers` at a few sizes, and gives the findings of the trial that gets furthest.
std::vector<Finding> check_shapes(const std::vector<const Layer*>& layers,
                                  const std::vector<ExampleInput>& examples, const Limits& limits);

}  // namespace hunch
