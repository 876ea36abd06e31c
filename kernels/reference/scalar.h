// Each Map operation on one element.
#pragma once

#include "kernels/map_program.h"

namespace hunch::kernels {

/// `b` is ignored by an operation with one operand. Comparisons give 0 or 1.
double apply_real(Op op, double a, double b);

/// `value` as the nearest number of `type`, by the rules of Op::cast.
double round_to(Element type, double value);

}  // namespace hunch::kernels
