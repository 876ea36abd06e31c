#include "ir/value.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/failure.h"

namespace hunch {
namespace {

constexpr size_t usual_rank = 6;

/// `value` with no axes.
Value origin_of(const Value& value) {
  Value origin{value.builder, value.buffer, value.type, {}, {}, value.offset};
  origin.shape.reserve(usual_rank);
  origin.strides.reserve(usual_rank);
  return origin;
}

void add_axis(Value& value, Dim extent, Dim stride) {
  value.shape.push_back(extent);
  value.strides.push_back(stride);
}

void check_axis(int axis, int rank) {
  require(axis >= 0 && axis < rank, "axis {} is out of range for rank {}", axis, rank);
}

}  // namespace

std::string to_string(const Value& value) {
  return text("{} {}", to_string(value.type), to_string(value.shape));
}

Value transpose(const Value& value, const std::vector<int>& order) {
  if (!std::ranges::is_permutation(order, all_axes(value.rank()))) {
    fail(ErrorCode::invalid_model, "[{}] is not a permutation of the axes of {}", join(order),
         to_string(value));
  }
  Value result = origin_of(value);
  for (const int axis : order) add_axis(result, value.dim(axis), value.stride(axis));
  return result;
}

Value move_axis(const Value& value, int from, int to) {
  check_axis(from, value.rank());
  check_axis(to, value.rank());
  std::vector<int> order = all_axes(value.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(value, order);
}

Value slice(const Value& value, int axis, Dim start, Dim count, int64_t step) {
  check_axis(axis, value.rank());
  // `used` is 0 for an empty slice, which may start anywhere; as a factor, it needs no guard.
  const Dim used = min(count, 1);
  const Dim first = start * used;
  const Dim last = (start + max(count - 1, 0) * step) * used;
  if (count < 0 || min(first, last) < 0 || max(first, last) + used > value.dim(axis)) {
    fail(ErrorCode::invalid_model, "{} indices from {} in steps of {} do not fit axis {} of {}",
         count.planned(), start.planned(), step, axis, to_string(value));
  }
  Value result = value;
  const auto index = static_cast<size_t>(axis);
  if (!count.is(0)) result.offset = value.offset + start * value.strides[index];
  // A count such as min(n, 3) looks the same as a static 3 until n gets small.
  if (value.dim(axis).is_static() || !same(count, value.dim(axis))) result.shape[index] = count;
  if (!count.is(0) && !count.is(1)) result.strides[index] = value.strides[index] * step;
  return result;
}

Value pick(const Value& value, int axis, Dim index) {
  Value result = slice(value, axis, index, 1);
  result.shape.erase(result.shape.begin() + axis);
  result.strides.erase(result.strides.begin() + axis);
  return result;
}

Value insert_axis(const Value& value, int axis, Dim extent) {
  check_axis(axis, value.rank() + 1);
  if (extent < 0) fail(ErrorCode::invalid_model, "the extent {} is negative", extent.planned());
  Value result = value;
  result.shape.insert(result.shape.begin() + axis, extent);
  result.strides.insert(result.strides.begin() + axis, 0);
  return result;
}

Value split_axis(const Value& value, int axis, const Dims& extents) {
  check_axis(axis, value.rank());
  if (std::ranges::any_of(extents, [](Dim extent) { return extent < 0; }) ||
      product(extents) != value.dim(axis)) {
    fail(ErrorCode::invalid_model, "axis {} of {} cannot be split into {}", axis, to_string(value),
         to_string(extents));
  }
  Dims strides = dense_strides(extents);
  for (Dim& stride : strides) stride = stride * value.stride(axis);
  Value result = value;
  result.shape.insert(result.shape.erase(result.shape.begin() + axis), extents.begin(),
                      extents.end());
  result.strides.insert(result.strides.erase(result.strides.begin() + axis), strides.begin(),
                        strides.end());
  return result;
}

Value without_repeats(Value value, int kept) {
  for (int axis = 0; axis < value.rank() - kept; ++axis) {
    if (value.stride(axis).is(0)) value.shape[static_cast<size_t>(axis)] = 1;
  }
  return value;
}

Dims broadcast_shapes(const Dims& a, const Dims& b) {
  Dims result = a.size() >= b.size() ? a : b;
  const Dims& other = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < other.size(); ++i) {
    Dim& extent = result[result.size() - other.size() + i];
    // Static ones come first, so that a dynamic extent is not asked whether it is 1.
    if (other[i].is(1)) continue;
    if (extent.is(1)) {
      extent = other[i];
    } else if (extent == other[i]) {
      if (other[i].is_static()) extent = other[i];
    } else if (other[i] != 1) {
      if (extent != 1) {
        fail(ErrorCode::invalid_model, "shapes {} and {} cannot be broadcast together",
             to_string(a), to_string(b));
      }
      extent = other[i];
    }
  }
  return result;
}

Value broadcast_to(const Value& value, const Dims& shape) {
  const int added = static_cast<int>(shape.size()) - value.rank();
  bool fits = added >= 0;
  Value result = origin_of(value);
  for (int axis = -added; fits && axis < value.rank(); ++axis) {
    const Dim extent = shape[result.shape.size()];
    const bool kept = axis >= 0 && !value.dim(axis).is(1) && value.dim(axis) == extent;
    fits = kept || (extent >= 0 && (axis < 0 || value.dim(axis) == 1));
    add_axis(result, extent, kept ? value.stride(axis) : 0);
  }
  if (!fits) {
    fail(ErrorCode::invalid_model, "shape {} cannot be broadcast to {}", to_string(value.shape),
         to_string(shape));
  }
  return result;
}

std::optional<Value> try_reshape(const Value& value, const Dims& shape) {
  if (std::ranges::any_of(shape, [](Dim extent) { return extent < 0; }) ||
      product(shape) != value.count()) {
    fail(ErrorCode::invalid_model, "{} cannot be reshaped to {}", to_string(value),
         to_string(shape));
  }
  Value result = origin_of(value);
  result.shape = shape;
  result.strides = dense_strides(shape);
  const Loops runs = make_loops({value}, all_axes(value.rank()));
  if (value.count().is(0) || runs[0].extent.is(1)) return result;

  // Deal the new axes out to the runs, from the innermost. The last run takes all that are left.
  size_t run = 0;
  Dim covered = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    result.strides[axis] = covered * runs[run].strides[0];
    covered = covered * shape[axis];
    if (run + 1 < runs.size() && same(covered, runs[run].extent)) {
      ++run;
      covered = 1;
    }
  }
  if (run + 1 < runs.size()) return std::nullopt;
  return result;
}

