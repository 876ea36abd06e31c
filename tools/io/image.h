// Image files: PNG, JPEG and BMP in, PNG out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "hunch/resource_limits.h"

namespace hunch::io {

struct Image {
  static constexpr uint16_t white = 65535;

  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 0;           // 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA
  std::vector<uint16_t> samples;  // top row first, channels interleaved, from 0 to `white`
};

bool is_image(std::span<const std::byte> bytes);
/// Turned upright, if the file has an EXIF orientation.
Image decode_image(std::span<const std::byte> bytes, const Limits& limits = {});
/// With 8 bits a sample.
std::vector<std::byte> encode_png(const Image& image);

/// EXIF's orientation, from 1 to 8, of a JPEG or PNG file. A missing or damaged tag gives 1, which
/// is upright, as it does in viewers.
int exif_orientation(std::span<const std::byte> bytes);

/// The image as it is meant to be seen.
Image upright(Image stored, int orientation);

}  // namespace hunch::io
