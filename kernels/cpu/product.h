// The matrix product at the heart of MatMul, Conv and the recurrent cells.
#pragma once

#include "kernels/cpu/fold.h"
#include "kernels/cpu/map.h"
#include "kernels/cpu/product_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// An EpilogueArgs with its addresses, each at the first row and column of a block.
struct Finish {
  const float* bias = nullptr;
  const float* slope = nullptr;
  const float* residual = nullptr;
  bool clamps = false;
  float low = 0;
  float high = 0;

  /// The part after the bias, on `count` channels from `channel`; `offset` is the residual's.
  HWY_INLINE Vec operator()(Vec sum, int64_t offset, int64_t channel, int64_t count) const {
    if (residual) sum = hn::Add(sum, load_first(residual + offset + channel, count));
    if (slope) sum = scale_negatives(sum, load(slope + channel));
    return clamps ? at_most(at_least(sum, splat(low)), splat(high)) : sum;
  }
};

HWY_INLINE Finish resolve(const Env& env, const EpilogueArgs& args, int64_t packed_channel,
                          int64_t residual_offset) {
  const auto at = [&](const Ref& ref, int64_t offset) {
    return ref.slot < 0 ? nullptr : address(env, ref) + offset;
  };
  return {at(args.bias, packed_channel),
          at(args.slope, packed_channel),
          at(args.residual, residual_offset),
          args.clamps,
          args.low,
          args.high};
}

/// Element (row, k) of the left side is data[row * row_stride + k], or with tables,
/// data[row_offsets[row] + depth_offsets[k]]. Each result is its bias plus its products in order of
/// k, in whichever register tile it falls, so it never depends on the rows around it.
struct Product {
  const float* data = nullptr;
  int64_t row_stride = 0;
  const int64_t* row_offsets = nullptr;
  const int64_t* depth_offsets = nullptr;
  const float* weights = nullptr;  // panels
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  float* output = nullptr;
  int64_t output_stride = 0;
  int64_t residual_stride = 0;
  Finish finish;
  /// For weights that come from beyond L2: those this many floats on are fetched meanwhile.
  int64_t next_weights = 0;
  /// If not 0, the weights are not panels, but rows this far apart. Those of a deep product are
  /// whole vectors.
  int64_t weights_stride = 0;
  /// If not 0, the depth of a panel, of which the product takes only a part.
  int64_t panel_depth = 0;
};

/// Of a part of a product past `max_running_depth`: long enough to hide setting its sums aside.
inline constexpr int64_t part_depth = 2048;

/// Takes a deep product in blocks, whose first column is a multiple of two vectors. For each part
/// of a block it calls `sum(part, row, column, k)`, which must point `part` at its data and weights
/// and compute it. Totals are multiplied by `scales`, if there are any, before the epilogue.
template <class SumPart>
HWY_NOINLINE void multiply_in_parts(const Product& p, const float* scales, const SumPart& sum) {
  constexpr int64_t most_vectors = 96;
  const int64_t width = (p.rows < 4 ? 8 : 2) * lanes;
  const int64_t height = most_vectors * lanes / width;
  for (int64_t column = 0; column < p.columns; column += width) {
    for (int64_t row = 0; row < p.rows; row += height) {
      alignas(sizeof(Vec)) float sums[most_vectors * lanes];
      Total<Sum> totals[most_vectors];
      const int64_t columns = least(width, p.columns - column);
      Product part = {.row_stride = p.row_stride,
                      .rows = least(height, p.rows - row),
                      .columns = round_up(columns),
                      .output = sums,
                      .output_stride = round_up(columns),
                      .weights_stride = p.weights_stride,
                      .panel_depth = p.depth};
      const int64_t vectors = part.columns / lanes;
      for (int64_t k = 0; k < p.depth; k += part_depth) {
        part.depth = least(part_depth, p.depth - k);
        sum(part, row, column, k);
        for (int64_t i = 0; i < part.rows * vectors; ++i) totals[i].add(load(sums + i * lanes));
      }
      const Total<Sum>* total = totals;
      for (int64_t i = row; i < row + part.rows; ++i) {
        for (int64_t j = column; j < column + columns; j += lanes, ++total) {
          const Vec value = hn::MulAdd(total->value(), scales ? load(scales + j) : splat(1),
                                       p.finish.bias ? load(p.finish.bias + j) : zero());
          store_first(p.finish(value, i * p.residual_stride, j, p.columns - j),
                      p.output + i * p.output_stride + j, p.columns - j);
        }
      }
    }
  }
}

void multiply(const Product& product);

/// With `weights` from `column` on. From `min_rows_to_widen` rows on, it needs a panel of floats in
/// the scratch.
void multiply_narrow(const Product& product, const Env& env, const NarrowWeights& weights,
                     int64_t column, int64_t depth_stride = 1);

/// For so few columns that most of a vector would be wasted on them, the vector goes along k, and
/// its lanes are added at the end. The weights are [columns][runs][run rounded up to a vector], and
/// `depth_offsets`, if there are several runs, says where each begins. The padding of a run is not
/// read.
void multiply_as_dots(const Product& product, int64_t run);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
