// Inputs for the tests of kernels that work along rows.
#pragma once

#include <algorithm>

#include "compare.h"

namespace hunch::test {

/// Three rows, of every length up to several of the widest vectors.
inline std::vector<Inputs> shrinking_rows(Net& net, int64_t shortest) {
  std::vector<Inputs> runs;
  for (int64_t length = 135; length >= shortest; length -= length > 70 ? 13 : 1) {
    runs.push_back({{"x", net.noise({3, length})}});
  }
  return runs;
}

/// Rows of `length` in which a special value takes each place in turn; then rows of nothing else.
inline Tensor special_rows(Net& net, std::initializer_list<float> specials, int64_t length = 37) {
  Tensor rows = net.noise({std::ssize(specials) * (length + 1), length});
  float* row = rows.as_mutable<float>().data();
  for (const float special : specials) {
    for (int place = 0; place < length; ++place, row += length) row[place] = special;
    row = std::fill_n(row, length, special);
  }
  return rows;
}

/// Whole numbers from `low` to `high`. Negative ones wrap in an unsigned type.
inline Tensor whole_numbers(Net& net, DataType type, const Shape& shape, int64_t low,
                            int64_t high) {
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (double& value : values) value = static_cast<double>(net.between(low, high));
  if (is_floating_point(type) || type == DataType::boolean) return tensor(type, shape, values);
  const Tensor wide = tensor(DataType::int64, shape, values);
  return layer("Cast", {wide}, {{"to", static_cast<int64_t>(type)}})
      .run({.backend = Backend::reference})
      ->front();
}

}  // namespace hunch::test
