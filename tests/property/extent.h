// The generator's own account of shapes, which it needs in order to choose layers that fit.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

namespace hunch::test {

inline constexpr size_t run_count = 4;

/// The extent of an axis in each run.
struct Extent {
  std::array<int64_t, run_count> in_run{};
  bool dynamic = false;

  Extent(int64_t fixed = 1) { in_run.fill(fixed); }

  int64_t least() const { return std::ranges::min(in_run); }
  int64_t most() const { return in_run[0]; }
  bool is(int64_t value) const { return *this == Extent(value); }
  bool operator==(const Extent& other) const = default;

  template <class Function>
  Extent map(Function function) const {
    Extent result = *this;
    for (int64_t& extent : result.in_run) extent = function(extent);
    return result;
  }
  template <class Function>
  Extent join(const Extent& other, Function function) const {
    Extent result;
    result.dynamic = dynamic || other.dynamic;
    for (size_t i = 0; i < run_count; ++i) result.in_run[i] = function(in_run[i], other.in_run[i]);
    return result;
  }
};

inline Extent operator+(const Extent& a, const Extent& b) {
  return a.join(b, [](int64_t x, int64_t y) { return x + y; });
}
inline Extent operator*(const Extent& a, const Extent& b) {
  return a.join(b, [](int64_t x, int64_t y) { return x * y; });
}

using Extents = std::vector<Extent>;

}  // namespace hunch::test
