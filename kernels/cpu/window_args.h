// The arguments of Conv and Pool.
#pragma once

#include "kernels/cpu/product_args.h"

namespace hunch::kernels {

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
  /// The patch is one row, laid out as the input is. So only units that reach the padding need it.
  bool mirrors_input;
  /// The patch holds a band of rows for each row of the kernel, instead of all that lie between.
  bool banded;
  int64_t band_rows;
  ImageStrides patch_strides;
  int64_t patch_size;
  const int64_t* tap_offsets;  // from a pixel's corner, by kernel row, kernel column and channel
  int64_t loop_places[loop_count];
  Nest<1> loops;
};

/// The squares in a register tile, which has twice as many with AVX-512's registers.
inline constexpr int64_t narrow_square_group = 6;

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
  /// A longer window is several of three taps, each with the `inputs` as further channels. The last
  /// along an axis overlaps the one before, with weights of zero, so none reads outside the window.
  int64_t pieces;
  const int64_t* piece_starts;  // the first tap along y and along x, for each
  int64_t side;                 // of a square, in output pixels
  // For winograd_guard.h
  Ref direct_weights;  // panels, by channel, kernel row and kernel column
  int64_t direct_depth;
  Ref gains;                   // the mean square of each input's weights, over that of all
  const int64_t* tap_offsets;  // in that order, into a square of [y][x][piece][channels]
  /// In the scratch, a point's inputs and its products are each [group of squares]
  /// [piece][vector of channels][square][lanes].
  int64_t input_point_size;
  int64_t product_point_size;
  int64_t patch_size;
  bool fetches_pixels;  // the images are not in L2, so they are fetched ahead
  Nest<1> loops;
};

enum class ChannelOp : int64_t { multiply, max, sum, average, average_with_padding };

/// A larger window is summed in parts by the planar kernel, since one running sum of equal terms
/// could be off by 3e-5.
inline constexpr int64_t max_running_taps = 1024;

/// Depthwise convolution, with weights [tap][channels rounded up to a vector], and pooling.
/// Channels are contiguous, and at least a vector. The loops count blocks along x, blocks along y,
/// and images.
struct ChannelwiseArgs {
  WindowArgs window;
  ChannelOp op;
  int64_t channels;
  Nest<1> loops;
};

/// The most pixels in a register tile of `PlanarArgs`.
inline constexpr int64_t planar_tile_pixels = 64;

/// Conv and Pool with the vector along the pixels, for operands in any layout. The weights are
/// [outputs][depth], and the bias and slope have one number for each output.
///
/// A block of pixels and groups is first copied into a patch, as [channel][band along y]
/// [band along x][row][pitch], and a unit then computes some of the block's rows.
struct PlanarArgs {
  /// A band holds every `stride`th pixel from some place in the window, and serves all the taps
  /// that fall on its first `1 + extra`. So each tap's inputs are contiguous, whatever the stride,
  /// and a wide dilation copies nothing in between.
  struct Bands {
    int64_t count;
    const int64_t* starts;
    int64_t extra;
  };

  WindowArgs window;
  ChannelOp op;
  int64_t groups;
  int64_t group_inputs;
  int64_t group_outputs;
  int64_t group_block;
  int64_t unit_rows;
  Bands y_bands;
  Bands x_bands;
  int64_t pitch;
  int64_t band_size;
  int64_t sums_size;           // of one channel of a unit, whose rows are a pitch apart too
  int64_t patch_size;          // all three sizes have room for a tile that overhangs
  const int64_t* tap_offsets;  // by channel, kernel row and kernel column
  /// If set, the input needs no padding, and blocks at least a tile wide read it where it is.
  const int64_t* input_offsets;
  /// The loops count a block's units, then blocks along x and y, and images. That of the blocks of
  /// groups stands at `group_loop`, before or after the two.
  int64_t group_loop;
  Nest<1> loops;
};

}  // namespace hunch::kernels
