// A tensor while a plan is being built: a strided view of one of the plan's buffers.
//
// Making a view costs nothing at run time, so Transpose, Slice, Expand and most Reshapes vanish,
// and a tensor's memory can be channels-last while its axes keep ONNX's order. Axis numbers here
// are already in range; lowerings check them with `normalize_axis`.
#pragma once

#include <optional>

#include "hunch/data_type.h"
#include "ir/dim.h"

namespace hunch {

class Builder;

struct Value {
  Builder* builder = nullptr;
  int buffer = -1;
  /// What the model sees. float16 and bfloat16 are stored and computed as float32.
  DataType type = DataType::undefined;
  Dims shape;
  Dims strides;  // in elements; may be zero or negative
  Dim offset;

  /// False for an optional operand that is absent.
  explicit operator bool() const { return buffer >= 0; }
  int rank() const { return static_cast<int>(shape.size()); }
  /// A negative axis counts from the end.
  Dim dim(int axis) const { return shape[static_cast<size_t>(axis < 0 ? axis + rank() : axis)]; }
  Dim stride(int axis) const {
    return strides[static_cast<size_t>(axis < 0 ? axis + rank() : axis)];
  }
  Dim count() const { return product(shape); }
  /// Whether neighbours along `axis` are neighbours in memory.
  bool is_contiguous(int axis) const { return dim(axis).is(1) || stride(axis).is(1); }
  /// Whether the elements may differ along `axis`.
  bool varies_along(int axis) const { return !dim(axis).is(1) && !stride(axis).is(0); }
};

/// "float32 [1, 3]"
std::string to_string(const Value& value);

/// Throws if its elements would take more than `Limits::tensor_bytes`.
void check_size(const Value& value);

/// Axis i of the result is axis order[i] of `value`.
Value transpose(const Value& value, const std::vector<int>& order);
Value move_axis(const Value& value, int from, int to);
/// `count` indices from `start`, `step` apart. Throws if they are not all inside the axis.
Value slice(const Value& value, int axis, Dim start, Dim count, int64_t step = 1);
/// One index of `axis`, which is dropped.
Value pick(const Value& value, int axis, Dim index);
/// A new axis along which the elements repeat.
Value insert_axis(const Value& value, int axis, Dim extent = 1);
/// `axis` as several, whose extents multiply to its own.
Value split_axis(const Value& value, int axis, const Dims& extents);

/// `value` with an extent of 1 wherever its elements repeat, except along its last `kept` axes.
Value without_repeats(Value value, int kept = 0);

/// NumPy's broadcasting. These throw if the shapes don't fit.
Dims broadcast_shapes(const Dims& a, const Dims& b);
Value broadcast_to(const Value& value, const Dims& shape);

/// The same elements in row-major order under `shape`, if strides can express that.
std::optional<Value> try_reshape(const Value& value, const Dims& shape);

/// [begin, end)
std::vector<int> axis_range(int begin, int end);
inline std::vector<int> all_axes(int rank) { return axis_range(0, rank); }
/// The axes along which a view's elements differ.
std::vector<int> varying_axes(const Value& value);
/// The axes from the slowest in memory to the fastest.
std::vector<int> memory_order(const Value& value);
/// The strides of a dense tensor whose axes lie in `order`; row-major if that is empty.
Dims dense_strides(const Dims& shape, const std::vector<int>& order = {});
/// Whether two views of one shape have the same strides.
bool same_layout(const Value& a, const Value& b);
/// Whether both show the same elements of the same buffer in the same places. See `same` for Dims.
bool same_view(const Value& a, const Value& b);

/// Says that a tensor stands for the sequence of its parts along an axis, whose number can then
/// change without a new plan.
struct Split {
  int axis = 0;
  int64_t chunk = 0;  // the extent of each part but perhaps the last; 0 for a plain tensor
  bool keeps_axis = true;

  explicit operator bool() const { return chunk > 0; }
  bool operator==(const Split&) const = default;
};

/// One loop over several operands.
struct Loop {
  Dim extent;
  Dims strides;
};

/// The innermost first.
using Loops = std::vector<Loop>;

/// The loops over `axes`, given outermost first, of operands of one shape. An absent operand has
/// strides of zero. Axes that continue one another in every operand become one loop, and there is
/// always at least one.
Loops make_loops(const std::vector<Value>& operands, const std::vector<int>& axes);

}  // namespace hunch
