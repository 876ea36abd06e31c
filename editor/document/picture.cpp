#include "editor/document/picture.h"

#include <algorithm>
#include <cmath>

#include "tools/io/elements.h"

namespace hunch::editor {
namespace {

/// As 0xRRGGBB. Lightness rises evenly, so that equal differences look equal.
constexpr uint32_t rising_stops[] = {0x15122e, 0x33408a, 0x23849a, 0x4fbf7a, 0xf4e65a};
constexpr uint32_t signed_stops[] = {0xb5e0ff, 0x3b7fd0, 0x20232c, 0xd0702e, 0xffe2a0};

Pixel opaque(uint32_t red, uint32_t green, uint32_t blue) {
  return red | green << 8U | blue << 16U | 0xff000000U;
}

Pixel between_stops(std::span<const uint32_t> stops, double share) {
  const double position = share * static_cast<double>(stops.size() - 1);
  const size_t first = std::min(static_cast<size_t>(position), stops.size() - 2);
  const auto part = [&](uint32_t shift) {
    return static_cast<uint32_t>(
        std::lround(std::lerp(stops[first] >> shift & 255U, stops[first + 1] >> shift & 255U,
                              position - static_cast<double>(first))));
  };
  return opaque(part(16), part(8), part(0));
}

/// The values of black and white. A network's image may overshoot them a little.
io::Interval image_range(const io::MeasuredTensor& tensor) {
  const io::Interval& range = tensor.statistics.range;
  if (tensor.tensor.data_type() == DataType::int8) return {-128, 127};
  for (const double white : {1.0, 255.0}) {
    if (range.low > -white / 2 && range.high < white * 1.5 && range.high > white / 8) {
      return {0, white};
    }
  }
  return range;
}

}  // namespace

Slicing Slicing::natural(const Shape& shape, Layout layout) {
  Slicing slicing{shape, shape};
  std::vector<int> long_axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    slicing.index[axis] = 0;
    if (shape[axis] > 1) long_axes.push_back(axis);
  }
  const int last = shape.rank() - 1;
  if (long_axes.size() >= 3 && long_axes.back() == last) {
    const bool looks_interleaved = shape[last] <= 4 && shape[last - 1] > 8 && shape[last - 2] > 8;
    if (layout == Layout::nhwc || (layout == Layout::unspecified && looks_interleaved)) {
      long_axes.pop_back();
    }
  }
  if (!long_axes.empty()) slicing.column_axis = long_axes.back();
  if (long_axes.size() > 1) slicing.row_axis = long_axes[long_axes.size() - 2];
  return slicing;
}

int Slicing::channel_axis() const {
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (axis != row_axis && axis != column_axis && shape[axis] > 1) return axis;
  }
  return none;
}

int64_t Slicing::stride(int axis) const {
  int64_t stride = axis == none ? 0 : 1;
  for (int inner = axis + 1; inner < shape.rank(); ++inner) stride *= shape[inner];
  return stride;
}

int64_t Slicing::first_element(std::initializer_list<int> free_axes) const {
  int64_t element = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    element = element * shape[axis] + (std::ranges::count(free_axes, axis) > 0 ? 0 : index[axis]);
  }
  return element;
}

void Slicing::go_to(int64_t element) { index = io::index_of(shape, element); }

ColorScale::ColorScale(const io::Statistics& statistics) {
  io::Interval range = statistics.range.empty() ? io::Interval{0, 1} : statistics.range;
  if (const double reach = 4 * statistics.deviation; std::isnormal(reach)) {
    range = {std::max(range.low, statistics.mean - reach),
             std::min(range.high, statistics.mean + reach)};
  }
  // A slight overshoot, as in an image, is not worth half of the colours.
  const bool is_signed = -range.low > range.high / 20 && range.high > -range.low / 20;
  if (is_signed) {
    range.high = std::max(range.high, -range.low);
    range.low = -range.high;
  }
  low_ = range.low;
  const double per_unit = steps / 2.0 / (range.high / 2 - range.low / 2);
  steps_per_unit_ = std::isfinite(per_unit) ? per_unit : 0;
  for (int i = 0; Pixel & color : colors_) {
    color = between_stops(is_signed ? signed_stops : rising_stops, i++ / (steps - 1.0));
  }
}

Pixel ColorScale::operator()(double value) const {
  if (!std::isfinite(value)) return std::isnan(value) ? nan_color : infinity_color;
  const double step = std::clamp((value - low_) * steps_per_unit_, 0.0, steps - 1.0);
  return colors_[static_cast<size_t>(static_cast<int>(step))];
}

bool Picture::can_show(const Slicing& slicing, PictureKind kind) {
  const int64_t channels = slicing.extent(slicing.channel_axis());
  return channels >= (kind == PictureKind::rgb ? 3 : kind == PictureKind::channels ? 2 : 1);
}

