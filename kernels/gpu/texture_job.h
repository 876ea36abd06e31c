// The argument of texture.cl: TextureArgs with offsets for pointers, and with positions in fixed
// point, since a float cannot resolve them across a large image and a device may lack doubles.
#pragma once

#include "kernels/cpu/texture_args.h"

namespace hunch::kernels {

struct DeviceSurface {
  struct Channel {
    int32_t offset;  // in bytes, from the buffer's start to this channel of the first texel
    int32_t pitch;
    int32_t x_shift;
    int32_t y_shift;
  };

  int32_t width;
  int32_t height;
  int32_t bottom_up;
  int32_t channel_count;
  int32_t texel_bytes[max_surface_channels];
  Channel channels[max_surface_channels];
};

struct TextureJob {
  /// From a pixel of the target to the position of its centre in the source.
  int64_t to_source[6];
  int32_t fraction_bits;
  int32_t resamples;
  int32_t clamps;
  int32_t transfer;
  int32_t fills;
  PixelRect window;
  int32_t unused;
  float fill[4];
  ByteQuantization quantization;
  DeviceSurface source;
  DeviceSurface target;
  ChannelMix to_rgba[4];
  ChannelMix to_target[4];
};

static_assert(sizeof(TextureJob) == 696, "the device's has no padding");

}  // namespace hunch::kernels
