// What other families need of the quantised layers.
#pragma once

#include "ir/value.h"

namespace hunch {

/// MatMulInteger: the exact int32 product of two 8-bit tensors, less their optional zero points.
Value multiply_integers(const Value& a, const Value& a_zero, const Value& b, const Value& b_zero);

}  // namespace hunch
