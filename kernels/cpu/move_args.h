// The arguments of the kernels that move elements.
#pragma once

#include "kernels/cpu/args.h"

namespace hunch::kernels {

/// An axis of which a unit takes a block.
template <int N>
struct CutAxis {
  typename Nest<N>::Axis axis;
  int64_t block;
  int64_t loop;  // the one that counts the blocks
};

/// A two-dimensional copy of elements of any size. Operand 0 is the target and 1 the source, and
/// strides count bytes.
struct ByteBlock {
  int64_t size;
  Nest<2>::Axis inner;
  Nest<2>::Axis outer;
};

/// Lines that lie a multiple of this many bytes apart compete for the same few places in L1.
inline constexpr int64_t colliding_pitch = 512;

/// A unit is some stacks of ByteBlocks, and strides count bytes here too.
struct CopyArgs {
  Tiling tiling;
  Ref target;
  Ref source;
  int64_t size;
  CutAxis<2> inner;
  CutAxis<2> outer;
  CutAxis<2> layers;
  CutAxis<2> stacks;
  Nest<2> loops;
  /// If not 0, these are the first of so many CopyArgs, and a tile is one of `shares` of each.
  int64_t joined;
  int64_t shares;
};

inline constexpr int max_indices = 8;
inline constexpr int indexed_operands = 2 + max_indices;
inline constexpr int64_t max_indexed_line = 1024;

/// A gather or a scatter. Operands: the listed tensor, which is a gather's result or a scatter's
/// updates; the indexed one; and the indices. Strides of the first two count bytes. A unit is a
/// block of lines along `outer`, each of runs along `inner`, within which the indices stay the
/// same.
struct IndexedArgs {
  Tiling tiling;
  Ref listed;
  Ref indexed;
  Element type;
  int64_t size;
  ScatterOp op;
  bool lines_share_indices;
  int64_t index_count;
  struct Index {
    Ref at;
    bool wide;  // int64, or else int32
    int64_t extent;
    int64_t stride;
  } indices[max_indices];
  CutAxis<indexed_operands> run;  // contiguous in both, unless `op` combines
  CutAxis<indexed_operands> inner;
  CutAxis<indexed_operands> outer;
  Nest<indexed_operands> loops;
};

/// A unit is an element.
struct IotaArgs {
  Tiling tiling;
  Ref target;
};

/// Operands: target, points, cos, sin. A unit is a row of pairs.
struct RotateArgs {
  Tiling tiling;
  Ref operands[4];
  int64_t second[2];  // from a pair's first number to its other, in the target and in the points
  Nest<4>::Axis row;
  Nest<4> loops;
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
