// The value that a fed-back input starts with, and whether it grows as a key/value cache does.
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

/// Whether `output` is `input` with more appended along `axis`. The layers between them show
/// that, or else the names of the two dimensions, or else a trial. A trial alone would not do,
/// since most decoders have a mask that cannot be as long as their cache.
bool state_grows(const Model& model, const Port& input, const Port& output, int axis);

}  // namespace hunch
