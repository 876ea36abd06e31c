// What the products with narrow weights share when they are packed and bound.
#pragma once

#include "backends/cpu/loops.h"
#include "ir/builder.h"

namespace hunch {

/// Columns in a panel.
int64_t panel_width(const Sketch& sketch);

struct PanelFormat {
  /// The depth is made of runs of this length, each padded with zeros to a multiple of `multiple`.
  int64_t run;
  int64_t multiple = 1;
  /// How many neighbours in depth lie together: [panel][depth / together][column][together].
  int64_t together = 1;
};

/// The constant `codes` [groups, columns, depth...], less any `zeros` for each column, as panels of
/// `type`: int8, int16, or float16 from float16. Each group starts a panel.
Value pack_codes(const Value& codes, const std::vector<double>& zeros, DataType type,
                 const PanelFormat& format);

/// A constant with a T for each of `numbers`, in `groups` that are each padded to whole panels.
/// T is float or int32_t.
template <class T>
Value panel_table(Builder& builder, const std::vector<double>& numbers, int64_t groups) {
  const auto width = static_cast<size_t>(panel_width(builder.sketch()));
  const size_t columns = numbers.size() / static_cast<size_t>(groups);
  const size_t padded = (columns + width - 1) / width * width;
  std::vector<T> table(static_cast<size_t>(groups) * padded);
  for (size_t i = 0; i < numbers.size(); ++i) {
    table[i / columns * padded + i % columns] = static_cast<T>(numbers[i]);
  }
  return builder.table(table);
}

/// The loops over all but the last axis of matrices that share their weights, the longest first.
/// The last operand is the result.
Loops row_loops(const std::vector<Value>& operands);

}  // namespace hunch
