// One graph's way through a run: which plan comes next, and the tensors between the plans.
#pragma once

#include <map>

#include "worker/context_state.h"

namespace hunch {

class Explorer;
class PlanSequence;

/// What all of a worker's sequences share.
struct PlanPolicy {
  const ProgramState* program = nullptr;
  const PlanBackend* backend = nullptr;
  int max_plans = 1;  // for each segment
  bool may_plan = true;
  uint64_t plans = 0;           // made so far
  uint64_t prepared_plans = 0;  // of those, outside a frame
  uint64_t rebinds = 0;
  uint64_t uses = 0;             // counts the plans started, to tell which ran last
  uint64_t passes = 0;           // through loops, in the present run
  bool rehearsing = false;       // the results are thrown away
  Explorer* explorer = nullptr;  // of a rehearsal
  AgentCount agents{};

  Chores chores{};
  /// A sequence that lacks a plan does not make it, and only notes itself as `wanted`.
  bool defers = false;
  PlanSequence* wanted = nullptr;
  /// What came of making the wanted plan elsewhere. The sequence throws it, inside its layers.
  Status refusal{};

  /// Whether the sequences must be asked again, once the wanted plan is there and the copies done.
  bool is_waiting() const { return wanted || chores.has_copies(); }
};

class SubgraphCall;

/// The making of a sequence's next plan, which any thread can do.
struct PlanOrder {
  int begin = 0;
  AgentCount agents{};
  std::string cause{};  // for the log; empty for a segment's first plan
  /// Copies of the cells in use, by their numbers. Only small tensors have their elements.
  std::vector<std::pair<size_t, Cell>> cells{};
  bool withholds_elements = false;

  std::unique_ptr<Plan> plan{};
  std::shared_ptr<SubgraphCall> call{};  // if the plan ends before one
};

class PlanSequence {
 public:
  PlanSequence(const GraphIndex& graph, PlanPolicy& policy);
  ~PlanSequence();

  Cell& input(size_t index) { return cells_[static_cast<size_t>(input_cells_[index])]; }
  Cell& result(size_t index) { return cells_[static_cast<size_t>(graph_.result_cell(index))]; }

  /// `iteration` tells one pass through a subgraph from the others of the same run.
  void restart(uint64_t iteration = 0);
  /// The next plan to run, attached to its tensors. The plan that it gave before must have been
  /// run. Null if the policy is waiting, or else once the results are complete; it must then be
  /// restarted.
  Plan* next();

  /// For the plan that it lacks.
  PlanOrder make_order();
  /// Reads nothing that a run changes.
  void carry_out(PlanOrder& order);
  Plan& add_plan(PlanOrder& order);

  /// Whether the plan from `next` writes the results, and leaves none to be trimmed on the CPU.
  bool writes_results() const;
  void drop_plans();

  /// The share of the graph's layers before the present plan, and up to its end.
  std::pair<double, double> span() const;
  /// Adds the plans that were started after `PlanPolicy::uses` stood at `since`.
  void collect_plans(uint64_t since, std::vector<const Plan*>& plans) const;

 private:
  /// Null if it is only wanted.
  Plan* find_plan();
  /// Why the plan that ran last from here does not hold; empty if there is none.
  std::string describe_need();
  void carry_out(PlanOrder& order, std::span<const Cell> cells);

  const GraphIndex& graph_;
  PlanPolicy& policy_;
  std::vector<int> input_cells_;
  std::vector<Cell> cells_;
  std::map<int, std::vector<std::unique_ptr<Plan>>> plans_;  // by their first layer
  std::map<int, std::shared_ptr<SubgraphCall>> calls_;       // by their layer
  uint64_t iteration_ = 0;
  int begin_ = 0;
  int end_ = 0;
  Plan* plan_ = nullptr;  // the latest of this graph's own, unless a call came after it
  SubgraphCall* call_ = nullptr;
};

}  // namespace hunch
