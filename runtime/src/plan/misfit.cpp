// Says why a plan does not hold for a run, so that the game's makers can prepare one that does.
#include <algorithm>

#include "base/format.h"
#include "graph/describe.h"
#include "plan/planner.h"

namespace hunch {
namespace {

std::string name_of_cell(const GraphIndex& graph, int cell) {
  for (const auto& [layer, first] : graph.first_cell) {
    if (cell < first || cell >= first + layer->output_count()) continue;
    return layer->type() == "Input" ? text("input '{}'", layer->name())
                                    : text("the result of {}", describe(*layer));
  }
  return "a tensor";
}

/// The first layer from `begin` on that reads the cell, after "for ".
std::string reader_of_cell(const GraphIndex& graph, int begin, int cell) {
  for (const Layer* layer : std::span(graph.layers).subspan(static_cast<size_t>(begin))) {
    for (int i = 0; i < layer->input_count(); ++i) {
      const OutputSlot* source = layer->input(i).source();
      if (source && graph.cell(*source) == cell) return describe(*layer);
    }
  }
  return "an output";
}

}  // namespace

std::string describe_misfit(Plan& plan, const GraphIndex& graph, int begin,
                            std::span<const Cell> cells, int64_t agents) {
  const auto reads = [&](int cell) {
    return text("{} reads {}", reader_of_cell(graph, begin, cell), name_of_cell(graph, cell));
  };
  for (const PlanCell& planned : plan.input_cells) {
    const int count = cells[static_cast<size_t>(planned.cell)].count;
    if (count == planned.count) continue;
    return text("{}, which has {} tensors instead of {}", reads(planned.cell), count,
                planned.count);
  }
  for (const PlanTensor& planned : plan.inputs) {
    const Held& held =
        cells[static_cast<size_t>(planned.cell)].items[static_cast<size_t>(planned.item)];
    if (planned.takes(held)) continue;
    if (planned.pinned && held.shape == planned.shape)
      return text("{}, whose values decide sizes and have changed", reads(planned.cell));
    const bool has_range = std::ranges::any_of(planned.maximum, std::identity());
    return text("{}, which is {} {}, but was planned as {} {}{}", reads(planned.cell),
                to_string(held.type), to_string(held.shape), to_string(planned.type),
                has_range ? "at most " : "", to_string(planned.shape));
  }
  const std::optional<DimTape::Breach> breach =
      plan.find_breach(cells, agents, [](const Layer*) { return true; });
  if (!breach) return "the sizes differ from those that were planned";
  return text("{} was planned for a size {} {}, which is now {}",
              breach->layer ? describe(*breach->layer) : "a kernel", breach->expected,
              breach->bound, breach->found);
}

}  // namespace hunch
