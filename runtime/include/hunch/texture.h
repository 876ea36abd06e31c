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

#include "hunch/option.h"
#include "hunch/resource_limits.h"
#include "hunch/tensor_descriptor.h"
#include "hunch/xlib_names.h"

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

/// In `bt601` and `bt709`, Y runs from 16 to 235.
enum class YuvEncoding : uint8_t { bt601, bt709, bt601_full, bt709_full };

/// A view of pixels that it does not own, at most 65,536 to a side. In a float format, the data and
/// the pitch must be aligned for one sample.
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

/// One number for each channel, or a single one that stands for all. The channels that a list
/// leaves out have `Colour`, or `Alpha` for the fourth. If those two differ, a single number does
/// not set the alpha.
template <int Colour, int Alpha = Colour>
class ChannelValues : public std::array<float, 4> {
 public:
  constexpr ChannelValues() : array{} {}
  constexpr ChannelValues(float all)
      : array{all, all, all, Colour == Alpha ? all : Alpha}, count_(1) {}
  constexpr ChannelValues(float a, float b) : array{a, b, Colour, Alpha}, count_(2) {}
  constexpr ChannelValues(float a, float b, float c) : array{a, b, c, Alpha}, count_(3) {}
  constexpr ChannelValues(float a, float b, float c, float d) : array{a, b, c, d} {}
  constexpr ChannelValues(const std::array<float, 4>& values) : array(values) {}
  constexpr ChannelValues(NotGiven /*tag*/) : array{Colour, Colour, Colour, Alpha}, count_(0) {}

  /// Takes the first four. With none, the option is not given.
  static constexpr ChannelValues from(std::span<const float> values) {
    switch (values.size()) {
      case 0:
        return NotGiven();
      case 1:
        return values[0];
      case 2:
        return {values[0], values[1]};
      case 3:
        return {values[0], values[1], values[2]};
      default:
        return {values[0], values[1], values[2], values[3]};
    }
  }

  /// How many values were listed. It is 4 once an element beyond those has been changed.
  constexpr int count() const {
    const std::array<float, 4> listed = from(std::span(data(), static_cast<size_t>(count_)));
    return listed == *this ? count_ : 4;
  }
  /// Whether it was assigned, or an element was changed.
  constexpr bool given() const { return count() > 0; }

 private:
  int count_ = 4;
};

/// A rectangle of the image, in pixels. It may reach outside. With no size it is the whole image.
struct Crop {
  float x = 0;
  float y = 0;
  float width = 0;
  float height = 0;
  float angle = 0;       // radians, clockwise about its centre
  bool assigned = true;  // false only in options that were given no crop

  /// Whether it was assigned, or a member was changed.
  constexpr bool given() const { return assigned || *this != Crop(); }
  constexpr bool operator==(const Crop& other) const {
    return x == other.x && y == other.y && width == other.width && height == other.height &&
           angle == other.angle;
  }
};

/// How a tensor relates to an image. The same options convert in both directions.
///
/// The fields that a call gives override those of the port, and the others stay the port's. A
/// field is given once it is assigned, even with its default value. The exceptions are `layout`,
/// `width`, `height`, `channels`, `swizzle` and `scale`, whose zero values mean "not given".
struct TextureOptions {
  /// If unspecified, the descriptor decides, or else the axis whose extent can be a channel count.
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
  Option<bool> flip_y = NotGiven();
  /// Colours, but not alpha, are converted if these differ. Unless they are given, an image of
  /// floats is linear, and other images and the tensor are sRGB.
  Option<ColorSpace> image_space = NotGiven();
  Option<ColorSpace> tensor_space = NotGiven();
  /// tensor[c] = (colour * scale - mean[c]) / deviation[c], where white is 1. The defaults are 1, 0
  /// and 1. If one of the three is given, a quantised tensor holds this value, quantised. Otherwise
  /// an 8-bit tensor is raw.
  float scale = 0;
  ChannelValues<0> mean = NotGiven();
  ChannelValues<1> deviation = NotGiven();
  Crop crop{.assigned = false};
  Option<Fit> fit = NotGiven();
  /// A grey, RGB or RGBA, in the tensor's colour space: for the bars, and for what a crop takes
  /// from outside. The default is opaque black.
  ChannelValues<0, 1> fill = NotGiven();
  /// Ignores the tensor's quantisation. The formula then gives the bytes themselves, with a default
  /// scale of 255, and an int8 tensor holds them less 128.
  Option<bool> raw = NotGiven();

  /// Whether a scale, mean or deviation is given.
  bool normalizes() const { return scale != 0 || mean.given() || deviation.given(); }
  /// These options, with each field that `overrides` gives. Raw and real values have different
  /// units, so overrides of one kind replace the whole normalisation of the other.
  TextureOptions overridden_by(const TextureOptions& overrides) const;
  /// Equal options give the same fields, with the same values.
  bool operator==(const TextureOptions& other) const;
};

/// Maps positions in a tensor, such as a detector's boxes, back to the image.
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
// without the 1, and has 1 to 4 channels. Tensor and image must not overlap. model.h has the
// same functions for a port, whose options they use.

/// Writes a tensor of `type` and `shape` into `memory`, aligned for the type. Does not allocate.
Result<ImageMapping> image_to_tensor(const ImageView& image, DataType type, const Shape& shape,
                                     std::span<std::byte> memory,
                                     const TextureOptions& options = {},
                                     const Quantization& quantization = {});

struct ImageTensor {
  Tensor tensor;
  ImageMapping mapping;
};

/// Allocates a tensor that `descriptor` accepts, with its quantisation: float32 and NCHW unless it
/// says otherwise.
Result<ImageTensor> image_to_tensor(const ImageView& image, const TensorDescriptor& descriptor,
                                    const TextureOptions& options = {}, const Limits& limits = {});

/// Writes the pixels whose centres lie in the crop, and leaves the others. Colours that the tensor
/// lacks are 0, and alpha 1. 8-bit formats are clamped, with NaN as 0. Does not allocate.
Status tensor_to_image(const TensorView& tensor, const MutableImageView& image,
                       const TextureOptions& options = {}, const Quantization& quantization = {});

}  // namespace hunch
