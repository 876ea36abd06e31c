// Work at the edge of a run that is no layer, such as converting a texture. It goes through the
// worker's Executor, so it is sliced, threaded and profiled like any step.
#pragma once

#include "hunch/model.h"
#include "plan/plan.h"

namespace hunch {

/// A hot reload hands a stage to another worker, so it must not point into its worker or Program.
class Stage {
 public:
  virtual ~Stage() = default;

  /// A hand-made plan that fills `tensor.storage` (an input's stage) or reads `tensor.data` (an
  /// output's). It needs `steps`, as many `info` with a `kernel` name, `scratch_bytes` and
  /// `estimated_ns`. The plan stays the stage's own.
  ///
  /// On a GPU the tensor is at `tensor.place` instead, and the steps are the back end's commands.
  ///
  /// Called in each run just before the plan runs, on the thread that drives the run. It should not
  /// allocate, and throws to fail the run. `prepare` calls it too, to make room; the plan of an
  /// output's stage is then not run.
  virtual Plan& plan_for(const Held& tensor) = 0;
  /// Whether its plan has steps for the CPU.
  virtual bool needs_host() const { return false; }
  /// Lets go of what it retains of the game's. It is set again before its next plan.
  virtual void unbind() {}
  /// Takes the texture options and the quantisation of the port that a hot reload put in its place.
  virtual void follow(const Port& /*port*/) {}
  /// Whether an input's stage quantises real values, and does not write raw bytes or floats.
  virtual bool writes_real_values() const { return false; }
  /// The same request for a worker on the CPU. Null if it needs the device.
  virtual std::unique_ptr<Stage> on_host(const Port& /*port*/) const { return nullptr; }
};

}  // namespace hunch
