// The arguments of the product of float64 or of 32-bit integers.
#pragma once

#include "kernels/cpu/move_args.h"

namespace hunch::kernels {

/// A panel of weights is this many vectors wide, and this deep, so that it stays in L1.
inline constexpr int typed_panel_vectors = 3;
inline constexpr int64_t typed_panel_depth = 128;
inline constexpr int typed_tile_rows = 4;

/// Operands: target, data, weights, bias. A unit is a block of rows of one panel's columns.
struct TypedProductArgs {
  Tiling tiling;
  Ref target;
  Ref data;
  Ref weights;
  Ref bias;
  bool is_real;
  Nest<4>::Axis depth;
  CutAxis<4> columns;
  CutAxis<4> rows;
  Nest<4> loops;
};

}  // namespace hunch::kernels
