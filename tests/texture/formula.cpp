#include "formula.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Colour = std::array<double, 4>;
using enum PixelFormat;

DataType sample_type(PixelFormat format) {
  return format == rgba32f   ? DataType::float32
         : format == rgba16f ? DataType::float16
                             : DataType::uint8;
}

int samples_per_pixel(PixelFormat format) {
  return format == r8 || format == nv12 ? 1 : format == yuy2 ? 2 : format == rgb8 ? 3 : 4;
}

int stored_row(const Picture& picture, int y, const TextureOptions& options) {
  return options.flip_y ? picture.height - 1 - y : y;
}

int row_length(const Picture& picture) {
  return static_cast<int>(picture.pitch / size_of(sample_type(picture.format)));
}

/// RGBA from 0 to 1, or Y, U and V from 0 to 255.
Colour stored(const Picture& picture, const std::vector<double>& samples, int x, int y) {
  const int length = row_length(picture);
  const double* row = samples.data() + y * length;
  const double* p = row + x * samples_per_pixel(picture.format);
  switch (picture.format) {
    case r8:
      return {p[0] / 255, p[0] / 255, p[0] / 255, 1};
    case rgb8:
      return {p[0] / 255, p[1] / 255, p[2] / 255, 1};
    case rgba8:
      return {p[0] / 255, p[1] / 255, p[2] / 255, p[3] / 255};
    case bgra8:
      return {p[2] / 255, p[1] / 255, p[0] / 255, p[3] / 255};
    case yuy2:
      return {p[0], row[x / 2 * 4 + 1], row[x / 2 * 4 + 3], 1};
    case nv12: {
      const int at = picture.height * length + y / 2 * (length + length % 2) + x / 2 * 2;
      return {p[0], samples[at], samples[at + 1], 1};
    }
    default:
      return {p[0], p[1], p[2], p[3]};
  }
}

Colour from_yuv(const Colour& yuv, YuvEncoding encoding, bool grey) {
  const bool full = encoding >= YuvEncoding::bt601_full;
  const bool hd = encoding == YuvEncoding::bt709 || encoding == YuvEncoding::bt709_full;
  const double y = full ? yuv[0] / 255 : (yuv[0] - 16) / 219;
  const double u = grey ? 0 : (yuv[1] - 128) / (full ? 255 : 224);
  const double v = grey ? 0 : (yuv[2] - 128) / (full ? 255 : 224);
  Colour rgb = hd ? Colour{y + 1.5748 * v, y - 0.187324 * u - 0.468124 * v, y + 1.8556 * u, 1}
                  : Colour{y + 1.402 * v, y - 0.344136 * u - 0.714136 * v, y + 1.772 * u, 1};
  for (double& value : rgb) value = std::clamp(value, 0.0, 1.0);
  return rgb;
}

Colour converted(Colour colour, ColorSpace from, ColorSpace to) {
  for (int c = 0; c < 3 && from != to; ++c) {
    double& v = colour[c];
    if (to == ColorSpace::linear) {
      v = v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4);
    } else {
      v = v <= 0.0031308 ? v * 12.92 : 1.055 * std::pow(v, 1 / 2.4) - 0.055;
    }
  }
  return colour;
}

double luma_of(const Colour& c) { return 0.299 * c[0] + 0.587 * c[1] + 0.114 * c[2]; }

/// Nothing outside the `width` by `height` pixels that `at` gives.
template <class At>
std::optional<Colour> bilinear(double x, double y, int width, int height, const At& at) {
  if (x < 0 || x >= width || y < 0 || y >= height) return std::nullopt;
  x = std::clamp(x - 0.5, 0.0, width - 1.0);
  y = std::clamp(y - 0.5, 0.0, height - 1.0);
  const auto left = static_cast<int>(x);
  const auto top = static_cast<int>(y);
  Colour sum{};
  for (const int j : {top, top + 1}) {
    for (const int i : {left, left + 1}) {
      const double weight = (1 - std::abs(x - i)) * (1 - std::abs(y - j));
      const Colour tap = at(std::min(i, width - 1), std::min(j, height - 1));
      for (int c = 0; c < 4; ++c) sum[c] += weight * tap[c];
    }
  }
  return sum;
}

struct Geometry {
  Geometry(const Picture& picture, const TextureOptions& options)
      : crop_width(options.crop.width > 0 ? options.crop.width : picture.width),
        crop_height(options.crop.width > 0 ? options.crop.height : picture.height),
        centre_x(options.crop.x + crop_width / 2),
        centre_y(options.crop.y + crop_height / 2),
        cosine(std::cos(double{options.crop.angle})),
        sine(std::sin(double{options.crop.angle})),
        width(options.width),
        height(options.height) {
    if (options.fit == Fit::letterbox && crop_width / crop_height > 1.0 * width / height) {
      height = std::max(1, static_cast<int>(std::round(width * crop_height / crop_width)));
    } else if (options.fit == Fit::letterbox) {
      width = std::max(1, static_cast<int>(std::round(height * crop_width / crop_height)));
    }
    left = (options.width - width) / 2;
    top = (options.height - height) / 2;
  }

  double crop_width, crop_height, centre_x, centre_y, cosine, sine;
  int width, height, left, top;  // of the part of the tensor between the bars
};

Channel channel_at(const TextureOptions& options, int c) {
  if (options.swizzle[0] != Channel::none) return options.swizzle[c];
  if (options.channels <= 2) return c == 0 ? Channel::luma : Channel::alpha;
  return static_cast<Channel>(c + 1);
}

