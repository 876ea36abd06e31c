// Layers that choose elements by their values.
#include <algorithm>
#include <bit>

#include "ir/sketch.h"
#include "kernels/rare_primitives.h"
#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// Roughly the operations that one change to a heap of `size` takes.
int64_t heap_cost(Dim size) {
  return 4 * static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(size.planned()))) + 1;
}

Value allocate_indices(Builder& builder, const Dims& shape) {
  return builder.allocate(DataType::int64, shape);
}

void lower_top_k(Lowering& l) {
  Builder& builder = l.builder();
  const Value x = typed_input(l, 0, Types::numbers);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const Dim k = builder.dim(scalar_input(l, 1, Types::integers, "K"));
  require(k >= 0 && k <= x.dim(axis), "K should be 0 to {}, but is {}", x.dim(axis).planned(),
          k.planned());
  // Without `sorted` any order will do, so the result is always sorted.
  const auto [values, indices] = top_k(widen_integers(x), axis, k, l.flag("largest"));
  l.set_output(0, cast(values, x.type));
  l.set_output(1, indices);
}

/// The padded coordinates [rank, elements] of the elements that are not zero, and their count.
std::pair<Value, Value> compact(const Value& x) {
  Builder& builder = *x.builder;
  const Value coordinates = allocate_indices(builder, {x.rank(), x.count()});
  const Value count = allocate_indices(builder, {});
  builder.emit({.primitive = &kernels::compact,
                .inputs = {x},
                .outputs = {count, coordinates},
                .units = x.count() + 1,
                .unit_cost = x.rank() + 1});
  return {coordinates, count};
}

void lower_non_zero(Lowering& l) {
  const Value x = l.input(0);
  // The vector kernel reads neither of these.
  const bool is_unusual = x.type == DataType::float64 || size_of(compute_type(x.type)) == 2;
  const bool casts = is_unusual && l.builder().sketch().prefers.rows_anywhere;
  const auto [coordinates, count] = compact(casts ? cast(x, DataType::boolean) : x);
  l.set_trimmed_output(0, coordinates, 1, count);
}

/// `take` of the first `count` of `places`. What lies behind those in the result is of no use.
Value take_first(const Value& x, int axis, const Value& places, const Value& count) {
  Builder& builder = *x.builder;
  if (builder.is_constant(count)) return take(x, axis, slice(places, 0, 0, builder.dim(count)));
  if (!builder.sketch().prefers.rows_anywhere) return take(x, axis, places);
  // Copying whole runs after a transposition is faster than scattering their elements.
  const Value data = axis == x.rank() - 1 || x.is_contiguous(-1) ? x : copy(x);
  Dims shape = x.shape;
  shape[axis] = places.dim(0);
  Value result = builder.allocate(x.type, shape);
  builder.emit({.primitive = &kernels::compress,
                .inputs = {move_axis(data, axis, x.rank() - 1), places, count},
                .outputs = {move_axis(result, axis, x.rank() - 1)},
                .units = result.count()});
  return result;
}

/// The first input and its `axis` attribute; without that, the input flattened.
std::pair<Value, int> along_optional_axis(const Lowering& l) {
  const Value x = l.input(0);
  if (!l.has("axis")) return {reshape(x, {x.count()}), 0};
  return {x, normalize_axis(l.integer("axis"), x.rank())};
}

void lower_compress(Lowering& l) {
  const auto [x, axis] = along_optional_axis(l);
  const Value condition = typed_input(l, 1, Types::booleans, "condition");
  require_rank(condition, 1, "condition");
  const auto [places, count] = compact(slice(condition, 0, 0, min(condition.dim(0), x.dim(axis))));
  l.set_trimmed_output(0, take_first(x, axis, pick(places, 0, 0), count), axis, count);
}

void lower_unique(Lowering& l) {
  Builder& builder = l.builder();
  const auto [x, axis] = along_optional_axis(l);
  const Value items = move_axis(widen_integers(x), axis, 0);
  const Dim n = items.dim(0);
  const Value count = allocate_indices(builder, {});
  const Value firsts = allocate_indices(builder, {n});
  const Value inverse = allocate_indices(builder, {n});
  const Value counts = allocate_indices(builder, {n});
  builder.emit(
      {.primitive = &kernels::unique,
       .inputs = {items},
       .outputs = {count, firsts, inverse, counts, allocate_indices(builder, {n * 3})},
       .units = n * 4 + 1,
       .unit_cost = (product(extents_of(items, 1, items.rank())) + heap_cost(n)).planned()},
      kernels::UniqueParams{l.flag("sorted")});
  l.set_trimmed_output(0, take_first(x, axis, firsts, count), axis, count);
  l.set_trimmed_output(1, firsts, 0, count);
  l.set_output(2, inverse);
  l.set_trimmed_output(3, counts, 0, count);
}

