// What stands behind a Worker: its parts, and the life of its runs from `schedule` to their end.
// The functions of this folder throw; Worker's turn that into a Result.
#pragma once

#include "base/failure.h"
#include "worker/background_task.h"
#include "worker/preparation.h"
#include "worker/runnable.h"

namespace hunch {

class WorkerState final : public Runnable {
 public:
  WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& given);
  ~WorkerState() override;

  const ProgramState& program() const { return engine.program(); }
  const ContextState& context() const override { return *program().context; }
  /// Takes and returns `seed`, or else the context's next if the model has random layers. It is the
  /// last step of making a worker, so that a failure uses up no stream.
  uint64_t choose_seed(Option<uint64_t> seed);

  void prepare(std::span<const InputRange> ranges);
  /// Until `advance` ends it, this counts as a run in the background.
  void prepare_in_background(std::span<const InputRange> ranges);
  bool is_preparing() const override { return preparing_.has_value(); }
  /// Throws while a task prepares, since that moves the outputs and the state.
  void require_prepared(const char* action) const;

  void schedule(uint64_t tag) override { schedule(tag, own_keys()); }
  /// With the caller's keys, which must last as long as the run, in place of the worker's own.
  void schedule(uint64_t tag, const kernels::RandomKeys& keys);
  void run_in_background(uint64_t tag);
  void* enqueue(void* after, uint64_t tag);
  /// With any limit, only polls a background run.
  bool advance(const SliceEnd& limit) override;
  bool poll();
  void cancel();

  bool idle() const override { return !running_; }
  bool in_background() const override { return background_.active() || preparing_; }
  bool awaits_plan() const override { return running_ && !in_background() && cursor.awaits_plan(); }
  bool is_queued() const { return running_ && queued_; }
  float progress() const override;
  WorkerStats stats() const;
  uint64_t replans() const override {
    return preparing_ ? preparing_->replans : stats().plans - engine.policy.prepared_plans;
  }

  /// Does `body` once more if it fails and the worker falls back to another back end.
  template <class Body>
  auto with_fallback(bool may_plan, Body body) {
    try {
      return body();
    } catch (const Failure& failure) {
      if (!may_plan || !fall_back(failure.error())) throw;
    }
    return body();
  }

  WorkerOptions options;
  Engine engine;
  Ports ports;
  RunCursor cursor;
  /// Where the worker is in its stream of random numbers.
  struct {
    uint64_t seed = 0;
    uint64_t position = 0;
  } random;
  struct FinishedRuns {
    uint64_t count = 0;
    uint64_t latest = 0;  // as `runs_started` counts them
    uint64_t tag = 0;     // the latest's
  } finished;
  /// The latest calls of `prepare`, at most as many as it keeps plans.
  std::vector<std::shared_ptr<const Preparation>> preparations;

  /// What the game may ask for while a task prepares.
  struct Preparing {
    std::shared_ptr<const Preparation> call;
    WorkerStats stats;
    size_t state_size;
    uint64_t replans;
  };
  const std::optional<Preparing>& preparing() const { return preparing_; }

 private:
  void remember(std::shared_ptr<const Preparation> preparation);
  void start_preparing();
  /// True if the preparation has ended.
  bool poll_preparation(bool waits);
  kernels::RandomKeys own_keys() const;
  /// Refreshes the inputs, and throws unless all are set.
  void gather_inputs();
  void start_new_run(uint64_t tag, const kernels::RandomKeys& keys);
  /// Starts the present run from its beginning.
  void restart_run();
  void start_task();
  void publish();
  /// Moves to the next back end, if the options name one and that may help. False changes nothing.
  bool fall_back(const Error& cause);

  BackgroundTask background_;
  bool running_ = false;
  bool queued_ = false;
  uint64_t tag_ = 0;
  std::optional<Preparing> preparing_;
  SideTask preparation_task_;
};

struct WorkerAccess {
  static WorkerState& state(const Worker& worker) { return *worker.state_; }
};

}  // namespace hunch
