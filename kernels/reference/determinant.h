// Determinants, by Gaussian elimination with partial pivoting.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// in [..., n, n] gives out [...]. The second output is dense room for n * n + 1 eight-byte words.
/// Serial; a matrix is n + 1 units: loading it, and eliminating each column.
extern const Primitive determinant;

}  // namespace hunch::kernels
