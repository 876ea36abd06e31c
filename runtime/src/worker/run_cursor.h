// One run's way through its plans: the inputs' stages, the model's layers, and the outputs' stages.
#pragma once

#include "worker/ports.h"

namespace hunch {

class RunCursor {
 public:
  RunCursor(Engine& engine, Ports& ports) : engine_(engine), ports_(ports) {}

  /// Starts the first plan. A rehearsal skips the inputs' stages, and writes no bound output.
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

  float progress() const;
  /// The layers that the run has left to the CPU so far.
  int fallback_layers() const { return fallback_layers_; }
  /// The model's plans that the latest run used, in order.
  std::vector<const Plan*> latest_plans() const;

 private:
  enum class Phase { inputs, layers, outputs };

  /// Hands the executor the run's next plan. False if there is none.
  bool start_next_plan();
  /// Starts the model's next plan. Null if there is none.
  Plan* start_layers();
  bool start_stage(Staging& staging, const Held& tensor, const char* name);
  void check_results();
  bool work_on_plans(const SliceEnd& limit);

  Engine& engine_;
  Ports& ports_;
  Phase phase_ = Phase::inputs;
  size_t next_port_ = 0;
  uint64_t uses_at_start_ = 0;  // of plans, as PlanPolicy counts them
  int fallback_layers_ = 0;
  Status refusal_;  // of a queued run
};

}  // namespace hunch
