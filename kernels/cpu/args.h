// The arguments of the vector kernels. Offsets and strides count elements. Nothing here has code,
// because each instruction set compiles it anew and must share no function with another.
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

// Map

/// Elements that each instruction handles at a time: a few registers of this size stay in L1.
inline constexpr int strip_size = 256;

/// `tanh_gelu` is x * sigmoid(x * (linear + cubic * x * x)).
inline constexpr float tanh_gelu_linear = 1.5957691216f;
inline constexpr float tanh_gelu_cubic = 0.0713548163f;

struct StripInstruction {
  Op op;
  Fused fused;  // if not `none`, instead of `op`
  Element type;
  uint8_t operands[3];
  uint8_t strip;  // where in the scratch its result goes
  float constant[max_lanes];
};

/// A MapProgram whose every value is exact as a float; booleans are 0 and 1.
struct StripProgram {
  int64_t size;
  const StripInstruction* code;
};

/// Each operand has its own loops over the same elements, so that one which is dense stays so.
struct MapOperand {
  Ref at;
  Element type;
  Nest<1> loops;
};

/// A unit is an element, and a tile a whole number of strips.
struct MapArgs {
  Tiling tiling;
  StripProgram program;
  const MapProgram* wide_program;  // in its place, for `run_wide_map`
  const MapOperand* inputs;
  MapOperand output;
};

// Copy and Gather

/// A two-dimensional copy; operand 0 is the target and 1 the source.
struct Plane {
  Nest<2>::Axis inner;
  Nest<2>::Axis outer;
};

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

// MatMul and Conv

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

struct ImageStrides {
  int64_t image;
  int64_t channel;
  int64_t y;
  int64_t x;
};

/// One spatial axis of a window.
struct WindowAxis {
  int64_t input;  // extents
  int64_t output;
  int64_t kernel;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
  int64_t block;  // output pixels in a unit
};

/// The output pixels of a unit.
struct PixelBlock {
  int64_t y;
  int64_t x;
  int64_t height;
  int64_t width;
};

/// A unit is a block of output pixels, a single row of them unless it is as wide as the image.
struct WindowArgs {
  Tiling tiling;
  Ref data;
  Ref weights;
  Ref output;
  EpilogueArgs epilogue;
  WindowAxis y;
  WindowAxis x;
  ImageStrides data_strides;
  ImageStrides residual_strides;
  ImageStrides output_strides;
};

/// A unit first copies the input under its block, with its padding, into a patch in the scratch, so
/// that the multiplication needs no bounds. With nothing to pad it reads the input in place.
struct ConvArgs {
  enum Loop { loop_columns, loop_x, loop_y, loop_group, loop_image, loop_count };

  WindowArgs window;
  int64_t group_inputs;
  int64_t group_outputs;
  int64_t column_block;
  int64_t dot_run;  // if not 0, see `multiply_as_dots`; there is then a tap offset for each run
  bool streams_weights;
  bool in_place;
  /// The patch holds a band of rows for each row of the kernel, instead of all that lie between.
  bool banded;
  int64_t band_rows;
  ImageStrides patch_strides;
  int64_t patch_size;
  const int64_t* tap_offsets;  // from a pixel's corner, by kernel row, kernel column and channel
  int64_t loop_places[loop_count];
  Nest<1> loops;
};

/// A unit is a block of squares of output pixels, counted through all images, and a block of
/// output channels; the first loop counts the latter. Channels are contiguous, and at least a
/// vector. Along a single axis, a square is 4 pixels that lie a dilation apart.
struct WinogradArgs {
  WindowArgs window;
  int64_t inputs;
  int64_t outputs;
  int64_t squares;
  int64_t square_block;
  int64_t column_block;
  /// With strides, the input's pixels are blocks of that size, and these say where in a block each
  /// four of its `inputs` lie.
  const int64_t* quad_offsets;
  int64_t taps_y;  // of the window over those pixels; 1 along a single axis
  int64_t taps_x;
  // For winograd_guard.h
  Ref direct_weights;          // panels, by channel, kernel row and kernel column
  Ref gains;                   // the mean square of each input's weights, over that of all
  const int64_t* tap_offsets;  // in that order, into a square of [y][x][channels]
  int64_t input_square_size;   // in the scratch, where a square is [points][channels]
  int64_t output_square_size;
  Nest<1> loops;
};

enum class ChannelOp : int64_t { multiply, max, sum, average, average_with_padding };

/// Depthwise convolution, with weights [tap][channels rounded up to a vector], and pooling.
/// Channels are contiguous. The loops count blocks along x, blocks along y, and images.
struct ChannelwiseArgs {
  WindowArgs window;
  ChannelOp op;
  int64_t channels;
  Nest<1> loops;
};

// Reductions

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

/// A deeper product is summed in parts, since one running sum of equal terms would be off by more
/// than 1e-4.
inline constexpr int64_t max_running_depth = 4096;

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

/// The kernels of one instruction set.
struct KernelSet {
  const char* name;
  int64_t lanes;
  Kernel map;
  Kernel copy;
  Kernel gather;
  Kernel pack;
  Kernel matmul;
  Kernel conv;
  Kernel winograd;
  Kernel line_winograd;
  Kernel channelwise;
  Kernel softmax;
  Kernel normalize;
  Kernel reduce;
  Kernel recurrent;
  // With the arguments of narrow_args.h
  Kernel integer_window;
  Kernel recode;
  Kernel look_up;
};

}  // namespace hunch::kernels
