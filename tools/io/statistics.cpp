#include "tools/io/statistics.h"

#include <algorithm>
#include <cmath>

#include "tools/io/elements.h"

namespace hunch::io {
namespace {

constexpr int64_t histogram_bins = 48;
using ElementBlock = std::array<double, MeasuredTensor::block>;

/// `out[i]` becomes element `first + i * stride`.
void read_elements(const TensorView& tensor, int64_t first, int64_t stride, std::span<double> out) {
  with_type(tensor.type, [&]<class T>(T) {
    int64_t index = first;
    for (double& value : out) {
      value = to_double(static_cast<const T*>(tensor.data)[index]);
      index += stride;
    }
  });
}

/// Calls `body(first, values)` for each block of elements.
template <class Body>
void for_blocks(const TensorView& tensor, Body body) {
  ElementBlock buffer;
  const int64_t count = tensor.shape.count();
  for (int64_t first = 0; first < count; first += MeasuredTensor::block) {
    const auto size = static_cast<size_t>(std::min(MeasuredTensor::block, count - first));
    read_elements(tensor, first, 1, {buffer.data(), size});
    body(first, std::span<const double>(buffer.data(), size));
  }
}

/// Calls `body(index, a, b, a - b)` for each element. Two NaNs, or equal infinities, differ by 0.
template <class Body>
void for_pairs(const TensorView& a, const TensorView& b, Body body) {
  ElementBlock right;
  for_blocks(a, [&](int64_t index, std::span<const double> left) {
    read_elements(b, index, 1, {right.data(), left.size()});
    for (size_t i = 0; i < left.size(); ++i) {
      const bool same = left[i] == right[i] || (std::isnan(left[i]) && std::isnan(right[i]));
      body(index++, left[i], right[i], same ? 0 : left[i] - right[i]);
    }
  });
}

Interval finite_range(std::span<const double> values) {
  Interval range;
  for (const double value : values) {
    if (std::isfinite(value)) range.add({value, value});
  }
  return range;
}

}  // namespace

Shape index_of(const Shape& shape, int64_t element) {
  Shape index = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    index[axis] = element % shape[axis];
    element /= shape[axis];
  }
  return index;
}

double Interval::share(double value) const {
  const double half_width = high / 2 - low / 2;
  return half_width > 0 ? std::clamp((value / 2 - low / 2) / half_width, 0.0, 1.0) : 0.5;
}

Statistics measure(const TensorView& tensor) {
  Statistics found;
  // Sums about the first finite value keep their digits when the mean is far from zero.
  double origin = 0;
  double sum = 0;
  double squares = 0;
  for_blocks(tensor, [&](int64_t index, std::span<const double> values) {
    for (const double value : values) {
      if (std::isnan(value)) {
        if (found.nans++ == 0) found.first_nan = index;
      } else if (std::isinf(value)) {
        if (found.infinities++ == 0) found.first_infinity = index;
      } else {
        if (found.lowest < 0) origin = value;
        if (value < found.range.low) found.lowest = index;
        if (value > found.range.high) found.highest = index;
        found.range.add({value, value});
        found.zeros += value == 0;
        sum += value - origin;
        squares += (value - origin) * (value - origin);
      }
      ++index;
    }
  });
  if (found.range.empty()) return found;
  const auto finite = static_cast<double>(tensor.shape.count() - found.nans - found.infinities);
  found.mean = origin + sum / finite;
  found.deviation = std::sqrt(std::max(squares / finite - std::pow(sum / finite, 2), 0.0));
  return found;
}

double percentile(std::span<double> values, size_t percent) {
  const auto nth =
      values.begin() + static_cast<ptrdiff_t>((values.size() * percent + 99) / 100 - 1);
  std::ranges::nth_element(values, nth);
  return *nth;
}

Discrepancy measure_discrepancy(const TensorView& a, const TensorView& b) {
  Discrepancy found;
  double squares = 0;
  for_pairs(a, b, [&](int64_t index, double left, double right, double gap) {
    if (std::isfinite(left)) found.magnitude_a = std::max(found.magnitude_a, std::abs(left));
    if (std::isfinite(right)) found.magnitude_b = std::max(found.magnitude_b, std::abs(right));
    found.differing += gap != 0;
    if (!std::isfinite(gap)) {
      if (found.unbounded++ == 0) found.worst_element = index;
      return;
    }
    if (std::abs(gap) > found.largest && found.unbounded == 0) found.worst_element = index;
    found.largest = std::max(found.largest, std::abs(gap));
    squares += gap * gap;
  });
  if (squares > 0)
    found.root_mean_square = std::sqrt(squares / static_cast<double>(a.shape.count()));
  return found;
}

Tensor subtract(const TensorView& a, const TensorView& b) {
  if (a.shape != b.shape) {
    fail(ErrorCode::invalid_argument, "the shapes differ: {} and {}", to_string(a.shape),
         to_string(b.shape));
  }
  Tensor result = unwrap(Tensor::zeros(DataType::float32, a.shape));
  float* out = result.as_mutable<float>().data();
  for_pairs(a, b, [&](int64_t i, double, double, double gap) { out[i] = static_cast<float>(gap); });
  return result;
}

MeasuredTensor::MeasuredTensor(Tensor value)
    : tensor(std::move(value)), statistics(measure(tensor)), histogram(histogram_bins) {
  for_blocks(tensor, [&](int64_t, std::span<const double> values) {
    blocks.push_back(finite_range(values));
    for (const double element : values) {
      if (!std::isfinite(element)) continue;
      const auto bin = static_cast<int64_t>(statistics.range.share(element) * histogram_bins);
      ++histogram[static_cast<size_t>(std::min(bin, histogram_bins - 1))];
    }
  });
}

Interval MeasuredTensor::range_of(int64_t first, int64_t stride, int64_t count) const {
  if (stride == 1 && count > block) {
    const int64_t first_block = (first + block - 1) / block;
    const int64_t end_block = (first + count) / block;
    Interval range = range_of(first, 1, first_block * block - first);
    range.add(range_of(end_block * block, 1, first + count - end_block * block));
    for (int64_t i = first_block; i < end_block; ++i) range.add(blocks[static_cast<size_t>(i)]);
    return range;
  }
  ElementBlock buffer;
  const int64_t step = std::max<int64_t>((count + block - 1) / block, 1);
  const std::span<double> values(buffer.data(), static_cast<size_t>((count + step - 1) / step));
  read_elements(tensor, first, stride * step, values);
  return finite_range(values);
}

}  // namespace hunch::io
