// What images in memory and on a device share.
#pragma once

#include "bindings/c/call.h"
#include "hunch/texture.h"

namespace hunch::capi {

inline PixelFormat to_pixel_format(int32_t format) {
  return to_enum(format, PixelFormat::yuy2, "pixel format");
}

inline YuvEncoding to_yuv(int32_t yuv) {
  return to_enum(yuv, YuvEncoding::bt709_full, "YUV encoding");
}

/// Gives the fields that the caller gave, and no others.
TextureOptions to_texture_options(const hunch_texture_options* given);
/// The same for a port, whose options complete a crop or a fill that is given in part.
TextureOptions to_texture_options(const hunch_texture_options* given, hunch_handle owner,
                                  hunch_binding id);

/// `mapping` may be null.
void give_mapping(const ImageMapping& found, hunch_mapping* mapping);

}  // namespace hunch::capi
