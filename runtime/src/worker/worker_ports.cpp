// A worker's inputs and outputs, and the state that feeds the one into the other.
#include <algorithm>

#include "backends/opencl/device.h"
#include "base/aligned_memory.h"
#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/notes.h"
#include "tensor/convert.h"
#include "worker/saved_state.h"
#include "worker/worker_state.h"

namespace hunch {

size_t WorkerState::input_index(const Binding& binding) const {
  const std::optional<size_t> found = program_->input_index.find(binding);
  return found ? *found : find_port(program_->inputs, binding, "input");  // which throws
}

size_t WorkerState::output_index(const Binding& binding) const {
  const std::optional<size_t> found = program_->output_index.find(binding);
  return found ? *found : find_port(program_->outputs, binding, "output");
}

void WorkerState::check_input(size_t index, DataType type, const Shape& shape) const {
  const Held& held = input(index);
  if (type != DataType::undefined && held.type == type && held.shape == shape) return;
  const Port& port = program_->inputs[index];
  const DataType declared = port.descriptor.data_type();
  if (size_of(type) == 0 || (declared != DataType::undefined && type != declared) ||
      !shape.valid() || !port.descriptor.accepts(shape)) {
    fail(ErrorCode::invalid_argument, "input '{}' should be {}, but is {} {}", port.name,
         to_string(port.descriptor), to_string(type), to_string(shape));
  }
  with_context([&] { return text("input '{}'", port.name); },
               [&] { check_tensor_size(program_->limits, type, shape); });
}

void WorkerState::require_not_fed_back(size_t input_index, const char* action) const {
  if (const int source = inputs_[input_index].source; source >= 0) {
    fail(ErrorCode::invalid_argument, "cannot {}: output '{}' is fed back into input '{}'", action,
         program_->outputs[static_cast<size_t>(source)].name, program_->inputs[input_index].name);
  }
}

void WorkerState::bind_output(const Binding& binding, std::span<std::byte> memory) {
  require_idle("bind an output");
  const size_t index = output_index(binding);
  const Port& port = program_->outputs[index];
  if (!memory.empty() &&
      (!memory.data() ||
       !is_aligned(memory.data(), std::max<size_t>(size_of(port.descriptor.data_type()), 1)))) {
    fail(ErrorCode::invalid_argument, "the memory for output '{}' is {}", port.name,
         memory.data() ? "not aligned for its type" : "null");
  }
  for (size_t i = 0; i < inputs_.size() && !memory.empty(); ++i) {
    if (inputs_[i].source == static_cast<int>(index)) require_not_fed_back(i, "bind the output");
  }
  if (!memory.empty()) expose_codes(index);
  outputs_[index].bound = memory;
  outputs_[index].on_device = false;
  outputs_[index].staging.unbind();
  for (size_t i = 0; i < inputs_.size(); ++i) protect_from_outputs(i);
}

TensorView WorkerState::output(const Binding& binding) const {
  const size_t index = output_index(binding);
  expose_codes(index);
  return readable(index).view();
}

const Held& WorkerState::readable(size_t index) const {
  if (published(index).type == DataType::undefined) {
    fail(ErrorCode::invalid_state, "output '{}' is not ready: {}", program_->outputs[index].name,
         runs_ == 0 ? "no run has finished"
                    : "the run that writes its bound memory has not finished");
  }
  if (published(index).device_only) {
    fail(ErrorCode::invalid_state, "output '{}' was kept on the device; see device_output",
         program_->outputs[index].name);
  }
  return published(index);
}

std::unique_ptr<Stage>& WorkerState::input_stage(size_t index) {
  require_idle("set an input");
  require_not_fed_back(index, "convert into the input");
  inputs_[index].staging.latest = nullptr;
  return inputs_[index].staging.stage;
}

std::unique_ptr<Stage>& WorkerState::output_stage(size_t index) {
  require_idle("bind an output");
  outputs_[index].staging.latest = nullptr;
  return outputs_[index].staging.stage;
}

void WorkerState::stage_input(size_t index, DataType type, const Shape& shape, bool repeats) {
  input_stage(index);
  check_input(index, type, shape);
  Held& held = input(index);
  const size_t bytes = TensorView(type, shape, nullptr).size_bytes();
  if (target_) {
    grow_on_device(held, bytes);
    held.show({type, shape, nullptr});
    held.place = {held.device_storage->get()};
    held.device_only = true;
  } else {
    held.storage.reserve(program_->allocator, bytes);
    held.show({type, shape, held.storage.data()});
  }
  // The stage has its new pixels from the caller afterwards.
  unbind_input(index);
  inputs_[index].holds_image = true;
  inputs_[index].staging.repeats = repeats;
  inputs_[index].staging.active = true;
}

void WorkerState::stage_output(size_t index) {
  output_stage(index);
  outputs_[index].bound = {};
  outputs_[index].on_device = false;
  outputs_[index].staging.active = true;
}

void WorkerState::feed_back(const Binding& output, const Binding& input_binding,
                            const TensorView& initial, bool by_model) {
  require_idle("feed an output back");
  const size_t from = output_index(output);
  const size_t to = input_index(input_binding);
  const Port& port = program_->inputs[to];
  if (inputs_[to].source != static_cast<int>(from)) require_not_fed_back(to, "feed it twice");
  if (!outputs_[from].bound.empty()) {
    fail(ErrorCode::invalid_argument, "cannot feed output '{}' back: it is bound",
         program_->outputs[from].name);
  }
  Tensor zeros;
  if (initial.type == DataType::undefined) {
    const std::optional<Shape> shape = port.descriptor.fixed_shape();
    if (!shape || port.descriptor.data_type() == DataType::undefined) {
      fail(ErrorCode::invalid_argument, "input '{}' is {}: give it an initial value", port.name,
           to_string(port.descriptor));
    }
    check_input(to, port.descriptor.data_type(), *shape);
    const bool is_quantized = port.descriptor.is_quantized();
    zeros = unwrap(
        Tensor::zeros(is_quantized ? DataType::float32 : port.descriptor.data_type(), *shape));
  }
  const TensorView& value = initial.type == DataType::undefined ? zeros.view() : initial;
  check_input(to, stored_type(to, value.type), value.shape);
  if (!value.data && value.size_bytes() > 0) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is null", port.name);
  }
  Held start;
  store_input(to, value, start);
  inputs_[to].gets_codes |= !by_model && start.type == value.type;
  inputs_[to].initial = std::move(start);
  inputs_[to].source = static_cast<int>(from);
  unbind_input(to);
  input(to).show(inputs_[to].initial.view());
}

