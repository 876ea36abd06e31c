// TopK, and finding the elements that are not zero.
#include <algorithm>
#include <cmath>

#include "backends/gpu/bind/division.h"
#include "kernels/rare_primitives.h"

namespace hunch::gpu {
namespace {

/// Up to this many elements are sorted by comparing each with all.
constexpr int64_t max_ranked = 128;

/// After the values and their indices come the indices of the chosen elements, if rows are too long
/// to rank whole, and then those sorted in blocks, if even they are too many.
void pack_top_k(Builder& builder, Node& node) {
  const Value values = node.outputs[0];
  node.outputs.resize(2);
  for (const Dim count : {node.inputs[0].dim(-1), values.dim(-1)}) {
    if (count.planned() <= max_ranked) break;
    node.outputs.push_back(working_room(builder, DataType::int32, {values.count()}));
  }
}

/// Returns the number of rows.
Dim pass_top_k_rows(Launch& launch, const Node& node) {
  const Value& x = node.inputs[0];
  launch.input("x", x);
  launch.define("IS_WIDE", size_of(x.type) == 8);
  launch.number("x_step", x.stride(-1));
  launch.number("k", node.outputs[0].dim(-1));
  launch.number("largest", node.params<kernels::TopKParams>().largest);
  const Loops rows = make_loops({x, node.outputs[0], node.outputs[1]}, axis_range(0, x.rank() - 1));
  return launch.loops("row", padded_loops(rows), {"x", "values", "indices"});
}

void rank_top_k(Binder& binder, const Node& node, const Value& chosen, const Value& sorted,
                bool merges) {
  const Dim count = (chosen ? node.outputs[0] : node.inputs[0]).dim(-1);
  // This balances ranking within a block against a binary search of every block.
  const int64_t block = sorted || merges
                            ? std::lround(std::sqrt(8.0 * static_cast<double>(count.planned())))
                            : max_ranked;
  Launch launch(binder, merges ? "top_k merge" : "top_k rank", {"top_k", "top_k_rank"});
  const Dim rows = pass_top_k_rows(launch, node);
  launch.input("chosen", chosen);
  launch.output("sorted", sorted);
  launch.output("values", node.outputs[0]);
  launch.output("indices", node.outputs[1]);
  launch.define("MERGES", merges);
  launch.number("values_step", node.outputs[0].stride(-1));
  launch.number("indices_step", node.outputs[1].stride(-1));
  launch.number("count", count);
  launch.number("block", block);
  launch.run_items(rows * count, 20.0 * static_cast<double>(std::min(block, count.planned())));
}

void bind_top_k(Binder& binder, const Node& node) {
  if (node.outputs.size() == 2) return rank_top_k(binder, node, {}, {}, false);
  const Dim length = node.inputs[0].dim(-1);
  const Value& chosen = node.outputs[2];
  Launch launch(binder, "top_k select", {"teams", "top_k", "top_k_select"});
  const Dim rows = pass_top_k_rows(launch, node);
  launch.output("chosen", chosen);
  launch.number("row_length", length);
  const int size = group_size(binder.sketch());
  run_teams(launch, {size, size}, rows, 100.0 * static_cast<double>(length.planned()));

  const Value sorted = node.outputs.size() > 3 ? node.outputs[3] : Value();
  rank_top_k(binder, node, chosen, sorted, false);
  if (sorted) rank_top_k(binder, node, sorted, {}, true);
}

/// Adds a count for each work-group.
void pack_compact(Builder& builder, Node& node) {
  const int64_t groups = node.inputs[0].count().planned() / (4 * group_size(builder.sketch())) + 1;
  node.outputs.push_back(working_room(builder, DataType::int32, {std::min<int64_t>(groups, 1024)}));
}

void bind_compact(Binder& binder, const Node& node) {
  const Value& x = node.inputs[0];
  const int size = group_size(binder.sketch());
  const Dim groups = node.outputs[2].count();
  const Dim span = ceil_div(x.count(), groups * size);
  Loops loops;
  for (int axis = x.rank(); axis-- > 0;) loops.push_back({x.dim(axis), {x.stride(axis)}});
  for (int pass = 0; pass < 2; ++pass) {
    Launch launch(binder, "compact", {"teams", "compact"});
    launch.input("x", x);
    launch.output("count", node.outputs[0]);
    strided_output(launch, "coordinates", node.outputs[1]);
    launch.output("counts", node.outputs[2]);
    launch.define("RANK", x.rank());
    define_each(launch, "EACH_AXIS", "", loops.size());
    launch.number("elements", launch.loops("all", loops, {"x"}));
    launch.number("span", span);
    launch.number("pass", pass);
    run_teams(launch, {size, size}, groups, 60.0 * size * static_cast<double>(span.planned()));
  }
}

}  // namespace

Candidates selection_candidates() {
  return {{.primitive = &kernels::top_k, .bind = bind_top_k, .pack = pack_top_k},
          {.primitive = &kernels::compact, .bind = bind_compact, .pack = pack_compact}};
}

}  // namespace hunch::gpu
