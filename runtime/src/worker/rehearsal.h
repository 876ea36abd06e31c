// Runs whose results are thrown away, and which leave the plans and the memory for later ones.
#pragma once

#include "worker/worker_state.h"

namespace hunch {

/// The largest shape of an output whose size the data decides.
struct OutputBound {
  size_t output = 0;
  Shape maximum;
};

/// Lets `body` plan, and keeps it out of the profile.
void outside_frame(WorkerState& worker, const std::function<void()>& body);

/// Runs on the present inputs, and then down the other paths that it finds, and up to `bounds`.
/// Leaves the engine's results filled.
void run_aside(WorkerState& worker, std::span<const OutputBound> bounds = {});

}  // namespace hunch