size_t tensor_index(const TextureOptions& options, int x, int y, int c) {
  return options.layout == Layout::nchw ? (c * options.height + y) * options.width + x
                                        : (y * options.width + x) * options.channels + c;
}

double scale_of(DataType type, const TextureOptions& options) {
  return options.scale != 0 ? options.scale : is_floating_point(type) ? 1 : 255;
}

}  // namespace

ColorSpace space_of(const Picture& picture, const TextureOptions& options) {
  if (options.image_space.given()) return options.image_space;
  return picture.format == rgba16f || picture.format == rgba32f ? ColorSpace::linear
                                                                : ColorSpace::srgb;
}

Picture::Picture(PixelFormat format, int width, int height, int gap)
    : format(format), width(width), height(height) {
  const int row = (format == yuy2 ? width + width % 2 : width) * samples_per_pixel(format);
  const int length = row + gap;
  const int count = format == nv12 ? height * length + (height - 1) / 2 * (length + length % 2) +
                                         width + width % 2
                                   : (height - 1) * length + row;
  const DataType type = sample_type(format);
  pitch = static_cast<size_t>(length) * size_of(type);
  std::vector<double> values(static_cast<size_t>(count));
  auto state = static_cast<uint32_t>(count);
  for (double& value : values) {
    state = state * 1664525 + 1013904223;
    value = type == DataType::uint8 ? state >> 24 : (state >> 24) / 200.0 - 0.1;
  }
  const Tensor noise = tensor(type, {count}, values);
  bytes.resize(noise.bytes().size());
  std::memcpy(bytes.data(), noise.bytes().data(), bytes.size());
}

std::vector<double> Picture::samples() const {
  const DataType type = sample_type(format);
  return numbers({type, {static_cast<int64_t>(bytes.size() / size_of(type))}, bytes.data()});
}

std::vector<double> expected_tensor(const Picture& picture, DataType type,
                                    const TextureOptions& options) {
  const std::vector<double> samples = picture.samples();
  const auto at = [&](int x, int y) {
    return stored(picture, samples, x, stored_row(picture, y, options));
  };
  bool grey = true;
  for (int c = 0; c < options.channels; ++c) grey &= channel_at(options, c) >= Channel::alpha;
  const Geometry g(picture, options);
  std::vector<double> result(
      static_cast<size_t>(options.width * options.height * options.channels));
  for (int y = 0; y < options.height; ++y) {
    for (int x = 0; x < options.width; ++x) {
      const double u = (x + 0.5 - g.left - g.width / 2.0) * g.crop_width / g.width;
      const double v = (y + 0.5 - g.top - g.height / 2.0) * g.crop_height / g.height;
      std::optional<Colour> found =
          bilinear(g.centre_x + u * g.cosine - v * g.sine, g.centre_y + u * g.sine + v * g.cosine,
                   picture.width, picture.height, at);
      Colour colour{options.fill[0], options.fill[1], options.fill[2], options.fill[3]};
      if (found && std::abs(u) < g.crop_width / 2 && std::abs(v) < g.crop_height / 2) {
        if (picture.format >= nv12) found = from_yuv(*found, picture.yuv, grey);
        colour = converted(*found, space_of(picture, options), options.tensor_space);
      }
      for (int c = 0; c < options.channels; ++c) {
        const Channel channel = channel_at(options, c);
        double value =
            channel == Channel::luma ? luma_of(colour) : colour[static_cast<int>(channel) - 1];
        value = (value * scale_of(type, options) - options.mean[c]) / options.deviation[c];
        if (!is_floating_point(type)) value = std::clamp(value, 0.0, 255.0);
        result[tensor_index(options, x, y, c)] = type == DataType::int8 ? value - 128 : value;
      }
    }
  }
  return result;
}

std::vector<double> expected_samples(const TensorView& tensor, const Picture& before,
                                     const TextureOptions& options) {
  const std::vector<double> values = numbers(tensor);
  const Geometry g(before, options);
  const auto at = [&](int x, int y) {
    Colour colour{0, 0, 0, 1};
    for (int c = 0; c < options.channels; ++c) {
      double value = values[tensor_index(options, g.left + x, g.top + y, c)];
      if (tensor.type == DataType::int8) value += 128;
      value = (value * options.deviation[c] + options.mean[c]) / scale_of(tensor.type, options);
      const Channel channel = channel_at(options, c);
      if (channel == Channel::luma) {
        colour[0] = colour[1] = colour[2] = value;
      } else {
        colour[static_cast<int>(channel) - 1] = value;
      }
    }
    return colour;
  };
  std::vector<double> result = before.samples();
  const int size = samples_per_pixel(before.format);
  for (int y = 0; y < before.height; ++y) {
    for (int x = 0; x < before.width; ++x) {
      const double dx = x + 0.5 - g.centre_x;
      const double dy = y + 0.5 - g.centre_y;
      const std::optional<Colour> found =
          bilinear((dx * g.cosine + dy * g.sine) * g.width / g.crop_width + g.width / 2.0,
                   (dy * g.cosine - dx * g.sine) * g.height / g.crop_height + g.height / 2.0,
                   g.width, g.height, at);
      if (!found) continue;
      Colour colour = converted(*found, options.tensor_space, space_of(before, options));
      if (before.format == r8) colour[0] = luma_of(colour);
      if (before.format == bgra8) std::swap(colour[0], colour[2]);
      for (int c = 0; c < size; ++c) {
        result[stored_row(before, y, options) * row_length(before) + x * size + c] =
            before.format <= bgra8 ? std::clamp(colour[c], 0.0, 1.0) * 255 : colour[c];
      }
    }
  }
  return result;
}

}  // namespace hunch::test
