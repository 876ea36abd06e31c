#include "image/checks.h"

#include <algorithm>
#include <cmath>

#include "base/failure.h"

namespace hunch {
namespace {

/// In the order of PixelFormat.
constexpr FormatInfo formats[] = {
    {"r8", DataType::uint8, 1},         {"rgb8", DataType::uint8, 3},
    {"rgba8", DataType::uint8, 4},      {"bgra8", DataType::uint8, 4},
    {"rgba16f", DataType::float16, 4},  {"rgba32f", DataType::float32, 4},
    {"nv12", DataType::uint8, 1, true}, {"yuy2", DataType::uint8, 2, true}};

/// No offset into an image can overflow with rows this far apart.
constexpr size_t max_pitch = PTRDIFF_MAX / (2 * max_image_side);
/// Crops within these limits keep every position and step in the range of a float.
constexpr float largest_crop = 16 * max_image_side;
constexpr float smallest_crop = 1.0f / 1024;

size_t even(size_t count) { return count + count % 2; }

size_t row_bytes(const ImageView& image) {
  const FormatInfo& info = format_info(image.format);
  const auto width = static_cast<size_t>(image.width);
  return (image.format == PixelFormat::yuy2 ? even(width) : width) *
         static_cast<size_t>(info.channels) * size_of(info.sample);
}

void check_pitch(const char* name, size_t pitch, size_t least) {
  require_argument(pitch >= least && pitch <= max_pitch,
                   "the image's {} should be {} to {} bytes, but is {}", name, least, max_pitch,
                   pitch);
}

template <class Enum>
void check_enum(const char* name, Enum value, Enum last) {
  if (value > last) {
    fail(ErrorCode::invalid_argument, "{} is not a {}", static_cast<int>(value), name);
  }
}

void check_finite(const char* name, std::span<const float> values) {
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    fail(ErrorCode::invalid_argument, "the {} should be finite, but is {}", name, join(values));
  }
}

void check_crop(const Crop& crop) {
  check_finite("crop", std::array{crop.x, crop.y, crop.width, crop.height, crop.angle});
  const bool whole = crop.width == 0 && crop.height == 0;
  if ((!whole && std::min(crop.width, crop.height) < smallest_crop) ||
      std::max({std::abs(crop.x), std::abs(crop.y), crop.width, crop.height}) > largest_crop) {
    fail(ErrorCode::invalid_argument,
         "a crop needs sides of at least 1/1024 pixel and no number past {}, but this is {}x{} at "
         "({}, {})",
         largest_crop, crop.width, crop.height, crop.x, crop.y);
  }
}

/// A list may leave out an alpha, and may be too long if the rest is neutral or repeats the first
/// value. Four values always fit, since that is how every list is stored.
template <int Neutral>
void check_list(const char* name, const ChannelValues<Neutral>& values,
                std::span<const Channel> held) {
  const auto count = static_cast<size_t>(values.count());
  if (count < 2 || count == values.size()) return;
  bool fits = true;
  for (size_t c = count; c < held.size(); ++c) fits &= held[c] == Channel::alpha;
  for (size_t c = held.size(); c < count; ++c)
    fits &= values[c] == Neutral || values[c] == values[0];
  if (fits) return;
  fail(ErrorCode::invalid_argument,
       "the {} has {} values, but the tensor has {} channel{}: give one value, or one for each",
       name, count, held.size(), held.size() == 1 ? "" : "s");
}

}  // namespace

const FormatInfo& format_info(PixelFormat format) {
  check_enum("pixel format", format, PixelFormat::yuy2);
  return formats[static_cast<size_t>(format)];
}

size_t row_pitch(const ImageView& image) {
  return image.pitch != 0 ? image.pitch : row_bytes(image);
}

size_t chroma_pitch(const ImageView& image) {
  return image.chroma_pitch != 0 ? image.chroma_pitch : even(row_pitch(image));
}

size_t bytes_at_data(const ImageView& image) {
  check_image(image);
  const auto rows = static_cast<size_t>(image.height);
  if (image.format != PixelFormat::nv12 || image.chroma != nullptr) {
    return (rows - 1) * row_pitch(image) + row_bytes(image);
  }
  return rows * row_pitch(image) + (even(rows) / 2 - 1) * chroma_pitch(image) +
         even(row_bytes(image));
}