void WorkerState::reset_state() {
  require_idle("reset the state");
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].source < 0) continue;
    input(i).show(inputs_[i].initial.view());
    unbind_input(i);
  }
  seed_ = options_.seed;
  random_position_ = 0;
}

void WorkerState::feed_input(size_t index) {
  const auto source = static_cast<size_t>(inputs_[index].source);
  const Held& value = published(source);
  const TensorDescriptor& from = program_->outputs[source].descriptor;
  const TensorDescriptor& to = program_->inputs[index].descriptor;
  inputs_[index].given.type = DataType::undefined;
  if (!differ_in_scale(from, to)) return input(index).show(value);
  if (value.device_only) read_back(value, const_cast<std::byte*>(value.data));
  show_own_storage(index, value.type, value.shape);
  convert_elements(value.view(), from.quantization(), value.type, to.quantization(),
                   input(index).storage.data());
}

void WorkerState::feed_outputs_back() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].source >= 0) feed_input(i);
    inputs_[i].staging.active &= inputs_[i].staging.repeats;
  }
}

size_t WorkerState::fed_back_count() const {
  return static_cast<size_t>(
      std::ranges::count_if(inputs_, [](const Input& port) { return port.source >= 0; }));
}

size_t WorkerState::write_state(StateWriter writer) const {
  writer.number(seed_);
  writer.number(random_position_);
  writer.number(static_cast<uint32_t>(fed_back_count()));
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].source < 0) continue;
    writer.header(program_->inputs[i], input(i).type, input(i).shape);
    writer.bytes(input(i).view().bytes());
  }
  return writer.finish();
}

size_t WorkerState::state_size() const { return write_state({}); }

size_t WorkerState::save_state(std::span<std::byte> buffer) const {
  read_state_back();
  return write_state({buffer, StateKind::worker, state_size()});
}

void WorkerState::restore_state(std::span<const std::byte> buffer) {
  require_idle("restore a state");
  StateReader start(buffer, StateKind::worker);
  const auto seed = start.number<uint64_t>();
  const auto position = start.number<uint64_t>();
  start.expect_tensors(fed_back_count());
  const auto for_each_tensor = [&](auto visit) {
    StateReader reader = start;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].source < 0) continue;
      SavedTensor value = reader.header(program_->inputs[i]);
      value.data = reader.bytes(value.size_bytes()).data();
      visit(i, value);
    }
    reader.expect_end();
  };

  // All that can fail comes before the first change.
  for_each_tensor([&](size_t i, const TensorView& value) {
    with_context([] { return "the saved state"; },
                 [&] { check_input(i, value.type, value.shape); });
    grow(input(i), value.size_bytes());
  });
  for_each_tensor([&](size_t i, const SavedTensor& value) {
    value.copy_to(program_->inputs[i], input(i).storage.data());
    input(i).show({value.type, value.shape, input(i).storage.data()});
    unbind_input(i);
  });
  seed_ = seed;
  random_position_ = position;
}

}  // namespace hunch
