// Convolution and pooling with the vector along the pixels, which fills its lanes however few the
// channels are.
#pragma once

#include "kernels/cpu/channelwise.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// A run of pixels in some output channels of one group.
struct Line {
  const float* patch;
  const int64_t* taps;
  int64_t depth;
  int64_t most_running_terms;
  const float* weights;
  int64_t weights_stride;
  /// A pool's `residual` holds the factors that make its sums averages.
  Finish finish;
  int64_t residual_stride;  // between channels
  float* output;
  int64_t output_stride;
  int64_t length;
  bool has_room;  // for whole tiles; otherwise the last overlaps the one before
};

/// Computes a line in each of `channels`.
void compute_lines(ChannelOp op, const Line& line, int64_t channels);

/// Copies `channels` of `height` by `width` pixels, in the order in which the image has them.
void copy_pixels(float* to, const ImageStrides& target, const float* from,
                 const ImageStrides& source, int64_t channels, int64_t height, int64_t width);

/// Copies what lies under `block` in `channels` of `image`, with its padding.
void fill_planar_patch(const PlanarArgs& args, const float* image, int64_t channels,
                       const PixelBlock& block, float* patch);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
