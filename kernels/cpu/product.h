// The matrix product at the heart of MatMul, Conv and the recurrent cells.
#pragma once

#include "kernels/cpu/simd.h"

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
  /// If not 0, the weights are not panels, but rows of whole vectors this far apart.
  int64_t weights_stride = 0;
};

void multiply(const Product& product);

/// With the weights and scales of a NarrowMatMulArgs, from `column` on, and fewer rows than
/// `min_rows_to_widen`.
void multiply_narrow(const Product& product, const void* weights, const float* scales,
                     int64_t column);

/// For so few columns that most of a vector would be wasted on them, the vector goes along k, and
/// its lanes are added at the end. The weights are [columns][runs][run rounded up to a vector], and
/// `depth_offsets`, if there are several runs, says where each begins.
void multiply_as_dots(const Product& product, int64_t run);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
