// Which steps compute with denormal numbers. Many processors are far slower on them, so kernels
// take them as zero wherever that changes a result by no more than such a number.
#pragma once

#include "plan/binder.h"
#include "plan/rewrite.h"

namespace hunch {

/// Sets `keeps_denormals` on the nodes that hold a denormal constant, on those that tell a denormal
/// from zero, as a logarithm or a divisor does, and on those that compute such an operand. Call it
/// after fusion and before packing.
void find_denormal_uses(Sketch& sketch, Nodes& nodes);

/// The arguments of a step after `keep_denormals`.
struct WrappedKernel {
  kernels::Kernel kernel;
  const void* args;
};

/// Wraps the step's kernel, so that it runs without flushing denormals.
void keep_denormals(Binder& binder, Step& step);

}  // namespace hunch
