// What stands behind a Worker. Its functions throw; Worker's turn that into a Result.
#pragma once

#include "frame/execution.h"
#include "frame/runner.h"
#include "frame/stage.h"

namespace hunch {

class WorkerState {
 public:
  WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& options);

  const ProgramState& program() const { return *program_; }
  Runner& runner() { return runner_; }

  void set_input(const Binding& binding, const TensorView& value, bool copy);
  void bind_output(const Binding& binding, std::span<std::byte> memory);
  TensorView output(const Binding& binding) const;
  uint64_t output_tag() const { return published_tag_; }

  size_t input_index(const Binding& binding) const;
  size_t output_index(const Binding& binding) const;
  /// Where the stage of an input or output is kept, so that it can be used again without an
  /// allocation. Null at first. These throw unless the worker is idle.
  std::unique_ptr<Stage>& input_stage(size_t index);
  std::unique_ptr<Stage>& output_stage(size_t index);
  /// Sets the input to a tensor of this type and shape, which its stage fills at the start of each
  /// run until one finishes or the input is set again. If this throws, nothing has changed.
  void stage_input(size_t index, DataType type, const Shape& shape);
  /// Has the output's stage read it at the end of every run, until `bind_output`.
  void stage_output(size_t index);

  void prepare(std::span<const InputRange> ranges);
  void schedule(uint64_t tag);
  /// True when the run has ended. On an error the run is dropped.
  bool advance(const Limit& limit);
  void cancel() { running_ = false; }
  bool idle() const { return !running_; }
  float progress() const;

  WorkerStats stats() const;
  std::vector<StepProfile> profile() const;

 private:
  Held& input(size_t index) { return execution_.input(index).items[0]; }
  Held& result(size_t index) { return execution_.result(index).items[0]; }
  void require_idle(const char* action) const;
  void check_input(size_t index, DataType type, const Shape& shape) const;
  void start_plans();
  bool run_plans(const Limit& limit);
  void publish();
  void warm_up();

  std::shared_ptr<ProgramState> program_;
  WorkerOptions options_;
  PlanPolicy policy_;
  Execution execution_;
  Runner runner_;
  std::vector<Held> published_;
  std::vector<std::span<std::byte>> bound_outputs_;

  bool running_ = false;
  uint64_t runs_ = 0;
  uint64_t uses_at_start_ = 0;
  uint64_t tag_ = 0;
  uint64_t published_tag_ = 0;
};

struct WorkerAccess {
  static WorkerState& state(const Worker& worker) { return *worker.state_; }
};

}  // namespace hunch
