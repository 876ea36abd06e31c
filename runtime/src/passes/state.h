// The value that a fed-back input starts with.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// The declared shape, with 0 for a dynamic dimension along which the state grows, and 1 for
/// others.
Shape default_state_shape(const Model& model, const FeedBack& link);
/// A tensor for a quantised port that holds its zero points.
Tensor real_zeros(const TensorDescriptor& port, const Shape& shape);
/// The value that a state starts with.
Tensor initial_state(const Model& model, const FeedBack& link, const Limits& limits);

}  // namespace hunch
