// The arguments of the kernels that read images between their pixels.
#pragma once

#include "kernels/cpu/move_args.h"
#include "kernels/reference/sample.h"

namespace hunch::kernels {

/// The outputs of `resize_taps`. Where they are absent, an axis stays as it is.
struct TapTable {
  Ref indices;
  Ref weights;
  int64_t count;
};

/// Rewrites the taps of the columns for rows of interleaved channels. For each vector of a row and
/// each tap, `lookups` gets the lanes' places in a window and then their weights, and `windows`
/// gets that window's start and its length in vectors. A unit is a vector.
struct LookupArgs {
  Tiling tiling;
  TapTable taps;
  int64_t channels;
  int64_t length;  // of a row
  Ref lookups;
  Ref windows;
};

/// How many rows share one reading of the lookups.
inline constexpr int resize_rows = 4;

/// Operands: target, source. A unit is a block of rows, columns and channels. Rows and columns have
/// no stride in the source, since their taps lead there. With lookups, `columns` counts the
/// elements of a row instead, and has no strides at all.
struct ResizeArgs {
  Tiling tiling;
  Ref target;
  Ref source;
  Element target_type;
  Element source_type;
  TapTable row_taps;
  TapTable column_taps;
  Ref lookups;
  Ref windows;
  int64_t source_end;  // everything before this offset can be read
  int64_t source_row;
  int64_t source_pixel;
  int64_t target_pixel;
  int64_t staging;  // where in scratch, in floats, results wait to be rounded or spread out
  CutAxis<2> channels;
  CutAxis<2> columns;
  CutAxis<2> rows;
  Nest<2> loops;
};

inline constexpr int max_sampled_axes = 3;
/// Up to here, floats count an axis's pixels and their mirror images exactly.
inline constexpr int64_t max_sampled_extent = 1 << 21;
/// A tap outside the image has the negative of this as its offset, which other axes cannot undo.
inline constexpr int32_t max_sampled_offset = 1 << 29;
inline constexpr int64_t max_sampled_channels = 256;

/// What a vector holds while samples are summed.
enum class SampleLanes : int32_t {
  places,
  quads,  // four channels of each place; the floats up to a multiple of four can be read
  channels
};

/// Operands: target, data, places, mask. A unit is a block of places and of channels.
struct SampleArgs {
  Tiling tiling;
  Ref target;
  Ref data;
  Ref places;
  Ref mask;
  SampleParams params;
  SampleLanes lanes;
  int64_t pixels;
  int64_t rank;
  Nest<1>::Axis axes[max_sampled_axes];
  int64_t coordinate_stride;
  CutAxis<4> channels;
  CutAxis<4> line;
  Nest<4> loops;
};

/// One pixel along an axis, and its share in a bin.
struct BinTap {
  int64_t offset;
  float weight;
};

/// The taps of a bin along one axis.
struct BinTaps {
  int64_t begin;
  int64_t end;
  bool partial;  // some samples lie outside the image
};

/// A unit is one of a region's bins. Scratch holds BinTaps for each column, and then `capacity`
/// taps for the columns and as many for the row.
struct RoiArgs {
  Tiling tiling;
  Ref target;
  Ref data;
  Ref regions;
  Ref images;
  bool wide_images;  // int64, or else int32
  RoiParams params;
  int64_t region_strides[2];
  int64_t image_stride;
  int64_t capacity;
  Nest<1>::Axis data_axes[4];
  Nest<1>::Axis target_axes[4];
};

/// Operands: source, target, places. A unit is a block of channels and of a row's columns. The
/// loops go over the channels, the spatial axes from the last to the first, and the images; only
/// the first and the last of them move in the source.
struct PoolPlacesArgs {
  Tiling tiling;
  Ref source;
  Ref target;
  Ref places;
  Window window;
  int64_t taps;
  int64_t pads[max_window_dims];
  Nest<1>::Axis axes[max_window_dims];  // of the source
  CutAxis<3> channels;
  CutAxis<3> columns;
  Nest<3> loops;
};

}  // namespace hunch::kernels
