// What other kernels use of Map, for their epilogues.
#pragma once

#include "kernels/cpu/map_args.h"
#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// Runs a program from one float32 input to float32, in place over a matrix with contiguous rows.
void apply_program(const StripProgram& program, float* data, int64_t rows, int64_t columns,
                   int64_t row_stride, std::byte* scratch);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
