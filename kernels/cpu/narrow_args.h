// The arguments of the vector kernels that read 8-bit or 16-bit numbers as they are stored. As in
// args.h, offsets and strides count elements, and nothing here has code.
#pragma once

#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/window_args.h"

namespace hunch::kernels {

/// The width of a panel of these kernels' weights, in vectors of floats.
inline constexpr int panel_vectors = 2;

/// A real number becomes clamp(round(number) + zero, low, high). The three are given for uint8;
/// `flip` is 128 for int8, whose codes are those of uint8 with the top bit flipped, or else 0.
struct Encoding {
  int32_t zero;
  int32_t low;
  int32_t high;
  int32_t flip;
};

/// What becomes of an int32 sum. It is moved by its column's offset, if there are any. Unless
/// `type` is int32, it is then multiplied by a scale, moved by a bias, and clamped or encoded. Each
/// table is padded to whole panels.
struct IntegerEpilogue {
  Ref offsets;
  Ref scales;
  Ref biases;
  Ref factors;  // optional, and not padded: they multiply the scales, and change in each run
  bool has_column_factors;  // or else one for all
  Element type;
  float low;
  float high;
  Encoding encoding;
};

/// Of a weight's magnitude, for `ByteProducts::saturating_quads`.
inline constexpr int max_saturating_weight = 64;

enum class IntegerOp : int32_t {
  product,       // weights [panel][pair of taps][column][2]
  byte_product,  // the same with 4 or 8 taps together, of int8
  depthwise,     // weights [panel][tap][column], of int16
  max
};

/// One spatial axis of a window, and of the patch that holds the input under a block of outputs.
/// Where dilated taps lie far apart, the patch has a band for each instead of all that is between.
struct PatchAxis : WindowAxis {
  int64_t bands;
  int64_t span;  // of one window in a band
  int64_t data_stride;
  int64_t output_stride;
  int64_t zero_stride;  // only the rows of a product without a window may have their own
  int64_t patch_stride;
  int64_t band_stride;
};

/// Convolution, matrix product or max pooling of 8-bit data. A unit is a block of pixels and a
/// block of columns. It first widens its input to int16, less the zero point, into a patch in the
/// scratch, where padding is then plain zeros. For `byte_product` the patch holds bytes instead,
/// and the zero point is taken out of the sums.
struct IntegerWindowArgs {
  enum Loop { loop_columns, loop_x, loop_y };  // others follow
  enum Operand { data_offset, zero_offset, output_offset, packed_column };

  Tiling tiling;
  IntegerOp op;
  ByteProducts byte_products;  // the ones that `byte_product` uses
  Element data_type;
  Element weights_type;  // int8 or int16
  Ref data;
  Ref zero;  // a code for all, or for each image or row
  Ref weights;
  Ref weight_sums;  // of each column, for `byte_product`
  Ref output;
  IntegerEpilogue epilogue;
  PatchAxis y;
  PatchAxis x;
  /// The patch has several planes of one channel, or one plane of all.
  int64_t planes;
  int64_t plane_size;
  int64_t channels;
  int64_t channel_stride;  // of the data
  int64_t patch_bytes;
  /// Places in the patch, from a pixel's corner: of a product's pairs, fours or eights of
  /// neighbouring taps, or else of single taps, of which there is an even number.
  const int32_t* taps;
  int64_t tap_count;
  int64_t columns;
  int64_t column_block;
  Nest<4> loops;
};

/// Packs matrices [depth, columns] of codes as the weights of a product: in pairs as int16 less the
/// zero point, or else as int8, for which that must be the middle code. A unit is a panel.
struct IntegerPackArgs {
  Tiling tiling;
  Ref codes;
  Ref panels;
  Ref sums;  // of each column of int8
  Element type;
  int32_t zero;
  int64_t together;
  int64_t depth;
  int64_t columns;
  int64_t depth_stride;
  int64_t column_stride;
  Nest<1> loops;  // the panels of a matrix, and then the matrices
};

/// Elementwise, between quantised tensors: output = encode(combine(inputs) / scale), where an 8-bit
/// input counts as (code - zero) * scale. Either the only input or the output may be float32
/// instead. A unit is a contiguous run. Operands: the output, then the inputs.
struct RecodeArgs {
  struct Input {
    Ref at;
    Element type;
    float zero;
    float scale;
  };

  Tiling tiling;
  Input inputs[2];
  bool multiplies;  // or else adds, if there is a second input
  Ref output;
  Element type;
  float scale;
  Encoding encoding;
  int64_t length;
  int64_t run;
  Nest<3> loops;
};

/// output = table[input], for an input of bytes. Units and operands are those of RecodeArgs.
struct LookUpArgs {
  Tiling tiling;
  Ref input;
  Ref output;
  const std::byte* table;
  bool wide;  // its entries take four bytes, or else one
  int64_t length;
  int64_t run;
  int64_t input_stride;
  int64_t output_stride;
  Nest<2> loops;
};

/// A block with this many rows widens each panel once, into the scratch, instead of in each tile.
inline constexpr int min_rows_to_widen = 13;

}  // namespace hunch::kernels
