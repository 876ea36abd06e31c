// The arguments of MatMul, and what Conv and the recurrent cells share with it.
#pragma once

#include "kernels/cpu/map_args.h"

namespace hunch::kernels {

/// Bias and slope are packed as one row. The channels of the residual and output are contiguous.
struct EpilogueArgs {
  Ref bias;
  Ref residual;
  Ref slope;
  bool clamps;
  float low;
  float high;
  StripProgram program;
};

/// Weights that a float32 product widens in registers, in panels of two vectors of columns. Without
/// scales they are float16, and with scales alone int8, both as [panel][depth][column]. With zero
/// points they are uint8, as [panel][pair of rows][lane / 4][row][vector][lane % 4], and each
/// block is padded to whole pairs.
struct NarrowWeights {
  Ref panels;
  Ref scales;     // [panel][block][column]
  Ref zeros;      // the same, of uint8
  int64_t block;  // the depth that shares a scale and a zero point; the last may be shorter
  int64_t blocks;
  int64_t panel_depth;  // with the padding of its blocks
};

/// A unit is a block of rows and columns of one matrix. Operands: data, weights, residual, output.
struct MatMulArgs {
  Tiling tiling;
  Ref data;
  Ref weights;  // absent if they are narrow
  NarrowWeights narrow_weights;
  Ref output;
  EpilogueArgs epilogue;
  Nest<4>::Axis rows;
  int64_t columns;
  int64_t depth;
  int64_t data_depth_stride;
  int64_t row_block;
  int64_t column_block;
  int64_t row_loop;  // which of the first two loops counts row blocks; the other counts columns'
  int64_t weights_stride;  // see Product
  bool as_dots;            // see `multiply_as_dots`
  bool streams_weights;    // they come from beyond L2, so they are fetched ahead
  Nest<4> loops;
};

/// A deeper product is summed in parts, since one running sum of equal terms would be off by more
/// than 1e-4.
inline constexpr int64_t max_running_depth = 4096;

}  // namespace hunch::kernels
