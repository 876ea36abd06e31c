// What images in memory and on a device share.
#pragma once

#include "capi/call.h"
#include "hunch/texture.h"

namespace hunch::capi {

inline PixelFormat to_pixel_format(int32_t format) {
  return to_enum(format, PixelFormat::yuy2, "pixel format");
}

inline YuvEncoding to_yuv(int32_t yuv) {
  return to_enum(yuv, YuvEncoding::bt709_full, "YUV encoding");
}

TextureOptions to_texture_options(const hunch_texture_options* given);
/// With none given, those that the model carries for the port.
TextureOptions to_texture_options(const hunch_texture_options* given, hunch_handle owner,
                                  hunch_binding id);

/// `mapping` may be null.
void give_mapping(const ImageMapping& found, hunch_mapping* mapping);

}  // namespace hunch::capi
