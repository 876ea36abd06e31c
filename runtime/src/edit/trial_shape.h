// The shape of an output whose declaration leaves it open, found as `validate` finds shapes.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// The output's shape when every dynamic dimension of the inputs is `size`. Nothing if the model
/// does not work at that size, or if only a run can tell.
std::optional<Shape> trial_shape(const Model& model, const Port& output, int64_t size);

}  // namespace hunch
