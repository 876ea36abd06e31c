// What runs a back end's plans for one worker. None of it is called for each step of a plan.
#pragma once

#include "plan/backend.h"
#include "run/host.h"
#include "run/image_stage.h"
#include "run/timeline.h"

namespace hunch {

class DeviceAccess;

/// The defaults are those of a back end that works in the CPU's memory, and is done when it
/// returns.
class Executor {
 public:
  explicit Executor(size_t trace_slices) : timeline(trace_slices) {}
  virtual ~Executor() = default;

  /// The back end that must make this executor's plans.
  virtual const PlanBackend& planner() const = 0;

  /// Puts the cursor at the start of `plan`, and makes room for it. The game's profiler knows steps
  /// of no layer as `edge`.
  virtual void start(Plan& plan, const char* edge, Chores& chores) = 0;
  /// Does at least one tile. True when all are done or submitted. Throws if a kernel reports a
  /// fault.
  virtual bool advance(const SliceEnd& limit) = 0;
  /// Whether all that was submitted has ended. Waits only if `limit` allows it. Throws as
  /// `advance`.
  virtual bool settle(const SliceEnd& /*limit*/) { return true; }
  /// Waits for what is in flight, which may use the CPU's memory, and forgets it.
  virtual void abandon() noexcept {}
  /// These two enclose the `advance` and `settle` calls of one slice of a run.
  virtual void begin_slice(const SliceEnd& /*limit*/) {}
  virtual void end_slice() {}
  /// The estimated share of the plan that is done.
  virtual double progress() const = 0;
  virtual size_t arena_bytes() const = 0;
  /// How often `prepare` must run a plan for later runs to take their usual time.
  virtual int warm_up_runs() const { return 1; }

  /// Grows the tensor's `device_storage`, and keeps its content.
  virtual void reserve_on_device(Held& /*tensor*/, size_t /*bytes*/) {}
  /// Gives a result that only the CPU has its `place` on the device.
  virtual void upload(Held& /*tensor*/) {}
  virtual std::unique_ptr<ImageStage> make_image_stage(const Port& port, bool is_input) = 0;
  /// Does ahead of time what the first image conversion between these types would.
  virtual void prepare_conversion(DataType /*source*/, DataType /*target*/) {}
  /// Takes over what the game may still use of `old`, which is idle and is being replaced.
  virtual void inherit(Executor& /*old*/) {}
  /// Null if the game cannot share a device with this back end.
  virtual DeviceAccess* device() { return nullptr; }

  kernels::RandomKeys random;
  bool profiling = false;
  /// Keeps the run on the thread that drives it.
  bool alone = false;
  Timeline timeline;
};

}  // namespace hunch
