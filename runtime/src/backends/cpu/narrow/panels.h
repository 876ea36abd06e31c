// What the products with narrow weights share when they are packed and bound.
#pragma once

#include "backends/cpu/loops.h"
#include "plan/quantization.h"

namespace hunch {

/// Columns in a panel.
int64_t panel_width(const Sketch& sketch);

/// Whether any of the plan's buffers holds int8, uint8 or float16.
bool has_narrow_buffers(const Sketch& sketch);

/// A MatMul's weights as [1, columns, depth], if all its matrices share them and they are constant.
Value shared_weights(const Node& matmul);

/// Whether the codes have 8 bits, and any zero points are codes too.
bool has_byte_codes(const std::optional<QuantizedTensor>& tensor);

struct ByteWeights {
  Value codes;
  Value scales;  // [groups, columns, blocks along the depth]
  Value zeros;   // the same, of the codes' type
  int64_t block;
};

/// The 8-bit codes behind the constant `weights` [groups, columns, depth...], if their scales and
/// zero points are the same at every depth, or in blocks along the only axis of depth.
std::optional<ByteWeights> find_byte_weights(const Value& weights);

/// A panel is [depth / together][column][together].
struct PanelFormat {
  /// The depth is made of runs of this length, each padded with zeros to a multiple of `multiple`.
  /// The last may be shorter, and is padded as far as the others.
  int64_t run;
  int64_t multiple = 1;
  int64_t together = 1;  // a power of two
  /// If not 0, a panel is [depth / together][lane / 4][together][vector][lane % 4] instead.
  int64_t in_fours = 0;
};

/// The constant `codes` [groups, columns, depth...], less any `zeros` for each column, as panels of
/// `type`: 8 or 16-bit integers, or the floating-point type of `codes`. Each group starts a panel.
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
