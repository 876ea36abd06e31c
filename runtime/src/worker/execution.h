// One graph's way through a run: which plan comes next, and the tensors between the plans.
#pragma once

#include <map>

#include "worker/context_state.h"

namespace hunch {

/// What all of a worker's executions share.
struct PlanPolicy {
  const ProgramState* program = nullptr;
  int max_plans = 1;  // for each segment
  bool may_plan = true;
  const PlanBackend* device = nullptr;
  uint64_t plans = 0;
  uint64_t rebinds = 0;
  uint64_t uses = 0;        // counts the plans started, to tell which ran last
  uint64_t passes = 0;      // through loops, in the present run
  bool rehearsing = false;  // the results are thrown away
  AgentCount agents{};
};

class Call;

class Execution {
 public:
  Execution(const GraphIndex& graph, PlanPolicy& policy);
  ~Execution();

  Cell& input(size_t index) { return cells_[static_cast<size_t>(input_cells_[index])]; }
  Cell& result(size_t index) { return cells_[static_cast<size_t>(graph_.result_cell(index))]; }

  /// `iteration` tells one pass through a subgraph from the others of the same run.
  void restart(uint64_t iteration = 0);
  /// The next plan to run, attached to its tensors, or null once the results are complete. The plan
  /// that it gave before must have been run, and after null it must be restarted.
  Plan* next();

  /// Whether the plan from `next` writes the results, and leaves the host nothing to do with them.
  bool ends_on_device() const;
  void drop_plans();

  /// The share of the graph's layers before the present plan, and up to its end.
  std::pair<double, double> span() const;
  /// Adds the plans that were started after `PlanPolicy::uses` stood at `since`.
  void collect_plans(uint64_t since, std::vector<const Plan*>& plans) const;

 private:
  Plan& find_plan();
  void start_call();

  const GraphIndex& graph_;
  PlanPolicy& policy_;
  std::vector<int> input_cells_;
  std::vector<Cell> cells_;
  std::map<int, std::vector<std::unique_ptr<Plan>>> plans_;  // by their first layer
  std::map<int, std::unique_ptr<Call>> calls_;               // by their layer
  uint64_t iteration_ = 0;
  int begin_ = 0;
  int end_ = 0;
  Plan* plan_ = nullptr;  // the latest of this graph's own, unless a call came after it
  Call* call_ = nullptr;
};

}  // namespace hunch
