// The reductions of ops.h, and the operations that rescale by one.
#include <algorithm>

#include "base/failure.h"
#include "ir/ops.h"
#include "ir/sketch.h"
#include "kernels/rare_primitives.h"

namespace hunch {
namespace {

using kernels::ReduceOp;

bool takes_any_layout(const Value& value) { return value.builder->sketch().prefers.rows_anywhere; }

/// Whether one unit of a kernel can rescale a whole row, along the last axis, within a tile and in
/// the cache. Longer rows become reductions and Maps, which divide.
bool is_one_unit(const Value& rows) {
  return !takes_any_layout(rows) ||
         (rows.type != DataType::float64 &&
          rows.dim(-1).planned() <= (rows.is_contiguous(-1) ? 160'000 : 1024));
}

/// `value`, copied if its last axis should be contiguous and is not.
Value with_whole_rows(const Value& value) {
  if (!is_floating_point(value.type)) {
    fail(ErrorCode::invalid_model, "expected floating point, but found {}", to_string(value));
  }
  if (!value.builder->wants_vector_layouts() || value.is_contiguous(-1)) return value;
  if (!takes_any_layout(value)) return copy(value);
  // Rows can lie side by side instead, if they are short or another axis is further inside.
  const auto is_inside = [&](int axis) {
    return std::abs(value.stride(axis).planned()) < std::abs(value.stride(-1).planned());
  };
  const bool stays =
      value.dim(-1).planned() < 32 || std::ranges::any_of(varying_axes(value), is_inside);
  return stays ? value : copy(value);
}

template <class Params>
Value emit_rows(const kernels::Primitive& primitive, const Value& rows, const Params& params) {
  std::vector<int> order =
      rows.builder->wants_vector_layouts() ? memory_order(rows) : std::vector<int>();
  if (!takes_any_layout(rows) || rows.is_contiguous(-1)) {
    std::ranges::stable_partition(order, [&](int axis) { return axis != rows.rank() - 1; });
  }
  Value result = rows.builder->allocate(rows.type, rows.shape, order);
  rows.builder->emit({.primitive = &primitive,
                      .inputs = {rows},
                      .outputs = {result},
                      .units = product(std::span(rows.shape).first(rows.shape.size() - 1)),
                      .unit_cost = 4 * rows.dim(-1).planned()},
                     params);
  return result;
}

template <class... Params>
Value emit_reduction(const kernels::Primitive& primitive, const Value& value, DataType type,
                     std::vector<int> axes, bool keep_dims, const Params&... params) {
  std::ranges::sort(axes);
  std::vector<int> order = all_axes(value.rank());
  std::erase_if(order, [&](int axis) { return std::ranges::binary_search(axes, axis); });
  order.insert(order.end(), axes.begin(), axes.end());
  const Value arranged = transpose(value, order);

  Value kept = arranged;
  kept.shape.resize(order.size() - axes.size());
  kept.strides.resize(kept.shape.size());
  order = value.builder->wants_vector_layouts() ? memory_order(kept) : all_axes(kept.rank());
  Dims shape = kept.shape;
  if (&primitive == &kernels::power_sums) {
    order.insert(order.begin(), kept.rank());
    shape.push_back(2);
  }
  Value result = value.builder->allocate(type, shape, order);
  value.builder->emit(
      {.primitive = &primitive,
       .inputs = {arranged},
       .outputs = {result},
       .units = kept.count(),
       .unit_cost = 1 + product(std::span(arranged.shape).last(axes.size())).planned()},
      params...);
  for (size_t i = 0; keep_dims && i < axes.size(); ++i) result = insert_axis(result, axes[i]);
  return result;
}

/// The axes of `value`, with those from `first` on in the order that they have in memory.
std::vector<int> inner_axes_in_order(const Value& value, int first) {
  std::vector<int> order = all_axes(first);
  for (const int axis : takes_any_layout(value) ? memory_order(value) : all_axes(value.rank())) {
    if (axis >= first) order.push_back(axis);
  }
  return order;
}

Dims joined_from(const Dims& shape, int first) {
  Dims rows(shape.begin(), shape.begin() + first);
  rows.push_back(product(std::span(shape).subspan(rows.size())));
  return rows;
}

}  // namespace

Value reduce(const Value& value, ReduceOp op, const std::vector<int>& axes, bool keep_dims) {
  const DataType type = op >= ReduceOp::first_max ? DataType::int64 : value.type;
  return emit_reduction(kernels::reduce, value, type, axes, keep_dims, op);
}

Moments moments(const Value& value, const std::vector<int>& axes, bool center) {
  if (!center) {
    return {{}, reduce(value * value, ReduceOp::mean, axes, true)};
  }
  if (!takes_any_layout(value) || value.type == DataType::float64) {
    const Value mean = reduce(value, ReduceOp::mean, axes, true);
    const Value deviation = value - mean;
    return {mean, reduce(deviation * deviation, ReduceOp::mean, axes, true)};
  }
  // One pass over the data: float64 has the digits that the difference below cancels.
  const Value sums = emit_reduction(kernels::power_sums, value, DataType::float64, axes, true);
  Dim count = 1;
  for (const int axis : axes) count = count * value.dim(axis);
  const Value size = cast(value.builder->size(count), DataType::float64);
  const auto average = [&](int power) { return pick(sums, value.rank(), power - 1) / size; };
  const auto narrowed = [&](const Value& wide) {
    Value result = cast(wide, DataType::float32);
    result.type = value.type;
    return result;
  };
  // Each has a mean of its own, so that it is one Map.
  const Value mean = average(1);
  return {narrowed(average(1)), narrowed(map(Op::max, average(2) - mean * mean, 0.0))};
}

Value softmax(const Value& value, int axis, bool log) {
  const int last = value.rank() - 1;
  const Value rows = with_whole_rows(move_axis(value, axis, last));
  if (is_one_unit(rows)) {
    return move_axis(emit_rows(kernels::softmax, rows, kernels::SoftmaxParams{log}), last, axis);
  }
  const Value peak = reduce(value, ReduceOp::max, {axis}, true);
  const Value powers = map(Op::exp, value - peak);
  const Value sum = reduce(powers, ReduceOp::sum, {axis}, true);
  return log ? value - peak - map(Op::log, sum) : powers * (1.0 / sum);
}

bool normalizes_rows(const Value& value, int first_axis, int64_t longest) {
  if (!takes_any_layout(value)) return true;
  const Value arranged = transpose(value, inner_axes_in_order(value, first_axis));
  const std::optional<Value> rows = try_reshape(arranged, joined_from(arranged.shape, first_axis));
  return rows && is_one_unit(*rows) && rows->dim(-1).planned() <= longest;
}

Value normalize(const Value& value, int first_axis, float epsilon, bool center) {
  if (!normalizes_rows(value, first_axis) && is_floating_point(value.type)) {
    const auto [mean, variance] = moments(value, axis_range(first_axis, value.rank()), center);
    return (center ? value - mean : value) * (1.0 / map(Op::sqrt, variance + epsilon));
  }
  const std::vector<int> order = inner_axes_in_order(value, first_axis);
  const Value arranged = transpose(value, order);
  const Value rows = with_whole_rows(reshape(arranged, joined_from(arranged.shape, first_axis)));
  const Value result =
      emit_rows(kernels::normalize, rows, kernels::NormalizeParams{epsilon, center});
  std::vector<int> back(order.size());
  for (int axis = 0; const int from : order) back[static_cast<size_t>(from)] = axis++;
  return transpose(
      split_axis(result, first_axis, {arranged.shape.begin() + first_axis, arranged.shape.end()}),
      back);
}

std::vector<int> order_like(const Value& value) {
  return takes_any_layout(value) ? memory_order(value) : std::vector<int>();
}

Value widen_integers(const Value& value) {
  if (!takes_any_layout(value) || is_floating_point(value.type)) return value;
  if (value.type == DataType::uint32) return cast(value, DataType::int64);
  return size_of(value.type) < 4 ? cast(value, DataType::int32) : value;
}

std::optional<Value> before_reshape(const Value& value) {
  Sketch& sketch = value.builder->sketch();
  const Buffer& buffer = sketch.buffer(value);
  if (!takes_any_layout(value) || buffer.dependence != Dependence::data ||
      buffer.writers.size() != 1) {
    return {};
  }
  const auto is_whole = [&](const Value& view) {
    Value dense = view;
    dense.strides = dense_strides(view.shape);
    return view.offset.is(0) && same(view.count(), buffer.count) && same_layout(view, dense);
  };
  const Node& writer = sketch.node(buffer.writers[0]);
  if (!writer.is(kernels::copy) || sketch.buffer(writer.inputs[0]).type != buffer.type ||
      !is_whole(writer.outputs[0]) || !is_whole(value)) {
    return {};
  }
  Value source = writer.inputs[0];
  source.type = value.type;
  return source;
}

}  // namespace hunch
