// Finding the elements that are not zero.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// Outputs, both int64: how many elements of in are not zero, and [rank, elements], their
/// coordinates in row-major order followed by zeros. Serial; one unit to start, then one for each
/// element.
extern const Primitive compact;

}  // namespace hunch::kernels
