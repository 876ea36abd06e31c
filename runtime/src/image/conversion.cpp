#include "image/conversion.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/failure.h"
#include "image/checks.h"
#include "image/image_shape.h"
#include "image/options.h"

namespace hunch {
namespace {

using kernels::ChannelMix;
using kernels::PixelRect;
using kernels::Surface;

/// As ImageMapping's matrix.
using Affine = std::array<double, 6>;

constexpr int alpha = 3;

std::byte* bytes_of(const void* data) { return static_cast<std::byte*>(const_cast<void*>(data)); }

Surface image_surface(const ImageView& image, bool bottom_up, bool with_chroma) {
  const FormatInfo& info = format_info(image.format);
  const auto pitch = static_cast<int64_t>(row_pitch(image));
  std::byte* data = bytes_of(image.data);
  Surface surface{static_cast<kernels::Element>(info.sample), bottom_up, image.width, image.height};
  surface.planes[surface.plane_count++] = {data, pitch, info.channels};
  if (with_chroma && image.format == PixelFormat::nv12) {
    surface.planes[surface.plane_count++] = {
        image.chroma ? bytes_of(image.chroma) : data + pitch * image.height,
        static_cast<int64_t>(chroma_pitch(image)), 2, 1, 1};
  } else if (with_chroma && image.format == PixelFormat::yuy2) {
    surface.planes[surface.plane_count++] = {data, pitch, 4, 1, 0};
  }
  return surface;
}

Surface tensor_surface(const TensorView& tensor, const ImageShape& shape, const PixelRect& part) {
  const auto element = static_cast<int64_t>(size_of(tensor.type));
  require_argument(
      tensor.data != nullptr && reinterpret_cast<uintptr_t>(tensor.data) % element == 0,
      "the tensor's data is {}", tensor.data ? "not aligned for its type" : "null");
  const int interleaved = shape.layout == Layout::nhwc ? static_cast<int>(shape.channels) : 1;
  const int64_t pitch = shape.width * interleaved * element;
  std::byte* corner = bytes_of(tensor.data) + part.y * pitch + part.x * interleaved * element;
  Surface surface{static_cast<kernels::Element>(tensor.type), false, part.width, part.height,
                  static_cast<int>(shape.channels) / interleaved};
  for (int p = 0; p < surface.plane_count; ++p) {
    surface.planes[p] = {corner + p * shape.height * pitch, pitch, interleaved};
  }
  return surface;
}

PixelRect whole(int64_t width, int64_t height) {
  return {0, 0, static_cast<int32_t>(width), static_cast<int32_t>(height)};
}

/// Where the crop lies in the tensor.
struct Placement {
  PixelRect window;
  Affine to_image;
};

Placement place(const Crop& crop, const ImageShape& shape, Fit fit) {
  PixelRect window = whole(shape.width, shape.height);
  if (fit == Fit::letterbox) {
    const double zoom =
        std::min(window.width / double{crop.width}, window.height / double{crop.height});
    const PixelRect inner = whole(std::max(std::llround(crop.width * zoom), 1LL),
                                  std::max(std::llround(crop.height * zoom), 1LL));
    window = {(window.width - inner.width) / 2, (window.height - inner.height) / 2, inner.width,
              inner.height};
  }
  const double across = double{crop.width} / window.width;
  const double down = double{crop.height} / window.height;
  const double cosine = std::cos(double{crop.angle});
  const double sine = std::sin(double{crop.angle});
  Affine m{across * cosine, -down * sine, 0, across * sine, down * cosine, 0};
  const double centre_x = window.x + window.width / 2.0;
  const double centre_y = window.y + window.height / 2.0;
  m[2] = crop.x + crop.width / 2.0 - m[0] * centre_x - m[1] * centre_y;
  m[5] = crop.y + crop.height / 2.0 - m[3] * centre_x - m[4] * centre_y;
  return {window, m};
}

Affine inverse(const Affine& m) {
  const double determinant = m[0] * m[4] - m[1] * m[3];
  Affine r{m[4] / determinant, -m[1] / determinant, 0, -m[3] / determinant, m[0] / determinant, 0};
  r[2] = -r[0] * m[2] - r[1] * m[5];
  r[5] = -r[3] * m[2] - r[4] * m[5];
  return r;
}

Point transform(const Affine& m, Point point) {
  return {static_cast<float>(m[0] * point.x + m[1] * point.y + m[2]),
          static_cast<float>(m[3] * point.x + m[4] * point.y + m[5])};
}

Affine matrix_of(const ImageMapping& mapping) {
  Affine matrix;
  std::ranges::copy(mapping.matrix, matrix.begin());
  return matrix;
}

ChannelMix constant(float value) { return {.bias = value, .divisor = 1}; }

ChannelMix one_channel(int channel, float weight, float bias = 0, float divisor = 1) {
  return {1, {channel}, {weight}, bias, divisor};
}

/// With the weights of BT.601. A grey picture's luma is its red, exactly.
ChannelMix luma(bool is_grey, float scale, float bias = 0, float divisor = 1) {
  if (is_grey) return one_channel(0, scale, bias, divisor);
  return {3, {0, 1, 2}, {0.299f * scale, 0.587f * scale, 0.114f * scale}, bias, divisor};
}

int rgba_index(Channel channel) {
  return static_cast<int>(channel) - static_cast<int>(Channel::red);
}

/// The place of an RGBA channel in a pixel, and the other way round.
int stored_index(PixelFormat format, int c) {
  return format == PixelFormat::bgra8 && c != alpha ? 2 - c : c;
}

float white_of(DataType type) { return is_floating_point(type) ? 1 : 255; }

/// The tensor's channels, and how each is normalised.
struct Channels {
  std::array<Channel, 4> swizzle{};
  int count = 0;
  float scale = 1;
  bool is_grey = true;  // none is red, green or blue
  kernels::ByteQuantization bytes{};
};

/// The scale and zero point of each channel, for bytes that run from 0 to 255.
kernels::ByteQuantization byte_quantization(DataType type, int rank, const ImageShape& shape,
                                            const Quantization& quantization) {
  const auto& [scales, zero_points, axis] = quantization;
  const int channel_axis = rank - (shape.layout == Layout::nhwc ? 1 : 3);
  if (scales.size() > 1 && (std::ssize(scales) != shape.channels ||
                            (axis != channel_axis && axis != channel_axis - rank))) {
    fail(ErrorCode::unsupported,
         "the tensor has {} scales, but an image needs one, or one for each channel",
         scales.size());
  }
  kernels::ByteQuantization bytes{};
  for (size_t c = 0; std::cmp_less(c, shape.channels); ++c) {
    bytes.step[c] = scales[std::min(c, scales.size() - 1)];
    if (!std::isnormal(bytes.step[c])) {
      fail(ErrorCode::invalid_argument, "the tensor is quantised with the scale {}", bytes.step[c]);
    }
    const int64_t zero = zero_points.empty() ? 0 : zero_points[std::min(c, zero_points.size() - 1)];
    bytes.zero[c] = static_cast<float>(zero) + (type == DataType::int8 ? 128.0f : 0.0f);
  }
  return bytes;
}

Channels resolve_channels(DataType type, int rank, const ImageShape& shape,
                          const TextureOptions& options, const Quantization& quantization) {
  const auto count = static_cast<int>(shape.channels);
  Channels channels{effective_swizzle(options, count), count, white_of(type)};
  if (quantizes(options, type, quantization)) {
    channels.scale = 1;
    channels.bytes = byte_quantization(type, rank, shape, quantization);
  }
  if (options.scale != 0) channels.scale = options.scale;
  for (int c = 0; c < count; ++c) channels.is_grey &= channels.swizzle[c] >= Channel::alpha;
  return channels;
}

/// What both directions begin with.
struct Setup {
  ImageShape shape;
  Channels channels;
  Placement placement;
};

Setup set_up(const ImageView& image, DataType type, const Shape& extents, Layout layout,
             const TextureOptions& options, const Quantization& quantization) {
  check_image(image);
  check_options(options);
  const ImageShape shape = require_image_shape(type, extents, layout);
  return {shape, resolve_channels(type, extents.rank(), shape, options, quantization),
          place(effective_crop(image, options), shape, options.fit)};
}

ImageMapping mapping_of(const ImageShape& shape, const Placement& placement) {
  ImageMapping mapping{static_cast<int>(shape.width), static_cast<int>(shape.height)};
  std::ranges::transform(placement.to_image, mapping.matrix.begin(),
                         [](double value) { return static_cast<float>(value); });
  return mapping;
}

/// Red, green or blue, from the Y in channel 0 and, unless `is_grey`, the chroma after it.
ChannelMix from_yuv(const ImageView& image, int c, bool is_grey) {
  using enum YuvEncoding;
  const bool full = image.yuv == bt601_full || image.yuv == bt709_full;
  const bool is_709 = image.yuv == bt709 || image.yuv == bt709_full;
  const float black = full ? 0 : 16;
  const float range = full ? 255 : 219;
  if (is_grey) return one_channel(0, 1, -black, range);
  const double red = is_709 ? 0.2126 : 0.299;
  const double blue = is_709 ? 0.0722 : 0.114;
  const double green = 1 - red - blue;
  const double gain = 2.0 * range / (full ? 255 : 224);
  const double u[] = {0, -gain * (1 - blue) * blue / green, gain * (1 - blue)};
  const double v[] = {gain * (1 - red), -gain * (1 - red) * red / green, 0};
  const bool planar = image.format == PixelFormat::nv12;
  return {3,
          {0, planar ? 1 : 3, planar ? 2 : 5},
          {1, static_cast<float>(u[c]), static_cast<float>(v[c])},
          static_cast<float>(-black - 128 * (u[c] + v[c])),
          range};
}

ChannelMix from_image(const ImageView& image, int c, bool is_grey) {
  const FormatInfo& info = format_info(image.format);
  if (c == alpha && info.channels < 4) return constant(1);
  if (info.is_yuv) return from_yuv(image, c, is_grey);
  return one_channel(is_grey ? 0 : stored_index(image.format, c), 1, 0, white_of(info.sample));
}

kernels::Transfer transfer(ColorSpace from, ColorSpace to) {
  if (from == to) return kernels::Transfer::none;
  return to == ColorSpace::linear ? kernels::Transfer::srgb_to_linear
                                  : kernels::Transfer::linear_to_srgb;
}

/// Completes a conversion that has its surfaces and its colours.
void finish(Conversion& conversion, const Affine& to_source) {
  kernels::TextureArgs& args = conversion.args;
  const Affine shift{1, 0, std::floor(to_source[2]), 0, 1, std::floor(to_source[5])};
  args.resamples = to_source != shift;
  std::ranges::copy(to_source, args.to_source);

  bool is_read[4] = {};
  for (const ChannelMix& mix : args.to_target) {
    for (int k = 0; k < mix.terms; ++k) is_read[mix.channel[k]] = true;
  }
  for (int c = 0; c < 4; ++c) {
    if (!is_read[c]) args.to_rgba[c] = {};
  }

  constexpr float wanted_tile_ns = 15'000;
  const float pixel_ns =
      (args.resamples ? 5.0f + 2 * static_cast<float>(args.source.plane_count) : 2) +
      (args.transfer == kernels::Transfer::none ? 0.0f : 5);
  args.strips_per_row = (args.target.width + kernels::texture_strip - 1) / kernels::texture_strip;
  const float strip_ns = 100 + pixel_ns * static_cast<float>(args.target.width) /
                                   static_cast<float>(args.strips_per_row);
  args.strips_per_tile = static_cast<int64_t>(wanted_tile_ns / strip_ns);
  const int64_t strips = args.strips_per_row * args.target.height;
  conversion.tiles = (strips + args.strips_per_tile - 1) / args.strips_per_tile;
  conversion.tile_ns = strip_ns * static_cast<float>(std::min(strips, args.strips_per_tile));
}

}  // namespace

Point ImageMapping::to_image(Point in_tensor) const {
  return transform(matrix_of(*this), in_tensor);
}

Point ImageMapping::to_tensor(Point in_image) const {
  return transform(inverse(matrix_of(*this)), in_image);
}

ImageMapping map_inward(const ImageView& image, DataType type, const Shape& shape, Layout layout,
                        const TextureOptions& options, const Quantization& quantization) {
  const Setup setup = set_up(image, type, shape, layout, options, quantization);
  return mapping_of(setup.shape, setup.placement);
}

Conversion convert_inward(const ImageView& image, const TensorView& tensor, Layout layout,
                          const TextureOptions& options, const Quantization& quantization) {
  const auto [shape, channels, placement] =
      set_up(image, tensor.type, tensor.shape, layout, options, quantization);
  const bool is_yuv = format_info(image.format).is_yuv;
  const bool is_grey = image.format == PixelFormat::r8 || (is_yuv && channels.is_grey);

  Conversion conversion;
  kernels::TextureArgs& args = conversion.args;
  args.source = image_surface(image, options.flip_y, !is_grey);
  args.target = tensor_surface(tensor, shape, whole(shape.width, shape.height));
  args.window = placement.window;
  args.clamps = is_yuv;
  args.transfer = transfer(effective_image_space(image, options), options.tensor_space);
  args.quantization = channels.bytes;
  args.fills = true;
  std::ranges::copy(options.fill, args.fill);
  const bool fill_is_grey = args.fill[0] == args.fill[1] && args.fill[1] == args.fill[2];
  for (int c = 0; c < 4; ++c) args.to_rgba[c] = from_image(image, c, is_grey && c != alpha);
  for (int c = 0; c < channels.count; ++c) {
    const float bias = -options.mean[c];
    args.to_target[c] =
        channels.swizzle[c] == Channel::luma
            ? luma(is_grey && fill_is_grey, channels.scale, bias, options.deviation[c])
            : one_channel(rgba_index(channels.swizzle[c]), channels.scale, bias,
                          options.deviation[c]);
  }
  finish(conversion, placement.to_image);
  conversion.mapping = mapping_of(shape, placement);
  return conversion;
}

Conversion convert_outward(const TensorView& tensor, Layout layout, const MutableImageView& image,
                           const TextureOptions& options, const Quantization& quantization) {
  check_target_image(image);
  const auto [shape, channels, placement] =
      set_up(image, tensor.type, tensor.shape, layout, options, quantization);

  Conversion conversion;
  kernels::TextureArgs& args = conversion.args;
  args.source = tensor_surface(tensor, shape, placement.window);
  args.target = image_surface(image, options.flip_y, false);
  args.window = whole(image.width, image.height);
  args.transfer = transfer(options.tensor_space, effective_image_space(image, options));
  for (int c = 0; c < 4; ++c) args.to_rgba[c] = constant(c == alpha ? 1 : 0);
  for (int c = 0; c < channels.count; ++c) {
    const float step = channels.bytes.step[c];
    const float weight = options.deviation[c] * (step != 0 ? step : 1);
    const ChannelMix mix =
        one_channel(c, weight, options.mean[c] - channels.bytes.zero[c] * weight, channels.scale);
    if (channels.swizzle[c] == Channel::luma) {
      std::fill_n(args.to_rgba, 3, mix);
    } else {
      args.to_rgba[rgba_index(channels.swizzle[c])] = mix;
    }
  }
  const FormatInfo& info = format_info(image.format);
  const float white = white_of(info.sample);
  for (int c = 0; c < info.channels; ++c) {
    args.to_target[c] = info.channels == 1 ? luma(channels.is_grey, white)
                                           : one_channel(stored_index(image.format, c), white);
  }
  Affine to_window = inverse(placement.to_image);
  to_window[2] -= placement.window.x;
  to_window[5] -= placement.window.y;
  finish(conversion, to_window);
  return conversion;
}

}  // namespace hunch
