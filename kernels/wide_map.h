// Map for programs over 32- and 64-bit integers and float64, which are not exact as floats. Like
// the vector kernel it runs an instruction at a time over a strip, but in plain C++.
#pragma once

#include "kernels/cpu/map_args.h"

namespace hunch::kernels {

inline constexpr int64_t wide_strip_size = 64;

bool is_wide_program(const MapProgram& program);

/// Takes MapArgs. Needs `wide_strip_size` numbers of 8 bytes of scratch for each instruction.
void run_wide_map(const void* args, const Env& env, int64_t first, int64_t last);

}  // namespace hunch::kernels
