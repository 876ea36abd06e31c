// One run's way through its plans: the inputs' stages, the model's layers, and the outputs' stages.
#pragma once

#include "worker/plan_task.h"
#include "worker/ports.h"

namespace hunch {

class RunCursor {
 public:
  RunCursor(Engine& engine, Ports& ports)
      : engine_(engine), ports_(ports), planning_(*engine.program().context, engine.policy) {}

  /// Starts the first plan, if there is one yet. A rehearsal makes it, skips the inputs' stages,
  /// and writes no bound output.
  void start();
  /// Starts a run that is only the stage of this input. False if it has no active one.
  bool start_input_stage(size_t index);
  /// True when the run's work is done.
  bool work(const SliceEnd& limit);
  /// Submits the whole run. An error comes out of `work`, once what was submitted has ended.
  void queue();
  /// Throws all that a queued run would before its end, short of the driver's errors, and submits
  /// nothing.
  void check_can_queue();

  /// Waits for a plan that is being made on a task, after which the engine is the caller's alone.
  void finish_planning() { planning_.finish(); }
  /// Whether the run cannot go on until a task has made a plan.
  bool awaits_plan() const {
    return is_waiting_ && (engine_.policy.wanted || planning_.is_planning());
  }

  float progress() const;
  /// The layers that the run has left to the CPU so far.
  int fallback_layers() const { return fallback_layers_; }
  /// The model's plans that the latest run used, in order.
  std::vector<const Plan*> latest_plans() const;

 private:
  enum class Phase { inputs, layers, outputs };

  /// Hands the executor the run's next plan, or finds that it must wait. False if there is none.
  bool start_next_plan();
  /// Starts the model's next plan. Null if there is none, or the policy is waiting.
  Plan* start_layers();
  bool start_stage(Staging& staging, const Held& tensor, const char* name);
  void forget_waiting();
  void check_results();
  /// Does what must come before the present plan's tiles. False if the slice ends first.
  bool get_ready(const SliceEnd& limit);
  bool work_on_plans(const SliceEnd& limit);

  Engine& engine_;
  Ports& ports_;
  Phase phase_ = Phase::inputs;
  size_t next_port_ = 0;
  uint64_t uses_at_start_ = 0;  // of plans, as PlanPolicy counts them
  int fallback_layers_ = 0;
  Status refusal_;           // of a queued run
  bool is_waiting_ = false;  // the executor has not been given the next plan
  PlanTask planning_;
};

}  // namespace hunch
