// What profilers and the editor may read of a worker.
#include "internal.h"
#include "worker/worker_state.h"

namespace hunch {

Result<std::vector<TimelineSlice>> Worker::timeline() const {
  return guarded([&] { return state_->timeline().slices(); });
}

Result<std::string> Worker::trace() const {
  return guarded([&] { return to_trace_json(state_->timeline().slices(), model().name()); });
}

std::shared_ptr<const void> program_identity(const Worker& worker) {
  return WorkerAccess::state(worker).shared_program();
}

bool runs_in_background(const Worker& worker) {
  return WorkerAccess::state(worker).in_background();
}

std::optional<TensorView> present_input(const Worker& worker, size_t input) {
  const Held& value = WorkerAccess::state(worker).present_input(input);
  if (value.type == DataType::undefined || value.device_only) return std::nullopt;
  return value.view();
}

bool made_sequence(const Worker& worker, size_t output) {
  return WorkerAccess::state(worker).made_sequence(output);
}

std::shared_ptr<CustomRegistry> custom_layers_of(const Worker& worker) {
  return WorkerAccess::state(worker).context().custom_layers;
}

void share_custom_layers(Context& context, std::shared_ptr<CustomRegistry> layers) {
  ContextAccess::state(context)->custom_layers = std::move(layers);
}

}  // namespace hunch