void lower_non_max_suppression(Lowering& l) {
  Builder& builder = l.builder();
  const Value boxes = typed_input(l, 0, Types::reals, "boxes");
  const Value scores = typed_input(l, 1, Types::reals, "scores");
  require(boxes.rank() == 3 && boxes.dim(2) == 4, "boxes should be [batch, boxes, 4], but is {}",
          to_string(boxes));
  require(scores.rank() == 3 && scores.dim(0) == boxes.dim(0) && scores.dim(2) == boxes.dim(1),
          "scores should be [{}, classes, {}], but is {}", boxes.dim(0).planned(),
          boxes.dim(1).planned(), to_string(scores));
  const int64_t format = l.integer("center_point_box");
  require(format == 0 || format == 1, "center_point_box should be 0 or 1, but is {}", format);
  const Value most = scalar_input(l, 2, Types::integers, "max_output_boxes_per_class");
  const Value overlap = scalar_input(l, 3, Types::reals, "iou_threshold");
  const Value least_score = scalar_input(l, 4, Types::reals, "score_threshold");
  if (overlap && builder.is_constant(overlap)) {
    const double threshold = builder.real(overlap);
    require(threshold >= 0 && threshold <= 1, "iou_threshold should be 0 to 1, but is {}",
            threshold);
  }

  const auto [selected, count] =
      suppress(boxes, scores, most ? builder.dim(most) : 0, overlap ? overlap : like(scores, 0),
               least_score, format == 1);
  l.set_trimmed_output(0, selected, 0, count);
}

}  // namespace

std::pair<Value, Value> top_k(const Value& x, int axis, Dim k, bool largest) {
  Builder& builder = *x.builder;
  Dims shape = x.shape;
  shape[axis] = k;
  const Value values = builder.allocate(x.type, shape, order_like(x));
  const Value indices = builder.allocate(DataType::int64, shape, order_like(x));
  const int last = x.rank() - 1;
  const Value rows = move_axis(x, axis, last);
  builder.emit({.primitive = &kernels::top_k,
                .inputs = {rows},
                .outputs = {move_axis(values, axis, last), move_axis(indices, axis, last),
                            allocate_indices(builder, {k})},
                .units = product(extents_of(rows, 0, last)) * (x.dim(axis) + k),
                .unit_cost = heap_cost(k)},
               kernels::TopKParams{largest});
  return {values, indices};
}

std::pair<Value, Value> suppress(const Value& boxes, const Value& scores, Dim most,
                                 const Value& overlap, const Value& least_score, bool centered) {
  Builder& builder = *boxes.builder;
  const Dim n = boxes.dim(1);
  const Dim groups = scores.dim(0) * scores.dim(1);
  const Dim limit = min(max(most, 0), n);
  const Value count = allocate_indices(builder, {});
  const Value selected = allocate_indices(builder, {groups * limit, 3});
  Node node{.primitive = &kernels::suppress,
            .inputs = {boxes, scores, overlap},
            .outputs = {count, selected, allocate_indices(builder, {n + 2}),
                        builder.allocate(DataType::float32, {limit * 4})},
            .sizes = {limit},
            .units = groups * n * 2 + 1,
            .unit_cost = heap_cost(n) + std::min<int64_t>(limit.planned(), 256)};
  if (least_score) node.inputs.push_back(least_score);
  builder.emit(std::move(node), kernels::SuppressParams{centered});
  return {selected, count};
}

LayerRows selection_layers() {
  const AttributeInfo optional_axis = optional_attribute("axis", AttributeKind::integer);
  return {
      {"Compress", "input condition", "output", {optional_axis}, lower_compress},
      {"NonMaxSuppression",
       "boxes scores max_output_boxes_per_class? iou_threshold? score_threshold?",
       "selected_indices:int64",
       {integer_attribute("center_point_box", 0)},
       lower_non_max_suppression},
      {"NonZero", "X", "Y:int64", {}, lower_non_zero},
      {"TopK",
       "X K",
       "Values Indices",
       {integer_attribute("axis", -1), integer_attribute("largest", 1),
        integer_attribute("sorted", 1)},
       lower_top_k},
      {"Unique",
       "X",
       "Y indices? inverse_indices? counts?",
       {optional_axis, integer_attribute("sorted", 1)},
       lower_unique},
  };
}

}  // namespace hunch
