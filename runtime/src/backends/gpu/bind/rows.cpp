// The primitives in which a team of work-items goes along a row.
//
// How a row is divided depends on its length and layout, never on the batch around it, so neither
// does the order of its sum.
#include <algorithm>

#include "backends/gpu/bind/division.h"
#include "kernels/rare_primitives.h"

namespace hunch::gpu {
namespace {

using kernels::ReduceOp;

/// One launch of reduce.cl.
struct Reduction {
  /// Over the rows of x and of the result.
  Loops kept;
  Loops reduced;
  Dim length = 1;

  explicit Reduction(const Node& node) {
    const Value& x = node.inputs[0];
    const Value& y = node.outputs[0];
    std::vector<int> axes = axis_range(y.rank(), x.rank());
    if (node.params<ReduceOp>() < ReduceOp::first_max) {
      axes = memory_order(x);
      std::erase_if(axes, [&](int axis) { return axis < y.rank(); });
    }
    kept = make_loops({x, y}, memory_order(y));
    reduced = make_loops({x}, axes);
    for (const Loop& loop : reduced) length = length * loop.extent;
  }

  Teams teams(const Sketch& sketch, int64_t elements) const {
    return teams_for(sketch, elements, 8, neighbouring_rows(kept, reduced[0].strides[0]));
  }

