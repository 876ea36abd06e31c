#include "cli/io/image_tensor.h"

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "cli/io/elements.h"

namespace hunch::io {
namespace {

/// Which axes of a tensor are an image's. The columns follow the rows.
struct Axes {
  int channel = 0;
  int row = 0;

  int64_t index(const Shape& shape, int64_t y, int64_t x, int64_t c) const {
    const int64_t pixel = y * shape[row + 1] + x;
    return channel < row ? c * shape[row] * shape[row + 1] + pixel : pixel * shape[channel] + c;
  }
};

/// A negative extent is a dynamic one.
std::optional<Axes> image_axes(DataType type, const Shape& shape, Layout layout) {
  if (!is_floating_point(type) && type != DataType::uint8) return std::nullopt;
  const int rank = shape.rank();
  if (rank != 3 && (rank != 4 || shape[0] > 1)) return std::nullopt;
  if (std::ranges::count(shape, 0) > 0) return std::nullopt;
  const Axes first{rank - 3, rank - 2};
  const Axes last{rank - 1, rank - 3};
  const auto likelihood = [&](const Axes& axes) {
    const int64_t channels = shape[axes.channel];
    if (channels < 0) return rank == 4 ? 1 : 0;
    if (channels > 4) return 0;
    return channels == 3 ? 3 : 2;
  };
  const bool is_last =
      layout == Layout::unspecified ? likelihood(last) > likelihood(first) : layout == Layout::nhwc;
  const Axes axes = is_last ? last : first;
  return likelihood(axes) > 0 ? std::optional(axes) : std::nullopt;
}

double full_scale(DataType type) { return type == DataType::uint8 ? 255 : 1; }

/// Channel `c` of the pixel, from 0 to 1, as if the image had `channels` of them.
double sample(const Image& image, int64_t y, int64_t x, int64_t c, int64_t channels) {
  const uint16_t* pixel = image.samples.data() + (y * image.width + x) * image.channels;
  double value = pixel[0];
  if (channels % 2 == 0 && c == channels - 1) {
    value = image.channels % 2 == 0 ? pixel[image.channels - 1] : Image::white;
  } else if (image.channels >= 3) {
    // Luma, with the weights of BT.601.
    value = channels >= 3 ? pixel[c] : (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2]) / 1000.0;
  }
  return value / Image::white;
}

/// The two source pixels around the centre of a target pixel, along one axis.
struct Taps {
  int64_t low;
  int64_t high;
  double weight;  // of `high`
};

Taps taps(int64_t index, int64_t target, int64_t source) {
  const double scale = static_cast<double>(source) / static_cast<double>(target);
  const double centre = std::max((static_cast<double>(index) + 0.5) * scale - 0.5, 0.0);
  const auto low = static_cast<int64_t>(centre);
  return {low, std::min(low + 1, source - 1), centre - static_cast<double>(low)};
}

Shape declared_extents(const TensorDescriptor& input) {
  if (!input.has_shape()) return {-1, -1, -1, -1};
  std::vector<int64_t> extents(input.shape().size());
  std::ranges::transform(input.shape(), extents.begin(), &Dimension::extent);
  return {extents};
}

}  // namespace

Tensor image_to_tensor(const Image& image, const TensorDescriptor& input) {
  const DataType type =
      input.data_type() == DataType::undefined ? DataType::float32 : input.data_type();
  Shape shape = declared_extents(input);
  const std::optional<Axes> axes = image_axes(type, shape, input.layout());
  if (!axes) {
    fail(ErrorCode::invalid_argument,
         "an image cannot become {}: it needs floats or uint8, shaped [1, C, H, W] or "
         "[1, H, W, C] with 1 to 4 channels",
         to_string(input));
  }
  const auto settle = [&](int axis, int64_t extent) {
    if (shape[axis] < 0) shape[axis] = extent;
    return shape[axis];
  };
  const int64_t channels = settle(axes->channel, image.channels >= 3 ? 3 : 1);
  const int64_t height = settle(axes->row, image.height);
  const int64_t width = settle(axes->row + 1, image.width);
  settle(0, 1);

  Tensor tensor = unwrap(Tensor::zeros(type, shape));
  for (int64_t y = 0; y < height; ++y) {
    const Taps rows = taps(y, height, image.height);
    for (int64_t x = 0; x < width; ++x) {
      const Taps columns = taps(x, width, image.width);
      for (int64_t c = 0; c < channels; ++c) {
        const auto along = [&](int64_t row) {
          return std::lerp(sample(image, row, columns.low, c, channels),
                           sample(image, row, columns.high, c, channels), columns.weight);
        };
        const double value =
            std::lerp(along(rows.low), along(rows.high), rows.weight) * full_scale(type);
        set_element(tensor, axes->index(shape, y, x, c),
                    type == DataType::uint8 ? std::round(value) : value);
      }
    }
  }
  return tensor;
}

std::optional<Image> tensor_to_image(const TensorView& tensor, Layout layout) {
  const Shape& shape = tensor.shape;
  const std::optional<Axes> axes = image_axes(tensor.type, shape, layout);
  if (!axes) return std::nullopt;
  Image image{shape[axes->row + 1], shape[axes->row], shape[axes->channel], {}};
  if (image.width == 1 || image.height == 1 || image.channels == 2) return std::nullopt;

  image.samples.reserve(static_cast<size_t>(shape.count()));
  for (int64_t y = 0; y < image.height; ++y) {
    for (int64_t x = 0; x < image.width; ++x) {
      for (int64_t c = 0; c < image.channels; ++c) {
        const double value =
            get_element(tensor, axes->index(shape, y, x, c)) / full_scale(tensor.type);
        const double clamped = value > 0 ? std::min(value, 1.0) : 0.0;  // NaN is black
        image.samples.push_back(static_cast<uint16_t>(std::lround(clamped * Image::white)));
      }
    }
  }
  return image;
}

}  // namespace hunch::io
