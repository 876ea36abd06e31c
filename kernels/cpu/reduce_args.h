// The arguments of Reduce, Softmax and Normalize.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// Rows of `length` elements, `step` apart. Operands of `loops` and `rows`: output, input. A unit
/// is up to `block` neighbours along `rows`, and the first loop counts those blocks.
struct RowBlocks {
  Tiling tiling;
  Ref input;
  Ref output;
  int64_t length;
  int64_t step[2];
  int64_t block;
  Nest<2>::Axis rows;
  Nest<2> loops;
};

/// The most rows in a block of Softmax or Normalize, if vectors lie along them.
inline constexpr int64_t max_rows_along = 64;

/// Softmax and Normalize. Across rows, the scratch holds a block and one more vector of rows.
struct RowArgs {
  RowBlocks blocks;
  bool along;  // vectors lie along each row, or else across neighbouring rows
  SoftmaxParams softmax;
  NormalizeParams normalize;
  Ref scale;  // a Normalize may have this, or both
  Ref bias;
};

/// What a reduction does with its terms.
enum class Folding : uint8_t {
  sum,          // of float32, float64 or int64; that of int32 is an int64
  sum_squares,  // of float32, as is the next
  power_sums,   // the sum and, as the second output, the sum of squares, both float64
  product,      // of int64 or float64; that of float32 is a float64
  maximum,      // of float32, float64, int32, int64 or uint8
  place         // the int64 index of the maximum of any of those but uint8
};

/// Rows of a reduction that are folded in registers before they join the totals in memory. More
/// would be more streams than the processor fetches ahead.
inline constexpr int64_t reduce_panel = 8;
/// The most results of a unit, and the room for the rows that it lays side by side.
inline constexpr int64_t max_reduce_block = 1024;
inline constexpr int64_t max_reduce_block_along = 128;  // each has a vector of totals
inline constexpr int64_t reduce_lines_bytes = 16384;
inline constexpr size_t reduce_scratch_bytes = 2 * max_reduce_block * 8 + reduce_lines_bytes;

/// One stage of a reduction. Each row is cut into parts that give a result each, and the second
/// loop counts those.
struct ReduceArgs {
  RowBlocks blocks;
  Folding folding;
  Element type;     // of the input
  bool along;       // as in RowArgs
  bool takes_last;  // of equal maxima
  bool averages;
  int64_t divisor;
  /// Bits that are inverted in each term of a maximum, and again in the result. That gives minima,
  /// and the order of other types of the same size. In a sum of float32 they are cleared.
  uint64_t flip;
  int64_t part;
  int64_t longer_rows;  // the first this many have one more element
  Ref second_output;    // laid out as the first; for `place`, optionally the maxima
  Ref places;           // for `place`, optionally the index that each term stands for
};

}  // namespace hunch::kernels
