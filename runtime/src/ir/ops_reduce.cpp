// The reductions of ops.h, and the operations that rescale by one.
#include <algorithm>

#include "base/failure.h"
#include "ir/ops.h"

namespace hunch {
namespace {

template <class Params>
Value emit_rows(const kernels::Primitive& primitive, const Value& value, const Params& params) {
  if (!is_floating_point(value.type)) {
    fail(ErrorCode::invalid_model, "expected floating point, but found {}", to_string(value));
  }
  const bool vectors = value.builder->wants_vector_layouts();
  const Value rows = !vectors || value.is_contiguous(-1) ? value : copy(value);
  std::vector<int> order = vectors ? memory_order(rows) : std::vector<int>();
  std::ranges::stable_partition(order, [&](int axis) { return axis != rows.rank() - 1; });
  Value result = value.builder->allocate(value.type, value.shape, order);
  value.builder->emit({.primitive = &primitive,
                       .inputs = {rows},
                       .outputs = {result},
                       .units = product(std::span(value.shape).first(value.shape.size() - 1)),
                       .unit_cost = 4 * value.dim(-1).planned()},
                      params);
  return result;
}

}  // namespace

Value reduce(const Value& value, kernels::ReduceOp op, const std::vector<int>& axes,
             bool keep_dims) {
  std::vector<int> reduced = axes;
  std::ranges::sort(reduced);
  std::vector<int> order = all_axes(value.rank());
  std::erase_if(order, [&](int axis) { return std::ranges::binary_search(reduced, axis); });
  order.insert(order.end(), reduced.begin(), reduced.end());
  const Value arranged = transpose(value, order);

  Value kept = arranged;
  kept.shape.resize(order.size() - axes.size());
  kept.strides.resize(kept.shape.size());
  Value result = value.builder->allocate(
      op >= kernels::ReduceOp::first_max ? DataType::int64 : value.type, kept.shape,
      value.builder->wants_vector_layouts() ? memory_order(kept) : std::vector<int>());
  value.builder->emit(
      {.primitive = &kernels::reduce,
       .inputs = {arranged},
       .outputs = {result},
       .units = result.count(),
       .unit_cost = 1 + product(std::span(arranged.shape).last(axes.size())).planned()},
      op);
  for (size_t i = 0; keep_dims && i < reduced.size(); ++i) result = insert_axis(result, reduced[i]);
  return result;
}

Value softmax(const Value& value, int axis, bool log) {
  const int last = value.rank() - 1;
  return move_axis(
      emit_rows(kernels::softmax, move_axis(value, axis, last), kernels::SoftmaxParams{log}), last,
      axis);
}

Value normalize(const Value& value, int first_axis, float epsilon, bool center) {
  const Dims inner(value.shape.begin() + first_axis, value.shape.end());
  Dims rows(value.shape.begin(), value.shape.begin() + first_axis);
  rows.push_back(product(inner));
  const Value result = emit_rows(kernels::normalize, reshape(value, rows),
                                 kernels::NormalizeParams{epsilon, center});
  return split_axis(result, first_axis, inner);
}

}  // namespace hunch
