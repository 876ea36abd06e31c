// The arguments of Random.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// Samples that are drawn together.
inline constexpr int random_batch = 256;

/// A unit is a sample.
struct RandomArgs {
  Tiling tiling;
  RandomParams params;
  Ref iteration;
  Ref output;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

}  // namespace hunch::kernels
