// A worker's state: outputs that are fed back into inputs, and saving and restoring them.
#pragma once

#include "worker/worker_state.h"

namespace hunch {

/// `by_model` says that the link and its start are the model's own, and not the game's.
void feed_back(WorkerState& worker, const Binding& output, const Binding& input,
               const TensorView& initial, bool by_model);
/// Gives a state its published output, in the input's own scale.
void feed_input(WorkerState& worker, size_t index);
/// Of `Worker::save_state`.
size_t state_size(const WorkerState& worker);

}  // namespace hunch
