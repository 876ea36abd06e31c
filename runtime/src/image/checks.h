// What images and texture options must satisfy. The checks throw.
#pragma once

#include "hunch/texture.h"

namespace hunch {

inline constexpr int max_image_side = 65536;

struct FormatInfo {
  const char* name;
  DataType sample;
  int channels;  // interleaved in the first plane
  bool is_yuv = false;
};

/// Throws for a number that names no format.
const FormatInfo& format_info(PixelFormat format);
/// These two resolve a pitch of 0.
size_t row_pitch(const ImageView& image);
size_t chroma_pitch(const ImageView& image);

/// How far the image reaches from its `data`. Checks it first.
size_t bytes_at_data(const ImageView& image);

void check_image(const ImageView& image);
/// Also that the format can be written.
void check_target_image(const MutableImageView& image);
void check_options(const TextureOptions& options);

/// How many channels the swizzle names.
int swizzle_size(const TextureOptions& options);
/// What each channel of the tensor holds. Throws unless the swizzle, mean and deviation suit that
/// many.
std::array<Channel, 4> effective_swizzle(const TextureOptions& options, int channels);
ColorSpace effective_image_space(const ImageView& image, const TextureOptions& options);
/// With the image's size if it has none.
Crop effective_crop(const ImageView& image, const TextureOptions& options);

}  // namespace hunch
