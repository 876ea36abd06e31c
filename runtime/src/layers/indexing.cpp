// Layers that read or write at indices. Constant, regular indices become views and copies.
#include <algorithm>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

using kernels::ScatterOp;

/// Bounds the time that planning spends looking for a pattern.
constexpr int64_t max_inspected_indices = 1 << 20;
/// More copies than this are slower than one gather.
constexpr size_t max_gathered_runs = 8;

/// The elements of `indices` if they are constant, else none.
std::vector<int64_t> constant_indices(const Value& indices) {
  const Dim count = indices.count();
  if (!count.is_static() || count > max_inspected_indices ||
      !indices.builder->is_constant(indices)) {
    return {};
  }
  return indices.builder->integers(indices);
}

/// Evenly spaced indices that all count from the same end of their axis.
struct Run {
  int64_t first = 0;
  int64_t count = 1;
  int64_t step = 1;

  int64_t last() const { return first + (count - 1) * step; }
};

void require_inside(int64_t index, const Value& data, int axis) {
  const Dim extent = data.dim(axis);
  require(index < 0 ? index >= -extent : index < extent,
          "index {} is out of range for axis {} of extent {}", index, axis, extent.planned());
}

Value view_of(const Value& data, int axis, const Run& run) {
  const Dim first = run.first < 0 ? data.dim(axis) + run.first : run.first;
  if (run.step == 0) return insert_axis(pick(data, axis, first), axis, run.count);
  return slice(data, axis, first, run.count, run.step);
}

std::vector<Run> find_runs(const std::vector<int64_t>& indices) {
  std::vector<Run> runs;
  for (const int64_t index : indices) {
    if (!runs.empty() && (index < 0) == (runs.back().first < 0)) {
      Run& run = runs.back();
      if (run.count == 1) run.step = index - run.first;
      if (index - run.last() == run.step) {
        ++run.count;
        continue;
      }
    }
    runs.push_back({index});
  }
  return runs;
}

/// Absent unless the indices are constant and form a few runs.
Value gather_runs(const Value& data, int axis, const Value& indices) {
  const std::vector<int64_t> elements = constant_indices(indices);
  if (elements.empty()) return {};
  require_inside(std::ranges::min(elements), data, axis);
  require_inside(std::ranges::max(elements), data, axis);
  const std::vector<Run> runs = find_runs(elements);
  if (runs.size() > max_gathered_runs) return {};
  std::vector<Value> parts;
  parts.reserve(runs.size());
  for (const Run& run : runs) parts.push_back(view_of(data, axis, run));
  const Value joined = concat(parts, axis);
  return indices.rank() == 0 ? pick(joined, axis, 0) : split_axis(joined, axis, indices.shape);
}

Value indices_input(const Lowering& l) { return typed_input(l, 1, Types::integers, "indices"); }

void lower_gather(Lowering& l) {
  const Value data = l.input(0);
  const Value indices = indices_input(l);
  const int axis = normalize_axis(l.integer("axis"), data.rank());
  const Value runs = gather_runs(data, axis, indices);
  l.set_output(runs ? runs : take(data, axis, indices));
}

/// Each element has its own index along `axis`, and keeps its place along the others.
Indexing by_element(const Value& data, int axis, const Value& indices) {
  require_rank(indices, data.rank(), "indices");
  for (int other = 0; other < data.rank(); ++other) {
    require(other == axis || indices.dim(other) <= data.dim(other),
            "indices have extent {} along axis {}, but the data only {}",
            indices.dim(other).planned(), other, data.dim(other).planned());
  }
  std::vector<int> follows = all_axes(data.rank());
  follows[axis] = -1;
  return {{axis}, {indices}, indices.shape, follows};
}

Indexing by_element(const Lowering& l) {
  const Value data = l.input(0);
  return by_element(data, normalize_axis(l.integer("axis"), data.rank()), indices_input(l));
}

void lower_gather_elements(Lowering& l) { l.set_output(gather(l.input(0), by_element(l))); }

