#include "worker/inspection.h"

#include <algorithm>

#include "worker/worker_state.h"

namespace hunch {
namespace {

/// Calls `visit` with each step of the latest run, and with its type in case it has no layer.
template <class Visit>
void for_each_step(const WorkerState& worker, Visit visit) {
  if (worker.in_background()) return;
  std::vector<const Plan*> plans;
  for (const InputPort& port : worker.ports.inputs) {
    if (port.staging.latest) plans.push_back(port.staging.latest);
  }
  const auto input_plans = std::ssize(plans);
  std::ranges::copy(worker.cursor.latest_plans(), std::back_inserter(plans));
  for (const OutputPort& port : worker.ports.outputs) {
    if (port.staging.latest) plans.push_back(port.staging.latest);
  }
  for (ptrdiff_t position = 0; const Plan* plan : plans) {
    const char* edge = position++ < input_plans ? "Input" : "Output";
    for (const StepInfo& info : plan->info) {
      if (!info.kernel.empty()) visit(info, edge);
    }
  }
}

std::vector<StepProfile> profile_of(const WorkerState& worker) {
  std::vector<StepProfile> steps;
  for_each_step(worker, [&](const StepInfo& info, const char* edge) {
    StepProfile& step = steps.emplace_back(StepProfile{
        info.round_ns > 0 ? info.kernel + " in bands" : info.kernel,
        info.layers.empty() ? (info.kernel == "upload" ? "Input" : edge) : info.layers[0]->type(),
        {},
        info.shape,
        info.multiply_adds,
        info.runs,
        std::chrono::nanoseconds(info.total_ns),
        std::chrono::nanoseconds(info.last_ns)});
    if (!info.is_fallback) step.backend = worker.program().backend;
    step.arena_bytes = info.arena_bytes;
    for (const Layer* layer : info.layers) {
      step.layers.push_back(layer->name());
      step.layers.insert(step.layers.end(), layer->absorbed().begin(), layer->absorbed().end());
    }
  });
  return steps;
}

std::vector<TimelineSlice> slices_of(const WorkerState& worker) {
  if (worker.in_background()) worker.require_idle("export the trace");
  return worker.engine.executor().timeline.slices();
}

}  // namespace

std::vector<StepProfile> Worker::profile() const {
  Result<std::vector<StepProfile>> steps = guarded([&] { return profile_of(*state_); });
  return steps ? *std::move(steps) : std::vector<StepProfile>();
}

void Worker::set_profiling(bool on) {
  state_->options.profile = on;
  if (!state_->in_background()) state_->engine.executor().profiling = on;
}

Result<std::vector<TimelineSlice>> Worker::timeline() const {
  return guarded([&] { return slices_of(*state_); });
}

Result<std::string> Worker::trace() const {
  return guarded([&] { return to_trace_json(slices_of(*state_), model().name()); });
}

std::shared_ptr<const void> program_identity(const Worker& worker) {
  return WorkerAccess::state(worker).engine.shared_program();
}

bool runs_in_background(const Worker& worker) {
  return WorkerAccess::state(worker).in_background();
}

std::optional<TensorView> present_input(const Worker& worker, size_t input) {
  if (WorkerAccess::state(worker).is_preparing()) return std::nullopt;
  const Held& value = WorkerAccess::state(worker).engine.input(input);
  if (value.type == DataType::undefined || value.device_only) return std::nullopt;
  return value.view();
}

bool made_sequence(const Worker& worker, size_t output) {
  return WorkerAccess::state(worker).engine.plans().result(output).is_sequence();
}

std::vector<StepWork> work_of_steps(const Worker& worker) {
  std::vector<StepWork> steps;
  for_each_step(WorkerAccess::state(worker),
                [&](const StepInfo& info, const char*) { steps.push_back(info.work); });
  return steps;
}

std::shared_ptr<CustomRegistry> custom_layers_of(const Worker& worker) {
  return WorkerAccess::state(worker).context().custom_layers;
}

void share_custom_layers(Context& context, std::shared_ptr<CustomRegistry> layers) {
  ContextAccess::state(context)->custom_layers = std::move(layers);
}

}  // namespace hunch
