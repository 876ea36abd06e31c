// Loops that run as fast as a core computes and as fast as its memory delivers, for timing those.
#pragma once

#include <cstdint>

namespace hunch::kernels {

/// Each returns a number that depends on its work, which the compiler must therefore keep.
struct Probes {
  /// Does `count` multiply-adds, or a few more. With a `factor` of 0 no sum overflows.
  float (*arithmetic)(float factor, int64_t count);
  /// Reads `count` floats, a multiple of 128, and copies them unless `to` is null.
  float (*memory)(const float* from, float* to, int64_t count);
};

}  // namespace hunch::kernels
