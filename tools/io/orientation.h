// Cameras store pixels as the sensor lay, and say in an EXIF tag how to turn them.
#pragma once

#include "tools/io/image.h"

namespace hunch::io {

/// EXIF's orientation, from 1 to 8, of a JPEG or PNG file. A missing or damaged tag gives 1, which
/// is upright, as it does in viewers.
int exif_orientation(std::span<const std::byte> bytes);

/// The image as it is meant to be seen.
Image upright(Image stored, int orientation);

}  // namespace hunch::io
