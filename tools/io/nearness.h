// The least time in which this machine could do each step of a run, by its arithmetic or by its
// memory. docs/cli.md explains the figure.
#pragma once

#include "internal.h"
#include "tools/io/machine_speed.h"

namespace hunch::io {

struct StepLimit {
  double seconds = 0;  // of all its rounds; 0 if the step has no limit that is known
  bool by_memory = false;

  /// The limit over the time `taken`: 1 at the limit, and 0 if either is unknown.
  double nearness(double taken) const { return taken > 0 ? seconds / taken : 0; }
  const char* bound() const { return by_memory ? "memory" : "arithmetic"; }
};

/// The least that a run touches before it comes back to a weight.
double footprint_of(std::span<const StepWork> run);

/// One for each step. `machine` should have been measured up to the run's footprint.
std::vector<StepLimit> limits_of(std::span<const StepWork> run, const MachineSpeed& machine);

}  // namespace hunch::io
