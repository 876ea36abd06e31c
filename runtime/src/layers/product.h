// What the layer types built on MatMul share with it.
#pragma once

#include "layers/operands.h"

namespace hunch {

/// NumPy's matmul, where an operand of rank 1 is a row or a column whose axis the result lacks.
Value multiply_matrices(const Value& a, const Value& b);

}  // namespace hunch
