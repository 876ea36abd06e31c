// What other kernels use of Map, for their epilogues.
#pragma once

#include "kernels/cpu/map_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// Applies a function of one operand to a matrix. `out` has the same strides, and may be `in`.
void activate(Fused function, const float* in, float* out, int64_t rows, int64_t columns,
              int64_t row_stride);

/// Runs a program of one input in place over a matrix with contiguous rows.
void apply_program(const StripProgram& program, float* data, int64_t rows, int64_t columns,
                   int64_t row_stride, std::byte* scratch);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