Picture::Picture(const io::MeasuredTensor& tensor, const Slicing& slicing, PictureKind kind,
                 double aspect)
    : tensor_(tensor),
      kind_(kind),
      across_{slicing.extent(slicing.column_axis), slicing.stride(slicing.column_axis)},
      down_{slicing.extent(slicing.row_axis), slicing.stride(slicing.row_axis)} {
  const int axis = slicing.channel_axis();
  channel_stride_ = slicing.stride(axis);
  first_ = slicing.first_element({slicing.row_axis, slicing.column_axis,
                                  kind == PictureKind::heat_map ? Slicing::none : axis});
  if (kind == PictureKind::rgb) {
    first_ += std::min(slicing.index[axis], slicing.extent(axis) - 3) * channel_stride_;
  } else if (kind == PictureKind::channels) {
    channels_ = slicing.extent(axis);
    const int64_t gap = across_.gap = down_.gap = 1 + std::min(across_.extent, down_.extent) / 32;
    const double tile_aspect =
        static_cast<double>(across_.extent + gap) / static_cast<double>(down_.extent + gap);
    const double wanted = std::sqrt(static_cast<double>(channels_) * aspect / tile_aspect);
    const auto columns = std::clamp<int64_t>(std::llround(wanted + 0.3), 1, channels_);
    down_.tiles = (channels_ + columns - 1) / columns;
    across_.tiles = down_.channels_per_tile = (channels_ + down_.tiles - 1) / down_.tiles;
    across_.channels_per_tile = 1;
  }
}

Picture::Spot Picture::Direction::at(int64_t position, int64_t channel_stride) const {
  const int64_t inside = position % (extent + gap);
  if (position < 0 || position >= size() || inside >= extent) return {};
  const int64_t channel = position / (extent + gap) * channels_per_tile;
  return {inside * stride + channel * channel_stride, channel};
}

std::optional<int64_t> Picture::element_at(int64_t x, int64_t y) const {
  const Spot column = across_.at(x, channel_stride_);
  const Spot row = down_.at(y, channel_stride_);
  if (column.offset < 0 || row.offset < 0 || column.channel + row.channel >= channels_) {
    return std::nullopt;
  }
  return first_ + row.offset + column.offset;
}

std::optional<std::pair<int64_t, int64_t>> Picture::place_of(int64_t element) const {
  const auto index = [&](int64_t stride, int64_t extent) {
    return stride > 0 ? element / stride % extent : 0;
  };
  const int64_t channel = index(channel_stride_, channels_);
  const int64_t x = channel % across_.tiles * (across_.extent + across_.gap) +
                    index(across_.stride, across_.extent);
  const int64_t y =
      channel / across_.tiles * (down_.extent + down_.gap) + index(down_.stride, down_.extent);
  const int64_t beyond = element - element_at(x, y).value_or(-1);
  const bool is_color =
      kind_ == PictureKind::rgb && (beyond == channel_stride_ || beyond == 2 * channel_stride_);
  return beyond == 0 || is_color ? std::optional(std::pair(x, y)) : std::nullopt;
}

void Picture::paint(Sampling x, Sampling y, size_t width, std::span<Pixel> pixels) const {
  const auto sample = [&](const Direction& direction, Sampling along, size_t i) {
    const double position = std::floor(along.start + (static_cast<double>(i) + 0.5) * along.step);
    return direction.at(static_cast<int64_t>(position), channel_stride_);
  };
  std::vector<Spot> spots(width);
  for (size_t i = 0; i < width; ++i) spots[i] = sample(across_, x, i);
  const ColorScale scale(tensor_.statistics);
  const io::Interval levels = image_range(tensor_);

  io::with_type(tensor_.tensor.data_type(), [&]<class T>(T) {
    const T* data = static_cast<const T*>(tensor_.tensor.view().data) + first_;
    const auto color_of = [&](const T* element) {
      if (kind_ != PictureKind::rgb) return scale(io::to_double(*element));
      std::array<uint32_t, 3> parts{};
      for (int64_t c = 0; uint32_t & part : parts) {
        const double value = io::to_double(element[c++ * channel_stride_]);
        if (!std::isfinite(value)) return scale(value);
        part = static_cast<uint32_t>(levels.share(value) * 255.999);
      }
      return opaque(parts[0], parts[1], parts[2]);
    };
    Spot above;
    for (size_t line = 0; line < pixels.size() / width; ++line) {
      Pixel* out = &pixels[line * width];
      const Spot row = sample(down_, y, line);
      if (line > 0 && row == above) {
        std::copy_n(out - width, width, out);
        continue;
      }
      above = row;
      for (const Spot& column : spots) {
        const bool inside =
            row.offset >= 0 && column.offset >= 0 && row.channel + column.channel < channels_;
        *out++ = inside ? color_of(data + row.offset + column.offset) : 0;
      }
    }
  });
}

}  // namespace hunch::editor