std::vector<int> axis_range(int begin, int end) {
  std::vector<int> axes(static_cast<size_t>(end - begin));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

std::vector<int> varying_axes(const Value& value) {
  std::vector<int> axes = all_axes(value.rank());
  std::erase_if(axes, [&](int axis) { return !value.varies_along(axis); });
  return axes;
}

std::vector<int> memory_order(const Value& value) {
  // Axes of extent 1 or stride 0 have no place in memory, so they keep their logical one.
  std::vector<int> order = all_axes(value.rank());
  const std::vector<int> placed = varying_axes(value);
  std::vector<int> sorted = placed;
  std::ranges::stable_sort(sorted, std::greater(),
                           [&](int axis) { return std::abs(value.stride(axis).planned()); });
  for (size_t i = 0; i < placed.size(); ++i) order[static_cast<size_t>(placed[i])] = sorted[i];
  return order;
}

Dims dense_strides(const Dims& shape, const std::vector<int>& order) {
  Dims strides(shape.size());
  Dim stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    const size_t axis = order.empty() ? i : static_cast<size_t>(order[i]);
    strides[axis] = stride;
    if (i > 0) stride = stride * shape[axis];
  }
  return strides;
}

bool same_layout(const Value& a, const Value& b) {
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (!a.dim(axis).is(1) && !same(a.stride(axis), b.stride(axis))) return false;
  }
  return true;
}

bool same_view(const Value& a, const Value& b) {
  return a.buffer == b.buffer && same(a.shape, b.shape) && same(a.offset, b.offset) &&
         same_layout(a, b);
}

Loops make_loops(const std::vector<Value>& operands, const std::vector<int>& axes) {
  Loops loops;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    Loop loop{operands[0].dim(*axis)};
    if (loop.extent.is(1)) continue;
    bool continues = !loops.empty();
    for (const Value& operand : operands) {
      const Dim stride = operand ? operand.stride(*axis) : 0;
      continues = continues &&
                  same(stride, loops.back().strides[loop.strides.size()] * loops.back().extent);
      loop.strides.push_back(stride);
    }
    if (continues) {
      loops.back().extent = loops.back().extent * loop.extent;
    } else {
      loops.push_back(std::move(loop));
    }
  }
  if (loops.empty()) loops.push_back({1, Dims(operands.size(), 1)});
  return loops;
}

}  // namespace hunch
