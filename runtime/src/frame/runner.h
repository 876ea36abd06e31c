// Runs a plan's steps, and can stop between any two tiles.
#pragma once

#include "frame/crew.h"
#include "frame/timeline.h"

namespace hunch {

class Runner {
 public:
  Runner(const ContextState& context, int threads, size_t trace_slices);

  /// Puts the cursor at the start of `plan`, and makes room for it. The host's profiler knows steps
  /// of no layer as `edge`.
  void start(Plan& plan, const char* edge);
  /// Does at least one tile. True when the plan is finished. Throws if a kernel reports a fault.
  bool advance(const Limit& limit);
  /// The estimated share of the plan that is done.
  double progress() const;
  size_t arena_bytes() const { return arena_.size(); }

  kernels::RandomKeys random;
  bool profiling = false;
  /// Calls for no helpers.
  bool alone = false;
  Timeline timeline;

 private:
  void run_inline();
  bool run_sliced(const Limit& limit);
  /// Moves the cursor through the present step. False if time has run out.
  bool run_tiles(const Step& step, const Limit& limit);
  bool run_observed(const Step& step, const Limit& limit);
  [[noreturn]] void report_fault();

  const ContextState& context_;
  Crew crew_;
  Block arena_;
  Block scratch_;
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
