// What docs/textures.md says, one pixel at a time and in double precision.
#pragma once

#include <vector>

#include "hunch/texture.h"

namespace hunch::test {

/// Noise, in a block that ends with the last pixel so that a sanitizer sees any overrun.
struct Picture {
  /// `gap` is in samples, after each row.
  Picture(PixelFormat format, int width, int height, int gap = 0);

  ImageView view() const { return {bytes.data(), width, height, format, pitch, nullptr, 0, yuv}; }
  MutableImageView target() { return {bytes.data(), width, height, format, pitch}; }
  /// All that is stored, gaps included.
  std::vector<double> samples() const;

  PixelFormat format;
  int width;
  int height;
  size_t pitch;
  YuvEncoding yuv = YuvEncoding::bt601;
  std::vector<uint8_t> bytes;
};

ColorSpace space_of(const Picture& picture, const TextureOptions& options);

/// Neither is rounded, but both are clamped to the range of an 8-bit type. `options` must state the
/// layout, the size and the channel count.
std::vector<double> expected_tensor(const Picture& picture, DataType type,
                                    const TextureOptions& options);
std::vector<double> expected_samples(const TensorView& tensor, const Picture& before,
                                     const TextureOptions& options);

}  // namespace hunch::test