/// The last axis of `indices` holds coordinates of `data`, from its axis `batch_axes` on.
Indexing by_coordinates(const Value& data, const Value& indices, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < std::min(data.rank(), indices.rank()),
          "data and indices should have more than {} batch axes, but have ranks {} and {}",
          batch_axes, data.rank(), indices.rank());
  const auto batch = static_cast<int>(batch_axes);
  if (extents_of(data, 0, batch) != extents_of(indices, 0, batch)) {
    fail(ErrorCode::invalid_model, "the first {} extents of data {} and indices {} should be equal",
         batch, to_string(data.shape), to_string(indices.shape));
  }
  const int64_t depth = indices.dim(-1).pin();
  require(depth >= 1 && depth <= data.rank() - batch,
          "indices should hold 1 to {} coordinates each, but hold {}", data.rank() - batch, depth);
  const int last = indices.rank() - 1;
  Indexing indexing{.shape = extents_of(indices, 0, last), .follows = all_axes(batch)};
  indexing.follows.resize(static_cast<size_t>(last), -1);
  for (int axis = batch + static_cast<int>(depth); axis < data.rank(); ++axis) {
    indexing.shape.push_back(data.dim(axis));
    indexing.follows.push_back(axis);
  }
  for (int i = 0; i < depth; ++i) {
    indexing.axes.push_back(batch + i);
    indexing.indices.push_back(spread(pick(indices, last, i), 0, indexing.shape));
  }
  return indexing;
}

void lower_gather_nd(Lowering& l) {
  const Value data = l.input(0);
  l.set_output(gather(data, by_coordinates(data, indices_input(l), l.integer("batch_dims"))));
}

Value updates_input(const Lowering& l, const Indexing& indexing) {
  Value updates = l.input(2);
  require_same_type(updates, l.input(0), "updates");
  if (updates.shape != indexing.shape) {
    fail(ErrorCode::invalid_model, "updates should have shape {}, but has {}",
         to_string(indexing.shape), to_string(updates.shape));
  }
  return updates;
}

ScatterOp scatter_op(const Lowering& l) {
  return static_cast<ScatterOp>(l.choice("reduction", {"none", "add", "mul", "max", "min"}));
}

void lower_scatter_elements(Lowering& l) {
  const Indexing indexing = by_element(l);
  l.set_output(scatter(l.input(0), indexing, updates_input(l, indexing), scatter_op(l)));
}

/// One run for each coordinate, if the constant `indices` list that box in row-major order.
std::vector<Run> find_box(const Value& data, const Value& indices) {
  const std::vector<int64_t> elements = constant_indices(indices);
  if (elements.empty()) return {};
  const auto depth = static_cast<int>(indices.dim(-1).pin());
  const int64_t points = std::ssize(elements) / depth;
  std::vector<Run> box(static_cast<size_t>(depth));
  int64_t period = 1;  // how many points share a coordinate before it advances
  for (int axis = depth - 1; axis >= 0; --axis) {
    const auto at = [&](int64_t point) { return elements[point * depth + axis]; };
    std::vector<int64_t> line{at(0)};
    for (int64_t i = period; i < points && at(i) != at(0); i += period) line.push_back(at(i));
    const std::vector<Run> runs = find_runs(line);
    if (runs.size() != 1) return {};
    for (int64_t i = 0; i < points; ++i) {
      if (at(i) != line[i / period % std::ssize(line)]) return {};
    }
    require_inside(line.front(), data, axis);
    require_inside(line.back(), data, axis);
    box[axis] = runs[0];
    period *= runs[0].count;
  }
  return period == points ? box : std::vector<Run>();
}

void lower_scatter_nd(Lowering& l) {
  const Value data = l.input(0);
  const Value indices = indices_input(l);
  const Indexing indexing = by_coordinates(data, indices, 0);
  const Value updates = updates_input(l, indexing);
  const ScatterOp op = scatter_op(l);
  const std::vector<Run> box =
      op == ScatterOp::replace ? find_box(data, indices) : std::vector<Run>();
  if (box.empty()) {
    l.set_output(scatter(data, indexing, updates, op));
    return;
  }
  // This is how PyTorch exports an assignment to a slice.
  const Value result = copy(data, memory_order(data));
  Value target = result;
  for (int axis = 0; axis < std::ssize(box); ++axis) target = view_of(target, axis, box[axis]);
  overwrite(reshape(updates, target.shape), target);
  l.set_output(result);
}