  /// Each row is cut into `parts`, whose results lie a whole set of rows apart. Only one of `y` and
  /// `places` is needed.
  void launch(Binder& binder, ReduceOp op, Dim count, int64_t parts, const Value& x,
              const Value& x_places, const Value& y, const Value& places) const {
    Launch launch(binder, parts > 1 ? "reduce parts" : "reduce", {"arithmetic", "teams", "reduce"});
    launch.input("x", x);
    launch.input("x_places", x_places);
    launch.output("y", y);
    launch.output("places", places);
    launch.define("FINDS_PLACE", bool(places));
    launch.define("PLACE", compute_type(x.type) == DataType::float32 ? "int" : "long");
    launch.define("IS_BOOLEAN", y.type == DataType::boolean);
    launch.number("op", static_cast<int>(op));
    launch.number("count", count);
    const Dim part_length = ceil_div(length, parts);
    launch.number("row_length", length);
    launch.number("part_length", part_length);

    Loops rows = kept;
    Dim row_count = 1;
    for (Loop& loop : rows) {
      loop.strides.emplace_back(0);
      row_count = row_count * loop.extent;
    }
    if (parts > 1) rows.push_back({parts, {0, row_count, part_length}});
    launch.loops("reduced", padded_loops(reduced, reduced.size() == 1 ? 1 : 3), {"x"});
    run_teams(launch, teams(binder.sketch(), part_length.planned()),
              launch.loops("kept", padded_loops(rows), {"x", "y", "first"}),
              10.0 * static_cast<double>(part_length.planned()));
  }
};

/// A row that would keep its team busy for long is cut into parts.
void pack_reduce(Builder& builder, Node& node) {
  const Reduction reduction(node);
  const int64_t length = reduction.length.planned();
  const int64_t share = length / reduction.teams(builder.sketch(), length).size;
  if (share <= 128) return;
  const Dims shape = {std::min<int64_t>(share / 32, 1024), node.outputs[0].count()};
  const DataType type = node.inputs[0].type;
  // A mean of integers divides their whole sum.
  const DataType wide = is_floating_point(type)     ? type
                        : type_name(type)[0] == 'u' ? DataType::uint64
                                                    : DataType::int64;
  node.outputs.push_back(working_room(builder, wide, shape));
  if (node.params<ReduceOp>() >= ReduceOp::first_max) {
    node.outputs.push_back(working_room(builder, DataType::int32, shape));
  }
}

void bind_reduce(Binder& binder, const Node& node) {
  const auto op = node.params<ReduceOp>();
  const bool finds_place = op >= ReduceOp::first_max;
  const Value y = finds_place ? Value() : node.outputs[0];
  const Value places = finds_place ? node.outputs[0] : Value();
  Reduction first(node);
  if (node.outputs.size() == 1) {
    return first.launch(binder, op, first.length, 1, node.inputs[0], {}, y, places);
  }
  const Value& partial = node.outputs[1];
  const Value partial_places = finds_place ? node.outputs[2] : Value();
  Reduction second = first;
  Dim rows = 1;
  for (size_t i = 0; i < first.kept.size(); ++i) {
    first.kept[i].strides[1] = second.kept[i].strides[0] = rows;
    rows = rows * first.kept[i].extent;
  }
  second.length = partial.dim(0);
  second.reduced = {{second.length, {rows}}};
  first.launch(binder, op, 1, second.length.planned(), node.inputs[0], {}, partial, partial_places);
  second.launch(binder, op, first.length, 1, partial, partial_places, y, places);
}

/// For a kernel that makes each row of y from that of x, along their last axis.
void run_rows(Launch& launch, const Sketch& sketch, const Value& x, const Value& y, int share,
              double operations) {
  std::vector<int> axes = memory_order(x);
  std::erase(axes, x.rank() - 1);
  const Loops rows = make_loops({x, y}, axes);
  const int64_t length = x.dim(-1).planned();
  launch.input("x", x);
  launch.output("y", y);
  launch.number("row_length", x.dim(-1));
  launch.number("x_step", x.stride(-1));
  launch.number("y_step", y.stride(-1));
  run_teams(launch, teams_for(sketch, length, share, neighbouring_rows(rows, x.stride(-1))),
            launch.loops("row", padded_loops(rows), {"x", "y"}),
            operations * static_cast<double>(length));
}

void run_rows_in_runs(Launch& launch, const Sketch& sketch, const Node& node, double operations) {
  // A processor's core runs a whole work-group, so there a team only adds barriers.
  const int runs = is_on_cores(sketch) ? 16 : 2;
  launch.define("WIDTH", run_width(sketch));
  run_rows(launch, sketch, node.inputs[0], node.outputs[0], runs * run_width(sketch), operations);
}

void bind_softmax(Binder& binder, const Node& node) {
  Launch launch(binder, "softmax", {"runs", "teams", "softmax"});
  launch.number("takes_log", node.params<kernels::SoftmaxParams>().log);
  run_rows_in_runs(launch, binder.sketch(), node, 60);
}

void bind_normalize(Binder& binder, const Node& node) {
  const auto& params = node.params<kernels::NormalizeParams>();
  Launch launch(binder, "normalize", {"runs", "teams", "normalize"});
  launch.real("epsilon", params.epsilon);
  launch.number("center", params.center);
  run_rows_in_runs(launch, binder.sketch(), node, 30);
}

void bind_scan(Binder& binder, const Node& node) {
  constexpr int span = 8;
  const auto& params = node.params<kernels::ScanParams>();
  const auto directed = [&](Value value) {
    if (!params.reverse) return value;
    value.offset = value.offset + max(value.dim(-1) - 1, 0) * value.stride(-1);
    value.strides.back() = -value.stride(-1);
    return value;
  };
  Launch launch(binder, "scan", {"arithmetic", "teams", "scan"});
  launch.define("SPAN", span);
  launch.number("multiplies", params.multiply);
  launch.number("exclusive", params.exclusive);
  run_rows(launch, binder.sketch(), directed(node.inputs[0]), directed(node.outputs[0]), span, 30);
}

}  // namespace

Candidates row_candidates() {
  return {
      {.primitive = &kernels::reduce, .bind = bind_reduce, .pack = pack_reduce, .converts = true},
      {.primitive = &kernels::softmax, .bind = bind_softmax, .converts = true},
      {.primitive = &kernels::normalize, .bind = bind_normalize, .converts = true},
      {&kernels::scan, bind_scan}};
}

}  // namespace hunch::gpu
