#include "tools/io/image_tensor.h"

#include <algorithm>

#include "internal.h"
#include "tools/io/elements.h"

namespace hunch::io {
namespace {

constexpr int byte_step = Image::white / 255;

bool goes_through_float32(DataType type) {
  return type == DataType::float64 || type == DataType::bfloat16;
}

/// `channels` must be 1, 3 or 4.
PixelFormat byte_format(int64_t channels) {
  return channels == 1 ? PixelFormat::r8 : channels == 3 ? PixelFormat::rgb8 : PixelFormat::rgba8;
}

std::vector<float> float_pixels(const Image& image) {
  const bool has_alpha = image.channels % 2 == 0;
  std::vector<float> pixels;
  pixels.reserve(static_cast<size_t>(image.width * image.height * 4));
  for (auto pixel = image.samples.begin(); pixel != image.samples.end(); pixel += image.channels) {
    const auto add = [&](float sample) { pixels.push_back(sample / Image::white); };
    for (int c = 0; c < 3; ++c) add(pixel[image.channels >= 3 ? c : 0]);
    add(has_alpha ? pixel[image.channels - 1] : Image::white);
  }
  return pixels;
}

/// Whether the channel count is left to the image.
bool takes_own_channels(const TensorDescriptor& input, const TextureOptions& options) {
  if (options.channels != 0 || options.swizzle[0] != Channel::none) return false;
  const auto& shape = input.shape();
  if (shape.size() < 3) return true;
  return shape[shape.size() - (expected_layout(input, options) == Layout::nhwc ? 1 : 3)]
      .is_dynamic();
}

}  // namespace

ImageTensor image_to_tensor(const Image& image, const TensorDescriptor& input,
                            TextureOptions options, const Limits& limits) {
  std::vector<uint8_t> bytes;
  std::vector<float> floats;
  ImageView view{nullptr, static_cast<int>(image.width), static_cast<int>(image.height)};
  const auto is_byte = [](uint16_t sample) { return sample % byte_step == 0; };
  if (image.channels != 2 && std::ranges::all_of(image.samples, is_byte)) {
    bytes.reserve(image.samples.size());
    for (const uint16_t sample : image.samples) bytes.push_back(sample / byte_step);
    view.data = bytes.data();
    view.format = byte_format(image.channels);
  } else {
    floats = float_pixels(image);
    view.data = floats.data();
    view.format = PixelFormat::rgba32f;
  }
  // A file's colours are sRGB however many bits they have.
  if (!options.image_space.given()) options.image_space = ColorSpace::srgb;
  if (image.channels < 3 && takes_own_channels(input, options)) options.channels = 1;

  if (!goes_through_float32(input.data_type())) {
    return unwrap(hunch::image_to_tensor(view, input, options, limits));
  }
  const ImageTensor plain = unwrap(hunch::image_to_tensor(
      view, TensorDescriptor(input).set_data_type(DataType::float32), options, limits));
  return {convert(plain.tensor, input.data_type()), plain.mapping};
}

std::optional<Image> tensor_to_image(const TensorView& tensor, Layout layout,
                                     TextureOptions options, const Quantization& quantization) {
  if (!is_floating_point(tensor.type) && size_of(tensor.type) != 1) return std::nullopt;
  if (options.layout != Layout::unspecified) layout = options.layout;
  const std::optional<ImageShape> shape = find_image_shape(tensor.shape, layout);
  if (!shape || shape->width == 1 || shape->height == 1 || shape->channels == 2 ||
      tensor.type == DataType::boolean) {
    return std::nullopt;
  }
  const Tensor plain = goes_through_float32(tensor.type)
                           ? same_values(tensor, {}, DataType::float32, {})
                           : unwrap(Tensor::borrow(tensor));
  const auto has = [&](Channel channel) {
    return std::ranges::count(options.swizzle, channel) > 0;
  };
  const int64_t channels = options.swizzle[0] == Channel::none ? shape->channels
                           : has(Channel::alpha)               ? 4
                           : has(Channel::red) || has(Channel::green) || has(Channel::blue) ? 3
                                                                                            : 1;
  // The image is the tensor's own size, so there is no larger one to place it in.
  options.crop = Crop();
  options.fit = Fit::stretch;
  options.layout = shape->layout;
  std::vector<uint8_t> bytes(static_cast<size_t>(shape->width * shape->height * channels));
  const MutableImageView view{bytes.data(), static_cast<int>(shape->width),
                              static_cast<int>(shape->height), byte_format(channels)};
  unwrap(hunch::tensor_to_image(plain, view, options, quantization));
  Image image{shape->width, shape->height, channels, {bytes.begin(), bytes.end()}};
  for (uint16_t& sample : image.samples) sample *= byte_step;
  return image;
}

}  // namespace hunch::io
