// Runs a plan's steps, and can stop between any two tiles.
#pragma once

#include "run/crew.h"
#include "run/timeline.h"

namespace hunch {

class Submitter;

class Runner {
 public:
  Runner(const ProgramState& program, int threads, size_t trace_slices);
  ~Runner();

  /// Null unless the plans are a device's. Such a plan is finished once it has been submitted.
  Submitter* submitter() const { return submitter_.get(); }

  /// Puts the cursor at the start of `plan`, and makes room for it. The host's profiler knows steps
  /// of no layer as `edge`.
  void start(Plan& plan, const char* edge);
  /// Does at least one tile. True when the plan is finished. Throws if a kernel reports a fault.
  bool advance(const SliceEnd& limit);
  /// The estimated share of the plan that is done.
  double progress() const;
  size_t arena_bytes() const;

  kernels::RandomKeys random;
  bool profiling = false;
  /// Calls for no helpers.
  bool alone = false;
  Timeline timeline;

 private:
  void run_inline();
  bool run_sliced(const SliceEnd& limit);
  bool run_with_device(const SliceEnd& limit);
  /// For a cursor that has just moved on to a step.
  bool is_past_layer(const SliceEnd& limit) const;
  /// Moves the cursor through the present step. False if time has run out.
  bool run_tiles(const Step& step, const SliceEnd& limit);
  bool run_observed(const Step& step, const SliceEnd& limit);
  [[noreturn]] void report_fault();

  const ContextState& context_;
  Crew crew_;
  Block arena_;
  Block scratch_;
  Allocator arena_allocator_;
  std::unique_ptr<Submitter> submitter_;
  kernels::Fault fault_ = kernels::Fault::none;
  kernels::Env env_;
  Plan* plan_ = nullptr;
  const char* edge_ = nullptr;
  bool threaded_ = false;
  int64_t spare_ns_ = 0;    // until the deadline, when the clock was last read
  float unclocked_ns_ = 0;  // estimated work since the clock was last read

  // The cursor: all that a paused run has to remember.
  size_t step_ = 0;
  int64_t tile_ = 0;
};

}  // namespace hunch
