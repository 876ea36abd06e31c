// Which elements of a tensor are on show, and the picture that they make.
#pragma once

#include "hunch/tensor_descriptor.h"
#include "tools/io/statistics.h"

namespace hunch::editor {

/// Two axes to lay out, and an index along each of the others.
struct Slicing {
  static constexpr int none = -1;

  /// The last two axes that are longer than 1, or the sides of an image.
  static Slicing natural(const Shape& shape, Layout layout);

  /// The innermost other axis that is longer than 1.
  int channel_axis() const;
  /// These take `none` too.
  int64_t extent(int axis) const { return axis == none ? 1 : shape[axis]; }
  int64_t stride(int axis) const;
  /// The element at `index`, but at the start of the given axes.
  int64_t first_element(std::initializer_list<int> free_axes) const;
  /// Sets `index` to that of an element.
  void go_to(int64_t element);

  bool operator==(const Slicing& other) const = default;

  Shape shape;
  Shape index;
  int row_axis = none;
  int column_axis = none;
};

/// Red is the lowest byte, and alpha the highest.
using Pixel = uint32_t;

/// From dark to bright or, for values of both signs, from blue through dark to orange.
class ColorScale {
 public:
  static constexpr Pixel nan_color = 0xffff30ff;
  static constexpr Pixel infinity_color = 0xffffffff;

  /// It ends four deviations from the mean, or a few outliers would leave all else dark.
  explicit ColorScale(const io::Statistics& statistics);
  Pixel operator()(double value) const;

 private:
  static constexpr int steps = 256;
  double low_ = 0;
  double steps_per_unit_ = 0;
  std::array<Pixel, steps> colors_{};
};

enum class PictureKind { heat_map, rgb, channels };

/// Where samples are taken along one side of a picture, in the picture's pixels.
struct Sampling {
  double start = 0;
  double step = 1;

  bool operator==(const Sampling& other) const = default;
};

/// A picture has a pixel for each element. It borrows the tensor, which must have elements.
class Picture {
 public:
  /// A grid of channels comes as near to `aspect`, width over height, as it can. An RGB picture
  /// takes three channels from the slicing's index on.
  Picture(const io::MeasuredTensor& tensor, const Slicing& slicing, PictureKind kind,
          double aspect);

  static bool can_show(const Slicing& slicing, PictureKind kind);

  int64_t width() const { return across_.size(); }
  int64_t height() const { return down_.size(); }
  /// Nothing outside the picture or between channels. For RGB it is the red one, and the others
  /// follow at `channel_stride`.
  std::optional<int64_t> element_at(int64_t x, int64_t y) const;
  /// The x and y of an element, if it is in the picture.
  std::optional<std::pair<int64_t, int64_t>> place_of(int64_t element) const;
  int64_t channel_stride() const { return channel_stride_; }

  /// Fills rows of `width` pixels with samples, from the corner at the two starts.
  void paint(Sampling x, Sampling y, size_t width, std::span<Pixel> pixels) const;

 private:
  struct Spot {
    int64_t offset = -1;  // negative: no element
    int64_t channel = 0;
    bool operator==(const Spot& other) const = default;
  };
  /// One direction: `tiles` stretches of `extent` elements, with a gap between them.
  struct Direction {
    int64_t size() const { return tiles * (extent + gap) - gap; }
    Spot at(int64_t position, int64_t channel_stride) const;

    int64_t extent = 1;
    int64_t stride = 0;
    int64_t tiles = 1;
    int64_t gap = 0;
    int64_t channels_per_tile = 0;
  };

  const io::MeasuredTensor& tensor_;
  PictureKind kind_;
  Direction across_;
  Direction down_;
  int64_t first_ = 0;
  int64_t channels_ = 1;
  int64_t channel_stride_ = 0;
};

}  // namespace hunch::editor
