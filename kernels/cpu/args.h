// What the vector kernels' arguments are made of; each family has its own in a `*_args.h`. Offsets
// and strides count elements. None of these headers has code, because each instruction set compiles
// them anew and must share no function with another.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// Floats in the widest vector of any target.
inline constexpr int max_lanes = 16;

/// Nested loops over N operands, the innermost first.
template <int N>
struct Nest {
  struct Axis {
    int64_t extent;
    int64_t stride[N];
  };
  int64_t rank;
  Axis axes[max_dims + 2];
};

/// A kernel's work in units, a fixed number of which make a tile.
struct Tiling {
  int64_t units;
  int64_t per_tile;
};

/// A two-dimensional copy; operand 0 is the target and 1 the source.
struct Plane {
  Nest<2>::Axis inner;
  Nest<2>::Axis outer;
};

}  // namespace hunch::kernels
