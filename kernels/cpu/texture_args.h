// The arguments of the texture kernel. It serves both directions, since an image and a tensor are
// both a Surface: sample the source, mix its channels into RGBA, convert the colours, mix those
// into the target's channels, and store them.
#pragma once

#include "kernels/kernel.h"

namespace hunch::kernels {

/// Pixels that pass through all stages together. Their buffers, on the stack, stay in the L1 cache.
inline constexpr int64_t texture_strip = 128;
/// YUY2 is read as two overlapping planes, of two channels and of four.
inline constexpr int max_surface_channels = 6;

/// Rows of adjacent texels, each of 1 to 4 interleaved channels.
struct SurfacePlane {
  std::byte* data;
  int64_t pitch;  // bytes
  int channels;
  int x_shift;  // pixel (x, y) has texel (x >> x_shift, y >> y_shift)
  int y_shift;
};

/// Its channels are numbered through all planes.
struct Surface {
  Element element;  // f32, f16, u8, or i8, which stands for 128 more than it holds
  bool bottom_up;
  int32_t width;
  int32_t height;
  int plane_count;
  SurfacePlane planes[4];
};

/// (bias + the weighted sum of some channels) / divisor. Channels that are not among the terms
/// cannot spread a NaN, and dividing gives the very floats that training pipelines do.
struct ChannelMix {
  int terms;
  int channel[3];
  float weight[3];
  float bias;
  float divisor;
};

/// For each channel of an 8-bit target: byte = round(value / step) + zero. A step of 0 stores the
/// value itself.
struct ByteQuantization {
  float step[4];
  float zero[4];
};

enum class Transfer : uint8_t { none, srgb_to_linear, linear_to_srgb };

struct PixelRect {
  int32_t x;
  int32_t y;
  int32_t width;
  int32_t height;
};

/// A unit is a strip of one row of the target.
struct TextureArgs {
  Surface source;
  Surface target;
  /// The part of the target that shows the source.
  PixelRect window;
  /// From a position in the target to one in the source, as two rows of three.
  double to_source[6];
  /// False if `to_source` only moves by whole pixels.
  bool resamples;
  bool clamps;  // RGB, to [0, 1]
  Transfer transfer;
  /// Whether pixels that show no source get `fill`, or stay as they are.
  bool fills;
  float fill[4];
  ChannelMix to_rgba[4];  // all zero for one that `to_target` does not read
  ChannelMix to_target[4];
  ByteQuantization quantization;
  int64_t strips_per_row;
  int64_t strips_per_tile;
};

}  // namespace hunch::kernels
