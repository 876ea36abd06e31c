// Runs a plan's steps on the CPU, and can stop between any two tiles.
#pragma once

#include "run/crew.h"
#include "run/executor.h"

namespace hunch {

class HostExecutor : public Executor {
 public:
  HostExecutor(const PlanBackend& planner, const Host& host, const WorkerOptions& options);

  const PlanBackend& planner() const override { return planner_; }
  void start(Plan& plan, const char* edge, Chores& chores) override;
  bool advance(const SliceEnd& limit) override;
  void begin_slice(const SliceEnd&) override { has_worked_ = false; }
  double progress() const final;
  size_t arena_bytes() const override { return arena_.size(); }
  std::unique_ptr<ImageStage> make_image_stage(const Port& port, bool is_input) override {
    return std::make_unique<HostImageStage>(port, is_input);
  }

 protected:
  /// As `start`, for a plan whose arena may lie on a device alone.
  void place_cursor(Plan& plan, const char* edge, Chores& chores, bool needs_arena);
  /// Runs tiles of the cursor's step, and leaves the cursor in that step.
  void run_step(const SliceEnd& limit);
  /// Whether a slice of one layer ends here, where the cursor has just moved on to a step.
  bool is_past_layer(const SliceEnd& limit) const;

  // The cursor: all that a paused run has to remember.
  Plan* plan_ = nullptr;
  size_t step_ = 0;
  int64_t tile_ = 0;

 private:
  void run_inline();
  bool run_sliced(const SliceEnd& limit);
  /// Moves the cursor through the present step. False if time has run out.
  bool run_tiles(Step& step, const SliceEnd& limit);
  void begin_work(const SliceEnd& limit);
  /// After `count` tiles of `step`, whose time it learns.
  void read_clock(Step& step, int64_t count, const SliceEnd& limit);
  bool run_observed(Step& step, const SliceEnd& limit);
  /// Sends the helpers home, and throws if a kernel has reported a fault.
  void end_work();

  const PlanBackend& planner_;
  const Host& host_;
  Crew crew_;
  Block arena_;
  Block scratch_;
  Allocator arena_allocator_;
  kernels::Fault fault_ = kernels::Fault::none;
  kernels::Env env_;
  const char* edge_ = nullptr;
  bool threaded_ = false;
  bool has_worked_ = false;  // in this slice
  int64_t spare_ns_ = 0;     // until the deadline, when the clock was last read
  float unclocked_ns_ = 0;   // estimated work since the clock was last read
};

}  // namespace hunch
