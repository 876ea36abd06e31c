// What a tensor's elements come to.
#pragma once

#include <limits>
#include <vector>

#include "hunch/tensor.h"

namespace hunch::editor {

/// `out[i]` becomes element `first + i * stride`.
void read_elements(const TensorView& tensor, int64_t first, int64_t stride, std::span<double> out);
/// The position along each axis of an element, counted in memory's order.
Shape index_of(const Shape& shape, int64_t element);

/// Of finite values. It is empty while `low > high`.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  bool empty() const { return low > high; }
  void add(const Range& other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }
  /// Where `value` lies, from 0 to 1. Never overflows.
  double share(double value) const;
  double at(double share) const { return low * (1 - share) + high * share; }
};

struct Statistics {
  // Over the finite elements:
  Range range;
  double mean = 0;
  double deviation = 0;

  int64_t nans = 0;
  int64_t infinities = 0;
  int64_t zeros = 0;
  // Where the first of each is, or -1:
  int64_t first_nan = -1;
  int64_t first_infinity = -1;
  int64_t lowest = -1;
  int64_t highest = -1;
};

Statistics measure(const TensorView& tensor);

/// A tensor with all that takes a pass over its elements, so that drawing it takes none.
struct MeasuredTensor {
  static constexpr int64_t block = 256;

  explicit MeasuredTensor(Tensor value);

  /// Of `count` elements from `first`, `stride` apart. Exact for a stride of 1 or up to `block`
  /// elements; otherwise it is of at most that many, evenly spread.
  Range range_of(int64_t first, int64_t stride, int64_t count) const;

  Tensor tensor;
  Statistics statistics;
  std::vector<int64_t> histogram;  // equal bins over `statistics.range`
  std::vector<Range> blocks;
};

}  // namespace hunch::editor
