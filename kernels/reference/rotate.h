// The turning of pairs of numbers that rotary position embeddings do.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// Turns each (a, b) into (a cos - b sin, b cos + a sin). The inputs, which are the points, cos and
/// sin, and the output are all [..., 2, pairs]. The last two repeat along the axis of 2.
extern const Primitive rotate;

}  // namespace hunch::kernels
