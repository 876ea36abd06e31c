// The arguments of determinants and linear attention, which each work on many small matrices.
#pragma once

#include "kernels/cpu/reduce_args.h"

namespace hunch::kernels {

/// A row of `blocks` is a matrix. The scratch holds a vector for each of its elements, and a block.
struct DeterminantArgs {
  RowBlocks blocks;
  int64_t order;
  bool is_wide;  // float64
};

/// Serial. The loops are over the steps, the heads and the batch, and the first step loads the
/// past. The values, the result and the state have contiguous columns.
struct LinearAttentionArgs {
  /// The primitive's inputs and outputs.
  enum Operand { queries, keys, values, past, decay, beta, result, state, operand_count };

  Tiling tiling;
  struct {
    Ref at;
    int64_t strides[5];
  } views[operand_count];
  int64_t group;  // of queries
  int64_t depth;
  int64_t columns;
  float scale;
  Nest<1> loops;
};

}  // namespace hunch::kernels
