// For tools that look inside a worker. Each call counts as using it.
#pragma once

#include "hunch/context.h"
#include "layers/custom_registry.h"
#include "plan/step_work.h"

namespace hunch {

/// Identifies the worker's compiled model, which changes with a hot reload or a fallback.
std::shared_ptr<const void> program_identity(const Worker& worker);
/// Whether a background task has the worker's run, so that its inputs and times must not be read.
bool runs_in_background(const Worker& worker);
/// The tensor that an input holds now. Nothing if it is not set, or if only a device has it.
std::optional<TensorView> present_input(const Worker& worker, size_t input);
/// Whether the latest run made a sequence for this output. Such a run fails, since a worker's
/// outputs are tensors.
bool made_sequence(const Worker& worker, size_t output);

/// One for each step of `Worker::profile`. A step that is not a kernel on the CPU counts nothing.
std::vector<StepWork> work_of_steps(const Worker& worker);

/// The custom layers of the worker's context, including those that are registered later.
std::shared_ptr<CustomRegistry> custom_layers_of(const Worker& worker);
/// Makes a context that has not been used yet share these custom layers in place of its own.
void share_custom_layers(Context& context, std::shared_ptr<CustomRegistry> layers);

}  // namespace hunch
