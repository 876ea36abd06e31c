// Exact sums of whole numbers that were computed in float32.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// out [n] = in [n] + an optional second input [n], wrapping. The first input is float32 and holds
/// whole numbers within int32; the others are int32. A unit is an element.
extern const Primitive accumulate;

}  // namespace hunch::kernels
