// The arguments of the recurrent cells.
#pragma once

#include "kernels/cpu/product_args.h"

namespace hunch::kernels {

/// Batch rows whose gates are computed together.
inline constexpr int recurrent_block_rows = 12;

/// With the default activations. Each gate's weights are packed as a matrix of their own. A unit is
/// one batch row of one time step.
struct RecurrentArgs {
  struct Rows {
    Ref at;
    int64_t step_stride;
    int64_t row_stride;
  };

  Tiling tiling;
  CellKind cell;
  bool reverse;
  float cell_clip;  // 0 for none
  int64_t steps;
  int64_t rows;
  int64_t size;
  int64_t padded_size;  // each gate's weights are whole panels
  Ref weights;          // absent if they are narrow
  NarrowWeights narrow_weights;
  Ref reset_bias;
  Rows projected;
  Rows initial[2];
  Rows state[2];
  Rows y;
};

}  // namespace hunch::kernels
