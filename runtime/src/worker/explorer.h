// Finds the plans that other values and sizes than a rehearsal's would need, by rehearsing again
// with some of the tensors between plans changed.
#pragma once

#include <deque>
#include <set>

#include "worker/plan_sequence.h"

namespace hunch {

/// A change to the tensors that one segment reads.
struct Detour {
  const PlanSequence* sequence = nullptr;
  int begin = 0;
  /// Each dynamic axis with this maximum and an extent of `from` gets `to`. With no maximum, each
  /// element of a small integer tensor does.
  int64_t maximum = 0;
  int64_t from = 0;
  int64_t to = 0;
  int cell = -1;  // if not negative, it alone changes

  auto operator<=>(const Detour&) const = default;
};

using Route = std::vector<Detour>;

class Explorer {
 public:
  /// The model's own inputs are the first tensors of `outermost`.
  explicit Explorer(const PlanSequence& outermost) : outermost_(outermost) {}

  /// Before each rehearsal. Also puts back the tensors that the one before has changed.
  void follow(Route route);
  bool is_diverting() const { return !route_.empty(); }
  /// Called by a sequence before it looks for a plan, and once it has found one.
  void divert(const PlanSequence& sequence, int begin, std::span<Cell> cells);
  void look_around(const PlanSequence& sequence, int begin, std::span<const Cell> cells, Plan& plan,
                   std::span<const std::unique_ptr<Plan>> plans, int64_t agents);

  /// Those that lead to a branch, or to a count of 0 or 1, for which there is no plan yet.
  std::deque<Route> open_routes;
  /// Sizes that the data decided, in the order of the run. Their `to` is yet to be chosen.
  std::vector<Detour> free_sizes;

 private:
  struct Change {
    Cell* cell;
    Cell before;
    Block elements;
  };

  const PlanSequence& outermost_;
  Route route_;
  std::vector<Change> changes_;
  std::set<const Plan*> seen_;
};

}  // namespace hunch
