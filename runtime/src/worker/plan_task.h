// Makes the plans that a budgeted run needs, and frees what it has outgrown, beside the frame.
#pragma once

#include "run/side_task.h"
#include "worker/plan_sequence.h"

namespace hunch {

/// The task works on a copy of what it needs, so it outlasts a run that is cancelled, and its plan
/// serves the next.
class PlanTask {
 public:
  PlanTask(const Host& host, PlanPolicy& policy) : host_(host), policy_(policy), task_(host) {}

  /// Whether a plan is being made, which uses the worker's back end.
  bool is_planning() const { return owner_ != nullptr; }
  /// Has the plan made that the policy wants, if it is not under way, and gives it to its sequence.
  /// False if the slice ends first.
  bool await(const SliceEnd& limit);
  /// Waits for the task, and gives its plan to its sequence.
  void finish();
  /// Tells it that the plan under way was wanted by an earlier run, whose failure is of no
  /// interest.
  void start_run() { is_current_ = false; }
  /// Has the chores' spent memory freed, unless the task is busy.
  void free_spent();

 private:
  void start(PlanSequence& sequence);

  const Host& host_;
  PlanPolicy& policy_;
  PlanSequence* owner_ = nullptr;
  PlanOrder order_;
  bool is_current_ = false;
  SideTask task_;  // last, so that it is waited for first
};

}  // namespace hunch
