#include "worker/leave_device.h"

#include <algorithm>

namespace hunch {

bool needs_device(const WorkerState& worker) {
  const Ports& ports = worker.ports;
  const auto is_games = [](const InputPort& port) {
    return port.retained || (port.staging.active && port.staging.repeats);
  };
  return std::ranges::any_of(ports.inputs, is_games) ||
         std::ranges::any_of(ports.outputs, &OutputPort::on_device);
}

void fetch_input(WorkerState& worker, size_t index) {
  const Engine& engine = worker.engine;
  Held& held = engine.input(index);
  if (!held.device_only) return;
  engine.grow(held, held.view().size_bytes());
  const bool is_filled_anew = worker.ports.inputs[index].staging.active;
  if (!is_filled_anew) engine.device().read_back(held, held.storage.data());
  held.show({held.type, held.shape, held.storage.data()});
}

void leave_device(WorkerState& worker) {
  const Engine& engine = worker.engine;
  Ports& ports = worker.ports;
  const auto on_host = [](const Staging& staging, const Port& port) {
    return staging.stage ? staging.stage->on_host(port) : nullptr;
  };
  std::vector<std::unique_ptr<Stage>> stages;
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    stages.push_back(on_host(ports.inputs[i].staging, worker.program().inputs[i]));
    engine.grow(engine.input(i), engine.input(i).view().size_bytes());
  }
  for (size_t i = 0; i < ports.outputs.size(); ++i) {
    stages.push_back(on_host(ports.outputs[i].staging, worker.program().outputs[i]));
  }
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    if (!ports.inputs[i].staging.active) fetch_input(worker, i);
  }

  // Nothing fails from here on.
  auto stage = stages.begin();
  const auto leave = [&](Staging& staging, Held& held) {
    staging.stage = std::move(*stage++);
    staging.latest = nullptr;
    held.place = {};
    held.device_only = false;
    held.device_storage = {};
  };
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    fetch_input(worker, i);
    leave(ports.inputs[i].staging, engine.input(i));
  }
  const auto lock = ports.outlets->lock_to_write();
  for (OutputPort& output : ports.outputs) leave(output.staging, output.published);
}

}  // namespace hunch
