// Does ahead of time what would make a worker's first frames slow.
#pragma once

#include "worker/worker_state.h"

namespace hunch {

/// The work of `Worker::prepare`, on the present back end.
void prepare_backend(WorkerState& worker, std::span<const InputRange> ranges);
/// Runs on the present inputs as `Worker::prepare` does, and leaves the engine's results filled.
void rehearse(WorkerState& worker);
/// Finds the first plan for the present inputs. True if it had to make one.
bool plan_ahead(WorkerState& worker);
/// Runs write the two sets of outputs in turn. This gives both the room that either has.
void make_room_for_outputs(WorkerState& worker);

}  // namespace hunch
