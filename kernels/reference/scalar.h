// Each Map operation on one element.
#pragma once

#include "kernels/map_program.h"

namespace hunch::kernels {

/// `b` is ignored by an operation with one operand. Comparisons give 0 or 1.
double apply_real(Op op, double a, double b);

}  // namespace hunch::kernels