void check_image(const ImageView& image) {
  const FormatInfo& info = format_info(image.format);
  check_enum("YUV encoding", image.yuv, YuvEncoding::bt709_full);
  require_argument(std::min(image.width, image.height) >= 1 &&
                       std::max(image.width, image.height) <= max_image_side,
                   "an image has sides of 1 to {} pixels, but this is {}x{}", max_image_side,
                   image.width, image.height);
  if (image.data == nullptr) fail(ErrorCode::invalid_argument, "the image's data is null");
  check_pitch("pitch", row_pitch(image), row_bytes(image));
  if (image.format == PixelFormat::nv12) {
    check_pitch("chroma pitch", chroma_pitch(image), even(row_bytes(image)));
  }
  if ((reinterpret_cast<uintptr_t>(image.data) | image.pitch) % size_of(info.sample) != 0) {
    fail(ErrorCode::invalid_argument, "the data and pitch of an {} image must be multiples of {}",
         info.name, size_of(info.sample));
  }
}

void check_target_image(const MutableImageView& image) {
  check_image(image);
  if (const FormatInfo& info = format_info(image.format); info.is_yuv) {
    fail(ErrorCode::unsupported, "an {} image can be read, but not written", info.name);
  }
}

void check_options(const TextureOptions& options) {
  check_enum("layout", options.layout, Layout::nhwc);
  check_enum("colour space", options.image_space.value, ColorSpace::linear);
  check_enum("colour space", options.tensor_space.value, ColorSpace::linear);
  check_enum("fit", options.fit.value, Fit::letterbox);
  for (const Channel channel : options.swizzle) check_enum("channel", channel, Channel::luma);
  require_argument(std::ranges::count(options.swizzle, Channel::none) == 4 - swizzle_size(options),
                   "the swizzle names a channel after one that is none");
  if (std::min({options.width, options.height, options.channels}) < 0) {
    fail(ErrorCode::invalid_argument, "the options ask for {}x{} pixels of {} channels",
         options.width, options.height, options.channels);
  }
  check_finite("scale", std::array{options.scale});
  check_finite("mean", options.mean);
  check_finite("deviation", options.deviation);
  check_finite("fill", options.fill);
  require_argument(options.fill.count() != 2,
                   "the fill has 2 values, but should be a grey, RGB or RGBA");
  check_crop(options.crop);
}

int swizzle_size(const TextureOptions& options) {
  return static_cast<int>(std::ranges::find(options.swizzle, Channel::none) -
                          options.swizzle.begin());
}

std::array<Channel, 4> effective_swizzle(const TextureOptions& options, int channels) {
  using enum Channel;
  std::array<Channel, 4> swizzle = options.swizzle;
  if (const int named = swizzle_size(options); named == 0) {
    swizzle =
        channels <= 2 ? std::array{luma, alpha, none, none} : std::array{red, green, blue, alpha};
  } else if (named != channels) {
    fail(ErrorCode::invalid_argument, "the swizzle names {} channels, but the tensor has {}", named,
         channels);
  }
  const auto held = std::span(swizzle).first(static_cast<size_t>(channels));
  check_list("mean", options.mean, held);
  check_list("deviation", options.deviation, held);
  for (int c = 0; c < channels; ++c) {
    require_argument(options.deviation[c] != 0, "the deviation of channel {} is 0", c);
  }
  return swizzle;
}

ColorSpace effective_image_space(const ImageView& image, const TextureOptions& options) {
  if (options.image_space.given()) return options.image_space;
  return is_floating_point(format_info(image.format).sample) ? ColorSpace::linear
                                                             : ColorSpace::srgb;
}

Crop effective_crop(const ImageView& image, const TextureOptions& options) {
  Crop crop = options.crop;
  if (crop.width == 0) {
    crop.width = static_cast<float>(image.width);
    crop.height = static_cast<float>(image.height);
  }
  return crop;
}

}  // namespace hunch
