// Runs the subgraphs of Loop, Scan, and an If that cannot be inlined, each through plans of its
// own.
#pragma once

#include "worker/plan_sequence.h"

namespace hunch {

class SubgraphCall {
 public:
  virtual ~SubgraphCall() = default;

  /// `iteration` is that of the graph around the layer.
  virtual void start(uint64_t iteration) = 0;
  /// As PlanSequence::next. Once it is complete, the layer's outputs are in their cells.
  virtual Plan* next() = 0;
  virtual void collect_plans(uint64_t since, std::vector<const Plan*>& plans) const = 0;
};

/// For `layer` of `graph`, whose tensors are in `cells`. Errors, then and later, name the layer.
std::unique_ptr<SubgraphCall> make_call(const Layer& layer, const GraphIndex& graph,
                                        std::span<Cell> cells, PlanPolicy& policy);

}  // namespace hunch
