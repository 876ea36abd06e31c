// Ports that are bound to the game's buffers on a GPU, or are left there.
#include "worker/worker_state.h"

namespace hunch {
namespace {

void bind_buffer(WorkerState& worker, size_t index, const DeviceTensor& value) {
  DeviceAccess& device = worker.engine.device();
  Ports& ports = worker.ports;
  worker.require_idle("set an input");
  ports.require_not_fed_back(index, "bind the input");
  std::optional<Outlets::Found> output = Outlets::find(value.data.buffer);
  if (!output) ports.check_input(index, value.type, value.shape);
  const TensorView view(value.type, value.shape, nullptr);
  DeviceMemory memory =
      with_context([&] { return describe_port(worker.program().inputs[index], true); },
                   [&] { return device.retain_input(value.data, view.size_bytes()); });
  if (output) {
    output->offset = value.data.offset;
    return ports.connect(index, *std::move(output), &view, true);
  }
  InputPort& port = ports.inputs[index];
  port.unbind();
  port.gets_codes = true;
  port.retained = std::move(memory);
  worker.engine.input(index).show_on_device(value.type, value.shape,
                                            {value.data.buffer, value.data.offset});
}

DeviceTensor device_output(const WorkerState& worker, const Binding& output, bool of_queued_run) {
  const size_t index = worker.ports.output_index(output);
  worker.require_prepared("read an output");
  worker.engine.device();  // throws if there is none
  const OutputPort& port = worker.ports.outputs[index];
  port.expose_codes();
  const Held& held = of_queued_run ? worker.engine.result(index) : port.published;
  if (held.type == DataType::undefined || !held.place.buffer) {
    fail(ErrorCode::invalid_state, "output '{}' is not on the device: {}",
         worker.program().outputs[index].name,
         held.type == DataType::undefined ? "no run has finished"
                                          : "its size is found on the CPU; call keep_on_device");
  }
  return {{held.place.buffer, held.place.offset}, held.type, held.shape};
}

}  // namespace

Status Worker::bind_device_input(Binding input, const DeviceTensor& value) {
  return guarded([&] { bind_buffer(*state_, state_->ports.input_index(input), value); });
}

Status Worker::bind_device_output(Binding output, const DeviceBuffer& memory) {
  return guarded([&] {
    Ports& ports = state_->ports;
    const size_t index = ports.output_index(output);
    DeviceAccess& device = state_->engine.device();
    std::unique_ptr<Stage>& stage = ports.output_stage(index);
    with_context([&] { return describe_port(outputs()[index], false); },
                 [&] { device.copy_out(stage, outputs()[index], memory); });
    ports.stage_output(index, true);
    ports.outputs[index].expose_codes();
  });
}

Status Worker::keep_on_device(Binding output) {
  return guarded([&] {
    OutputPort& port = state_->ports.outputs[state_->ports.output_index(output)];
    state_->engine.device();  // throws if there is none
    state_->require_idle("bind an output");
    port.bound = {};
    port.on_device = true;
    port.expose_codes();
  });
}

Result<DeviceTensor> Worker::device_output(Binding output) const {
  return guarded([&] { return hunch::device_output(*state_, output, state_->is_queued()); });
}

Result<DeviceTensor> RunHandle::device_output(Binding output) const {
  // Typed tensors ask this of every worker, and must not allocate for the answer.
  const auto worker = worker_.lock();
  if (worker && !worker->engine.executor().device())
    return Error{ErrorCode::invalid_argument, "not on a GPU"};
  return guarded([&] {
    const bool queued = pending() && worker->is_queued();
    if (!queued && !has_outputs()) unwrap(this->output(output));
    return hunch::device_output(*worker, output, queued);
  });
}

}  // namespace hunch
