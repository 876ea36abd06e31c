// Makes the plan for one segment of a graph: from a given layer up to the first one that needs a
// value which only running the segment can tell.
#pragma once

#include "base/memory_meter.h"
#include "layers/graph_index.h"
#include "plan/backend.h"
#include "plan/constant_cache.h"

namespace hunch {

struct PlanTools {
  const PlanBackend& backend;
  MemoryMeter& memory;
  ConstantCache& constants;
  KeptConstants& kept;
  Limits limits{};
  AgentCount agents{};
};

/// A plan that has accepted `cells`, and that is made for their maximum sizes where those allow the
/// present ones. Throws a Failure that names the layer.
std::unique_ptr<Plan> make_plan(const PlanTools& tools, const GraphIndex& graph, int begin,
                                std::span<const Cell> cells);

/// Why `plan` has not accepted `cells`, with the layer and the size.
std::string describe_misfit(Plan& plan, const GraphIndex& graph, int begin,
                            std::span<const Cell> cells, int64_t agents);

}  // namespace hunch
