// Gather and Scatter.
#include <algorithm>

#include "backends/gpu/bind/division.h"

namespace hunch::gpu {
namespace {

/// The output, then the inputs.
std::vector<Value> indexing_operands(const Node& node) {
  std::vector<Value> operands = node.inputs;
  operands.insert(operands.begin(), node.outputs[0]);
  return operands;
}

/// Passes the output and the inputs, and returns their names in that order.
std::vector<std::string> pass_indexing(Launch& launch, const Node& node, Launch::Access access) {
  std::vector<std::string> names{"y", "x"};
  launch.output("y", node.outputs[0], access);
  launch.input("x", node.inputs[0], access);
  for (size_t j = 0; j + 1 < node.inputs.size(); ++j) {
    const std::string& name = names.emplace_back(text("index{}", j));
    launch.input(name, node.inputs[j + 1]);
    launch.number(name + "_extent", node.sizes[2 * j]);
    launch.number(name + "_stride", node.sizes[2 * j + 1]);
  }
  define_each(launch, "EACH_INDEX", "index", node.inputs.size() - 1);
  launch.can_fault();
  return names;
}

void bind_gather(Binder& binder, const Node& node) {
  const Loops loops = make_loops(indexing_operands(node), memory_order(node.outputs[0]));
  const bool shares_indices = std::all_of(loops[0].strides.begin() + 2, loops[0].strides.end(),
                                          [](Dim stride) { return stride.is(0); });
  const int width = shares_indices ? run_width(binder.sketch()) : 1;
  Launch launch(binder, "gather", {"runs", "indices", "gather"});
  const auto names =
      pass_indexing(launch, node, moving_access(binder.sketch(), node.inputs[0], node.outputs[0]));
  launch.run_items(split_into_runs(launch, loops, names, width), 30 + 16 * width);
}

/// Updates can only meet if they differ on no axis along which the target advances.
struct ScatterLoops {
  explicit ScatterLoops(const Node& node) {
    const Value& target = node.outputs[0];
    std::vector<int> axes[2];
    for (int axis = 0; axis < target.rank(); ++axis) {
      const bool meets = target.stride(axis).is(0);
      axes[meets].push_back(axis);
      (meets ? turn_count : line_count) = (meets ? turn_count : line_count) * target.dim(axis);
    }
    lines = padded_loops(make_loops(indexing_operands(node), axes[0]));
    turns = padded_loops(make_loops(indexing_operands(node), axes[1]));
  }

  /// Whether an item for each line would leave the device idle for long.
  bool is_narrow() const { return line_count.planned() < 1024 && turn_count.planned() > 32; }

  Loops lines;
  Loops turns;
  Dim line_count = 1;
  Dim turn_count = 1;
};

void pack_scatter(Builder& builder, Node& node) {
  if (node.params<kernels::ScatterOp>() != kernels::ScatterOp::replace) return;
  if (!ScatterLoops(node).is_narrow()) return;
  const Dim targets = builder.sketch().buffer(node.outputs[0]).count;
  node.outputs.push_back(working_room(builder, DataType::int32, {targets}));
}

void bind_scatter_claims(Binder& binder, const Node& node) {
  const Loops loops =
      padded_loops(make_loops(indexing_operands(node), axis_range(0, node.outputs[0].rank())));
  for (int pass = 0; pass < 3; ++pass) {
    Launch launch(binder, "scatter claims", {"indices", "scatter_claims"});
    const auto names = pass_indexing(launch, node, Launch::Access::bits);
    launch.output("claims", node.outputs[1]);
    launch.number("pass", pass);
    const Dim updates = launch.loops("all", loops, names);
    launch.run_items(pass == 0 ? node.outputs[1].count() : updates, pass == 0 ? 8 : 60);
  }
}

void bind_scatter(Binder& binder, const Node& node) {
  if (node.outputs.size() > 1) return bind_scatter_claims(binder, node);
  const ScatterLoops loops(node);
  const bool chunks = loops.is_narrow();
  Launch launch(binder, chunks ? "scatter chunks" : "scatter lines",
                {"arithmetic", "indices", "scatter", chunks ? "scatter_chunks" : "scatter_lines"});
  const auto names = pass_indexing(launch, node, Launch::Access::values);
  launch.define("IS_BOOLEAN", node.outputs[0].type == DataType::boolean);
  launch.number("op", static_cast<int>(node.params<kernels::ScatterOp>()));
  launch.loops("line", loops.lines, names);
  launch.number("turns", launch.loops("turn", loops.turns, names));
  if (!chunks) {
    return launch.run_items(loops.line_count,
                            60.0 * static_cast<double>(loops.turn_count.planned()));
  }
  // Each item looks at the target of every other, so small work-groups do the least work.
  const int size = group_size(binder.sketch(), 64);
  launch.run_in_order(ceil_div(loops.turn_count, size), loops.line_count, size,
                      4.0 * size * size * static_cast<double>(loops.line_count.planned()));
}

}  // namespace

Candidates indexing_candidates() {
  return {{.primitive = &kernels::gather, .bind = bind_gather, .converts = true},
          {.primitive = &kernels::scatter, .bind = bind_scatter, .pack = pack_scatter}};
}

}  // namespace hunch::gpu
