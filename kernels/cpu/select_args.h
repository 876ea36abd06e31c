// The arguments of scans, and of the kernels that choose or order elements by their values.
#pragma once

#include "kernels/cpu/reduce_args.h"
#include "kernels/rare_primitives.h"

namespace hunch::kernels {

inline constexpr size_t scan_carry_bytes = max_reduce_block * 8;
inline constexpr size_t scan_scratch_bytes = scan_carry_bytes + reduce_lines_bytes;

/// A unit is one of the `parts` of a block of rows. With several, the step is serial and has a
/// `carry`.
struct ScanArgs {
  RowBlocks blocks;
  ScanParams params;
  Element type;  // float32, float64, int32 or int64, here and below
  int64_t part;
  int64_t parts;
  Ref carry;
};

/// Elements that a sort takes at a time, between which it can pause.
inline constexpr int64_t ranking_chunk = 1024;
/// Rough nanoseconds for each element, to look at it and to sort it by four bytes. They size the
/// steps' tiles.
inline constexpr double ranking_look_ns = 0.25;
inline constexpr double ranking_sort_ns = 7.5;
/// Before the arrays in a room.
inline constexpr int64_t ranking_header_bytes = 4352;

/// A serial job whose work depends on the data. Each tile goes on for about `tile_ns`. There are
/// enough for the worst case, and those after the end do nothing.
struct RankingJob {
  int64_t tiles;
  double tile_ns;
  /// The header, four arrays of `capacity` int32, and what else the kernel needs. Absent if the
  /// step is not serial, and then the scratch serves.
  Ref room;
  int64_t capacity;
};

/// The output of `blocks` is the indices, and `values` has its own strides for the same loops.
/// Along rows a block is one contiguous row. Across rows the scratch holds 2k vectors and a block.
struct TopKArgs {
  RowBlocks blocks;
  RankingJob job;
  Element type;
  bool along;
  bool largest;
  int64_t k;
  Ref values;
  int64_t value_step;
  int64_t value_stride;
  Nest<1> value_loops;
};

/// The time to hold a box against one that is kept, and that to read it as a number of such looks.
inline constexpr double suppress_look_ns = 0.25;
inline constexpr int64_t suppress_box_looks = 32;

/// The room also has five arrays of `kept_capacity` floats. Scores are contiguous along the boxes.
struct SuppressArgs {
  RankingJob job;
  Ref boxes;
  Ref scores;
  Ref overlap;
  Ref least_score;
  Ref count;
  Ref selected;
  bool centered;
  int64_t box_count;
  int64_t classes;
  int64_t groups;
  int64_t most;
  int64_t kept_capacity;
  int64_t box_strides[3];
  int64_t score_strides[2];
  int64_t selected_stride;
};

/// Of single elements. All operands are contiguous.
struct UniqueArgs {
  RankingJob job;
  Element type;
  bool sorted;
  int64_t size;
  Ref input;
  Ref count;
  Ref firsts;
  Ref inverse;
  Ref counts;
};

/// Serial. A unit is a chunk of the contiguous input, and there is at least one.
struct CompactArgs {
  Tiling tiling;
  Ref input;
  Ref count;
  Ref coordinates;
  Element type;  // float32, int32, int64 or uint8
  int64_t size;
  int64_t pitch;  // of the coordinates
  int64_t rank;
  int64_t shape[max_dims];
};

/// The places are contiguous. They are cut into parts, which the second loop counts.
struct CompressArgs {
  RowBlocks blocks;
  Ref places;
  Ref count;
  int64_t size;  // of an element
  int64_t part;
};

}  // namespace hunch::kernels
