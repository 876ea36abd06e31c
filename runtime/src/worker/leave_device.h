// Brings a worker's ports from its device to the CPU, for a fallback or a hot reload.
#pragma once

#include "worker/worker_state.h"

namespace hunch {

/// Whether the game has bound memory of the device's, or wants outputs kept there.
bool needs_device(const WorkerState& worker);
inline bool can_leave_device(const WorkerState& worker) {
  return worker.engine.executor().device() && !needs_device(worker);
}
/// Brings an input that only the device has to the CPU.
void fetch_input(WorkerState& worker, size_t index);
/// Makes the ports fit for a worker on the CPU. If this throws, they still suit the device.
void leave_device(WorkerState& worker);

}  // namespace hunch
