// Statistics of a tensor's elements, and of how two tensors differ.
#pragma once

#include <limits>
#include <vector>

#include "hunch/tensor.h"

namespace hunch::io {

/// The position along each axis of an element, counted in memory's order.
Shape index_of(const Shape& shape, int64_t element);

/// The least and the greatest of some finite values. It is empty while `low > high`.
struct Interval {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  bool empty() const { return low > high; }
  void add(const Interval& other) {
    low = other.low < low ? other.low : low;
    high = other.high > high ? other.high : high;
  }
  /// Where `value` lies, from 0 to 1. Never overflows.
  double share(double value) const;
  double at(double share) const { return low * (1 - share) + high * share; }
};

struct Statistics {
  // Over the finite elements:
  Interval range;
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

/// The smallest of `values` that `percent` of them do not exceed. It reorders them, and needs one.
double percentile(std::span<double> values, size_t percent);

/// How far one tensor is from another. Two NaNs are equal here.
struct Discrepancy {
  int64_t differing = 0;       // elements
  int64_t unbounded = 0;       // those of them that differ by an infinity or a NaN
  int64_t worst_element = -1;  // the first unbounded one, or else the one that differs most
  double largest = 0;          // this and the next leave the unbounded elements out
  double root_mean_square = 0;
  double magnitude_a = 0;  // the largest finite one in each tensor
  double magnitude_b = 0;
};

/// The two must be of one shape.
Discrepancy measure_discrepancy(const TensorView& a, const TensorView& b);
/// `a - b`, as float32, and 0 where they are the same NaN or infinity.
Tensor subtract(const TensorView& a, const TensorView& b);

/// A tensor with all that takes a pass over its elements, so that drawing it takes none.
struct MeasuredTensor {
  static constexpr int64_t block = 256;

  explicit MeasuredTensor(Tensor value);

  /// The range of `count` elements from `first`, `stride` apart. Exact for a stride of 1 or up to
  /// `block` elements; otherwise it is of at most that many, evenly spread.
  Interval range_of(int64_t first, int64_t stride, int64_t count) const;

  Tensor tensor;
  Statistics statistics;
  std::vector<int64_t> histogram;  // equal bins over `statistics.range`
  std::vector<Interval> blocks;
};

}  // namespace hunch::io
