#include "worker/ports.h"

#include <algorithm>

#include "base/aligned_memory.h"
#include "base/limit_checks.h"
#include "tensor/convert.h"
#include "worker/worker_state.h"

namespace hunch {

void InputPort::unbind() {
  staging.unbind();
  holds_image = is_reread = false;
  given.type = DataType::undefined;
  connection.reset();
  if (owner.data_type() != DataType::undefined) owner = {};
  if (retained) retained = {};
}

Ports::Ports(WorkerState& worker, const Engine& engine)
    : inputs(engine.program().inputs.size()),
      outputs(engine.program().outputs.size()),
      outlets(std::make_shared<Outlets>(worker, outputs.size())),
      worker_(worker),
      engine_(engine) {
  restored_inputs.reserve(inputs.size());
}

void Ports::check_input(size_t index, DataType type, const Shape& shape) const {
  const Held& held = engine_.input(index);
  if (type != DataType::undefined && held.type == type && held.shape == shape) return;
  const Port& port = program().inputs[index];
  const DataType declared = port.descriptor.data_type();
  if (size_of(type) == 0 || (declared != DataType::undefined && type != declared) ||
      !shape.valid() || !port.descriptor.accepts(shape)) {
    fail(ErrorCode::invalid_argument, "input '{}' should be {}, but is {} {}", port.name,
         to_string(port.descriptor), to_string(type), to_string(shape));
  }
  with_context([&] { return text("input '{}'", port.name); },
               [&] { check_tensor_size(program().limits, type, shape); });
}

void Ports::require_not_fed_back(size_t input, const char* action) const {
  if (const int source = inputs[input].source; source >= 0) {
    fail(ErrorCode::invalid_argument, "cannot {}: output '{}' is fed back into input '{}'", action,
         program().outputs[static_cast<size_t>(source)].name, program().inputs[input].name);
  }
}

DataType Ports::stored_type(size_t index, DataType given) const {
  const TensorDescriptor& declared = program().inputs[index].descriptor;
  return declared.is_quantized() && is_floating_point(given) ? declared.data_type() : given;
}

void Ports::store_input(size_t index, const TensorView& value, Held& held) const {
  const DataType type = stored_type(index, value.type);
  const Quantization& quantization = program().inputs[index].descriptor.quantization();
  held.storage.reserve(program().allocator, TensorView(type, value.shape, nullptr).size_bytes());
  if (type != value.type) {
    convert_elements(value, {}, type, quantization, held.storage.data());
  } else if (const size_t bytes = value.size_bytes(); bytes > 0) {
    std::memmove(held.storage.data(), value.data, bytes);
  }
  held.show({type, value.shape, held.storage.data()});
}

void Ports::set_input(size_t index, const TensorView& value, bool copy) {
  worker_.require_idle("set an input");
  const DataType type = stored_type(index, value.type);
  check_input(index, type, value.shape);
  if ((!value.data && value.size_bytes() > 0) ||
      (!copy && !is_aligned(value.data, size_of(value.type)))) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is {}", program().inputs[index].name,
         value.data ? "not aligned for its type" : "null");
  }
  if (!copy) require_not_fed_back(index, "bind the input");
  InputPort& port = inputs[index];
  TensorView floats;
  if (type == value.type) {
    copy ? store_input(index, value, engine_.input(index)) : engine_.input(index).show(value);
    port.gets_codes = true;
  } else if (copy) {
    floats = {DataType::float32, value.shape, nullptr};
    port.float_copy.reserve(program().context->options.allocator, floats.size_bytes(), SIZE_MAX);
    store_input(index, value, engine_.input(index));
    convert_elements(value, {}, floats.type, {}, port.float_copy.data());
  } else {
    engine_.show_own_storage(index, type, value.shape);
    floats = value;
  }
  port.unbind();
  if (type == value.type) return;
  port.given = floats;
  port.is_reread = !copy;
}

void Ports::bind_input(size_t index, const TensorView& value, const Tensor& owner) {
  std::optional<Outlets::Found> found = Outlets::find(value.data);
  if (found) return connect(index, *std::move(found), &value, false);
  set_input(index, value, false);
  inputs[index].owner = owner;
  protect_from_outputs(index);
}

