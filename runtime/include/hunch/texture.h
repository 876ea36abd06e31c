// Images to tensors and back.
//
//   hunch::ImageView frame{pixels, 1280, 720, hunch::PixelFormat::bgra8};
//   auto mapping = worker.set_input("image", frame, {.fit = hunch::Fit::letterbox});
//   ...
//   hunch::Point corner = mapping->to_image({box[0], box[1]});
//
// On a worker the conversion is part of the run, and so keeps to its budget. The first image for an
// input or output allocates, so give one before `prepare`. The functions here convert at once, on
// the calling thread; any number of threads may call them.
#pragma once

#include "hunch/resource_limits.h"
#include "hunch/tensor_descriptor.h"

namespace hunch {

enum class PixelFormat : uint8_t {
  r8,  // grey
  rgb8,
  rgba8,
  bgra8,
  rgba16f,
  rgba32f,
  nv12,  // a plane of Y, and one of U and V pairs at half the width and height; only read
  yuy2,  // Y, U, Y, V for each two pixels; only read
};

/// In the first two, Y runs from 16 to 235.
enum class YuvEncoding : uint8_t { bt601, bt709, bt601_full, bt709_full };

/// Someone else's pixels, at most 65,536 to a side. Those of a float format, and their pitch, are
/// aligned for one sample.
struct ImageView {
  const void* data = nullptr;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgba8;
  size_t pitch = 0;  // bytes from one row to the next; 0: no gap
  /// NV12's second plane. Null: `height` rows after `data`. A pitch of 0 is the first plane's,
  /// rounded up to an even number.
  const void* chroma = nullptr;
  size_t chroma_pitch = 0;
  YuvEncoding yuv = YuvEncoding::bt601;
};

struct MutableImageView {
  void* data = nullptr;
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgba8;
  size_t pitch = 0;

  operator ImageView() const { return {data, width, height, format, pitch}; }
};

/// What one channel of a tensor holds.
enum class Channel : uint8_t { none, red, green, blue, alpha, luma };

enum class ColorSpace : uint8_t { srgb, linear };

enum class Fit : uint8_t {
  stretch,
  letterbox,  // keep the aspect ratio to the nearest pixel, and centre between two bars
};

/// In pixels from the top left corner, so the first pixel's centre is (0.5, 0.5).
struct Point {
  float x = 0;
  float y = 0;
};

/// A rectangle of the image, in pixels. It may reach outside. With no size it is the whole image.
struct Crop {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
  float angle = 0;  // radians, clockwise about its centre

  bool operator==(const Crop& other) const = default;
};

/// How a tensor relates to an image. The same options take it back to where it came from.
struct TextureOptions {
  /// Unspecified: the descriptor's, or else the axis whose extent can count channels.
  Layout layout = Layout::unspecified;
  /// For the dynamic dimensions of a tensor that is being made. 0: the crop's size, and as many
  /// channels as `swizzle` names, or else 1 for `r8` and 3 for other formats.
  int width = 0;
  int height = 0;
  int channels = 0;
  /// One for each of the tensor's channels, or all `none`, which for 1 to 4 channels means luma,
  /// luma and alpha, RGB and RGBA.
  std::array<Channel, 4> swizzle{};
  /// The image's bottom row comes first in memory. Crops and mappings still count from the top.
  bool flip_y = false;
  /// Colours, but not alpha, are converted if these differ.
  ColorSpace image_space = ColorSpace::srgb;
  ColorSpace tensor_space = ColorSpace::srgb;
  /// tensor[c] = (colour * scale - mean[c]) / deviation[c], where white is 1. A scale of 0 means 1
  /// for floats and 255 for 8-bit integers. An int8 tensor holds the result less 128.
  float scale = 0;
  std::array<float, 4> mean{};
  std::array<float, 4> deviation{1, 1, 1, 1};
  Crop crop{};
  Fit fit = Fit::stretch;
  /// RGBA, in the tensor's colour space: for the bars, and for what a crop takes from outside.
  std::array<float, 4> fill{0, 0, 0, 1};

  bool operator==(const TextureOptions& other) const = default;
};

/// Takes what a network found back to the image.
struct ImageMapping {
  /// The tensor's size; multiply coordinates that run from 0 to 1 by it.
  int width = 0;
  int height = 0;
  /// image x = m[0] x + m[1] y + m[2], and image y = m[3] x + m[4] y + m[5].
  std::array<float, 6> matrix{1, 0, 0, 0, 1, 0};

  Point to_image(Point in_tensor) const;
  Point to_tensor(Point in_image) const;
};

// An image's tensor is float32, float16, uint8 or int8, shaped [1, C, H, W] or [1, H, W, C] with or
// without the 1, and has 1 to 4 channels. Tensor and image must not overlap.

/// Writes a tensor of `type` and `shape` into `memory`, aligned for the type. Does not allocate.
Result<ImageMapping> image_to_tensor(const ImageView& image, DataType type, const Shape& shape,
                                     std::span<std::byte> memory,
                                     const TextureOptions& options = {});

struct ImageTensor {
  Tensor tensor;
  ImageMapping mapping;
};

/// Allocates a tensor that `descriptor` accepts: float32 and NCHW unless it says otherwise.
Result<ImageTensor> image_to_tensor(const ImageView& image, const TensorDescriptor& descriptor,
                                    const TextureOptions& options = {}, const Limits& limits = {});

/// Writes the pixels whose centres lie in the crop, and leaves the others. Colours that the tensor
/// lacks are 0, and alpha 1. 8-bit formats are clamped, with NaN as 0. Does not allocate.
Status tensor_to_image(const TensorView& tensor, const MutableImageView& image,
                       const TextureOptions& options = {});

}  // namespace hunch
