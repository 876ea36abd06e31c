// The arguments of Reduce, Softmax and Normalize.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// Softmax and Normalize. Operands: output, input. A unit is a contiguous row.
struct RowArgs {
  Tiling tiling;
  Ref input;
  Ref output;
  int64_t length;
  SoftmaxParams softmax;
  NormalizeParams normalize;
  bool keeps_denormals;
  Ref scale;  // a Normalize may have this, or both
  Ref bias;
  Nest<2> loops;
};

/// Results that a unit of a reduction across columns computes, in vectors.
inline constexpr int reduce_block_vectors = 4;

/// Operands of `loops`: output, input. If `columns` is not negative, that many results are
/// contiguous in both, and the first loop counts blocks of them; otherwise a unit is one result.
struct ReduceArgs {
  Tiling tiling;
  Ref input;
  Ref output;
  ReduceOp op;
  int64_t columns;
  int64_t count;  // of the elements in one result
  Nest<1> reduced;
  Nest<2> loops;
};

}  // namespace hunch::kernels