void Ports::protect_from_outputs(size_t index) {
  const Held& held = engine_.input(index);
  if (inputs[index].is_reread || held.device_only) return;
  const auto overlaps = [&](const OutputPort& output) {
    if (output.bound.empty()) return false;
    const std::span<const std::byte> read = held.view().bytes();
    const std::less<const std::byte*> before;
    return before(read.data(), output.bound.data() + output.bound.size()) &&
           before(output.bound.data(), read.data() + read.size());
  };
  if (std::ranges::none_of(outputs, overlaps)) return;
  inputs[index].given = held.view();
  inputs[index].is_reread = true;
}

void Ports::connect(size_t index, Outlets::Found source, const TensorView* view, bool on_device) {
  worker_.require_idle("set an input");
  require_not_fed_back(index, "bind the input");
  Connection connection(worker_, index, std::move(source), view, on_device);
  inputs[index].unbind();
  inputs[index].connection = std::move(connection);
}

void Ports::refresh_input(size_t index) {
  InputPort& port = inputs[index];
  if (port.is_reread) store_input(index, port.given, engine_.input(index));
  if (port.connection) port.connection->refresh(worker_, index);
}

void Ports::bind_output(size_t index, std::span<std::byte> memory) {
  worker_.require_idle("bind an output");
  const Port& port = program().outputs[index];
  if (!memory.empty() &&
      (!memory.data() ||
       !is_aligned(memory.data(), std::max<size_t>(size_of(port.descriptor.data_type()), 1)))) {
    fail(ErrorCode::invalid_argument, "the memory for output '{}' is {}", port.name,
         memory.data() ? "not aligned for its type" : "null");
  }
  for (size_t i = 0; i < inputs.size() && !memory.empty(); ++i) {
    if (inputs[i].source == static_cast<int>(index)) require_not_fed_back(i, "bind the output");
  }
  if (!memory.empty()) outputs[index].expose_codes();
  outputs[index].bound = memory;
  outputs[index].on_device = false;
  outputs[index].staging.unbind();
  for (size_t i = 0; i < inputs.size(); ++i) protect_from_outputs(i);
}

const Held& Ports::readable(size_t index) const {
  worker_.require_prepared("read an output");
  if (outputs[index].published.type == DataType::undefined) {
    fail(ErrorCode::invalid_state, "output '{}' is not ready: {}", program().outputs[index].name,
         worker_.finished.count == 0 ? "no run has finished"
                                     : "the run that writes its bound memory has not finished");
  }
  if (outputs[index].published.device_only) {
    fail(ErrorCode::invalid_state, "output '{}' was kept on the device; see device_output",
         program().outputs[index].name);
  }
  return outputs[index].published;
}

TensorView Ports::give_output(const Binding& binding) const {
  const size_t index = output_index(binding);
  outputs[index].expose_codes();
  return readable(index).view();
}

void Ports::track_outputs() const {
  for (size_t i = 0; i < outputs.size(); ++i)
    outlets->track(i, outputs[i].published, engine_.result(i));
}

std::unique_ptr<Stage>& Ports::input_stage(size_t index) {
  worker_.require_idle("set an input");
  require_not_fed_back(index, "convert into the input");
  inputs[index].staging.latest = nullptr;
  return inputs[index].staging.stage;
}

std::unique_ptr<Stage>& Ports::output_stage(size_t index) {
  worker_.require_idle("bind an output");
  outputs[index].staging.latest = nullptr;
  return outputs[index].staging.stage;
}

void Ports::stage_input(size_t index, DataType type, const Shape& shape, bool repeats) {
  input_stage(index);
  check_input(index, type, shape);
  Held& held = engine_.input(index);
  const size_t bytes = TensorView(type, shape, nullptr).size_bytes();
  engine_.grow_on_device(held, bytes);
  if (held.device_storage) {
    held.show_on_device(type, shape, {held.device_storage.get()});
  } else {
    held.storage.reserve(program().allocator, bytes);
    held.show({type, shape, held.storage.data()});
  }
  // The caller gives the stage its new pixels afterwards.
  inputs[index].unbind();
  inputs[index].holds_image = true;
  inputs[index].staging.repeats = repeats;
  inputs[index].staging.active = true;
}

void Ports::stage_output(size_t index, bool on_device) {
  output_stage(index);
  outputs[index].bound = {};
  outputs[index].on_device = on_device;
  outputs[index].staging.active = true;
}

}  // namespace hunch