void lower_tensor_scatter(Lowering& l) {
  Builder& builder = l.builder();
  const Value cache = l.input(0);
  const Value update = l.input(1);
  const Value starts = typed_input(l, 2, Types::integers, "write_indices");
  const bool circular = l.choice("mode", {"linear", "circular"}) == 1;
  const int axis = normalize_axis(l.integer("axis"), cache.rank());
  require(axis != 0, "axis should not be the batch axis");
  require_same_type(update, cache, "update");
  require_rank(update, cache.rank(), "update");
  Dims expected = cache.shape;
  expected[axis] = update.dim(axis);
  if (update.shape != expected || update.dim(axis) > cache.dim(axis)) {
    fail(ErrorCode::invalid_model, "update {} does not fit along axis {} of the cache {}",
         to_string(update.shape), axis, to_string(cache.shape));
  }
  if (!starts) {
    const Value result = copy(cache, memory_order(cache));
    overwrite(update, slice(result, axis, 0, update.dim(axis)));
    l.set_output(result);
    return;
  }
  require_shape(starts, {cache.dim(0)}, "write_indices");
  const Value capacity = builder.size(cache.dim(axis));
  Value places = insert_axis(cast(starts, DataType::int64), 1) + iota(builder, update.dim(axis));
  // A negative place is to fail the run, not to count from the end.
  places = circular ? map(Op::mod, places, capacity)
                    : select(map(Op::less, places, 0.0), capacity, places);
  for (int other = 1; other < cache.rank(); ++other) {
    if (other != axis) places = insert_axis(places, other, update.dim(other));
  }
  l.set_output(scatter(cache, by_element(cache, axis, places), update, ScatterOp::replace));
}

void lower_reverse_sequence(Lowering& l) {
  const Value x = l.input(0);
  const int64_t batch_axis = l.integer("batch_axis");
  const int64_t time_axis = l.integer("time_axis");
  require((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
          "batch_axis and time_axis should be 0 and 1 in either order, but are {} and {}",
          batch_axis, time_axis);
  require_min_rank(x, 2, "the input");
  const auto time = static_cast<int>(time_axis);
  const Value given = typed_input(l, 1, Types::integers, "sequence_lens");
  require_shape(given, {x.dim(1 - time)}, "sequence_lens");
  const Value lengths = insert_axis(cast(given, DataType::int64), time);
  const Value steps = insert_axis(iota(l.builder(), x.dim(time)), 1 - time);
  const Value sources = select(map(Op::less, steps, lengths), lengths - steps - 1.0, steps);
  l.set_output(gather(x, by_element(x, time, spread(sources, 0, x.shape))));
}

}  // namespace

LayerRows indexing_layers() {
  const AttributeInfo axis = integer_attribute("axis", 0);
  const AttributeInfo reduction = string_attribute("reduction", "none");
  return {
      {"Gather", "data indices", "output", {axis}, {lower_gather, nullptr, ElementUse::picks}},
      {"GatherElements", "data indices", "output", {axis}, lower_gather_elements},
      {"GatherND", "data indices", "output", {integer_attribute("batch_dims", 0)}, lower_gather_nd},
      {"ReverseSequence",
       "input sequence_lens",
       "Y",
       {integer_attribute("batch_axis", 1), integer_attribute("time_axis", 0)},
       lower_reverse_sequence},
      {"ScatterElements",
       "data indices updates",
       "output",
       {axis, reduction},
       lower_scatter_elements},
      {"ScatterND", "data indices updates", "output", {reduction}, lower_scatter_nd},
      {"TensorScatter",
       "past_cache update write_indices?",
       "present_cache",
       {integer_attribute("axis", -2), string_attribute("mode", "linear")},
       lower_tensor_scatter},
  };
}

}  // namespace hunch
