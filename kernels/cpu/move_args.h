// The arguments of the kernels that move elements.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// A unit is a block of the plane. The first two loops count the blocks along its two axes.
struct CopyArgs {
  Tiling tiling;
  Ref target;
  Ref source;
  int64_t element_size;
  Plane plane;
  int64_t inner_block;
  int64_t outer_block;
  Nest<2> loops;
};

inline constexpr int max_gather_indices = 2;

/// Operands: target, source, indices. A unit is one run of `run` contiguous elements.
struct GatherArgs {
  Tiling tiling;
  Ref target;
  Ref source;
  int64_t element_size;
  int64_t run;
  int64_t index_count;
  struct Index {
    Ref at;
    bool wide;  // int64, or else int32
    int64_t extent;
    int64_t stride;
  } indices[max_gather_indices];
  Nest<2 + max_gather_indices> loops;
};

/// Cuts a matrix's columns into panels one vector wide, [depth][lanes], with zeros after the last
/// column. A unit is a panel; `loops` go over the panels and then over the matrices.
struct PackArgs {
  Tiling tiling;
  Ref target;
  Ref source;
  int64_t columns;
  int64_t column_stride;
  int64_t depth;
  Nest<1> depth_loops;
  Nest<1> loops;
};

}  // namespace hunch::kernels
