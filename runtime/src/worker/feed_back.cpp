#include "worker/feed_back.h"

#include <algorithm>

#include "tensor/convert.h"
#include "worker/saved_state.h"

namespace hunch {
namespace {

size_t state_count(const Ports& ports) {
  return static_cast<size_t>(
      std::ranges::count_if(ports.inputs, [](const InputPort& port) { return port.source >= 0; }));
}

size_t write_state(const WorkerState& worker, StateWriter writer) {
  writer.number(worker.random.seed);
  writer.number(worker.random.position);
  writer.number(static_cast<uint32_t>(state_count(worker.ports)));
  for (size_t i = 0; i < worker.ports.inputs.size(); ++i) {
    if (worker.ports.inputs[i].source < 0) continue;
    const Held& state = worker.engine.input(i);
    writer.header(worker.program().inputs[i], state.type, state.shape);
    writer.bytes(state.view().bytes());
  }
  return writer.finish();
}

void restore(WorkerState& worker, std::span<const std::byte> buffer) {
  const Engine& engine = worker.engine;
  Ports& ports = worker.ports;
  worker.require_idle("restore a state");
  StateReader start(buffer, StateKind::worker);
  const auto seed = start.number<uint64_t>();
  const auto position = start.number<uint64_t>();
  start.expect_tensors(state_count(ports));
  const auto is_state = [&](size_t i) { return ports.inputs[i].source >= 0; };
  const auto for_each_tensor = [&](auto visit) {
    StateReader reader = start;
    ports.restored_inputs.clear();
    for (size_t place = 0; place < ports.inputs.size(); ++place) {
      if (!is_state(place)) continue;
      SavedTensor value = reader.header();
      value.data = reader.bytes(value.size_bytes()).data();
      visit(value.take_input(worker.program().inputs, place, is_state, ports.restored_inputs),
            value);
    }
    reader.expect_end();
  };

  // All that can fail comes before the first change.
  for_each_tensor([&](size_t i, const TensorView& value) {
    with_context("the saved state", [&] { ports.check_input(i, value.type, value.shape); });
    engine.grow(engine.input(i), value.size_bytes());
  });
  for_each_tensor([&](size_t i, const SavedTensor& value) {
    value.copy_to(worker.program().inputs[i], engine.input(i).storage.data());
    engine.show_own_storage(i, value.type, value.shape);
    ports.inputs[i].unbind();
  });
  worker.random = {seed, position};
}

}  // namespace

void feed_back(WorkerState& worker, const Binding& output, const Binding& input_binding,
               const TensorView& initial, bool by_model) {
  Ports& ports = worker.ports;
  worker.require_idle("feed an output back");
  const size_t from = ports.output_index(output);
  const size_t to = ports.input_index(input_binding);
  const Port& port = worker.program().inputs[to];
  if (ports.inputs[to].source != static_cast<int>(from))
    ports.require_not_fed_back(to, "feed it twice");
  if (!ports.outputs[from].bound.empty()) {
    fail(ErrorCode::invalid_argument, "cannot feed output '{}' back: it is bound",
         worker.program().outputs[from].name);
  }
  Tensor zeros;
  if (initial.type == DataType::undefined) {
    const std::optional<Shape> shape = port.descriptor.fixed_shape();
    if (!shape || port.descriptor.data_type() == DataType::undefined) {
      fail(ErrorCode::invalid_argument, "input '{}' is {}: give it an initial value", port.name,
           to_string(port.descriptor));
    }
    ports.check_input(to, port.descriptor.data_type(), *shape);
    const bool is_quantized = port.descriptor.is_quantized();
    zeros = unwrap(
        Tensor::zeros(is_quantized ? DataType::float32 : port.descriptor.data_type(), *shape));
  }
  const TensorView& value = initial.type == DataType::undefined ? zeros.view() : initial;
  ports.check_input(to, ports.stored_type(to, value.type), value.shape);
  if (!value.data && value.size_bytes() > 0) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is null", port.name);
  }
  Held start;
  ports.store_input(to, value, start);
  ports.inputs[to].gets_codes |= !by_model && start.type == value.type;
  ports.inputs[to].initial = std::move(start);
  ports.inputs[to].source = static_cast<int>(from);
  ports.inputs[to].unbind();
  worker.engine.input(to).show(ports.inputs[to].initial.view());
}

void feed_input(WorkerState& worker, size_t index) {
  const Engine& engine = worker.engine;
  Ports& ports = worker.ports;
  const auto source = static_cast<size_t>(ports.inputs[index].source);
  const Held& value = ports.outputs[source].published;
  const TensorDescriptor& from = worker.program().outputs[source].descriptor;
  const TensorDescriptor& to = worker.program().inputs[index].descriptor;
  ports.inputs[index].given.type = DataType::undefined;
  if (!differ_in_scale(from, to)) return engine.input(index).show(value);
  engine.read_back(value);
  engine.show_own_storage(index, value.type, value.shape);
  convert_elements(value.view(), from.quantization(), value.type, to.quantization(),
                   engine.input(index).storage.data());
}

Status Worker::feed_back(Binding output, Binding input, const TensorView& initial) {
  return guarded([&] { hunch::feed_back(*state_, output, input, initial, false); });
}

Status Worker::reset_state() {
  return guarded([&] {
    state_->require_idle("reset the state");
    for (size_t i = 0; i < inputs().size(); ++i) {
      InputPort& port = state_->ports.inputs[i];
      if (port.source < 0) continue;
      state_->engine.input(i).show(port.initial.view());
      port.unbind();
    }
    state_->random = {state_->options.seed, 0};
  });
}

size_t state_size(const WorkerState& worker) {
  return worker.preparing() ? worker.preparing()->state_size : write_state(worker, {});
}

size_t Worker::state_size() const { return hunch::state_size(*state_); }

Result<size_t> Worker::save_state(std::span<std::byte> buffer) const {
  return guarded([&] {
    state_->require_prepared("save the state");
    {
      const auto lock = state_->ports.outlets->lock_to_write();
      for (size_t i = 0; i < inputs().size(); ++i) {
        if (state_->ports.inputs[i].source >= 0) state_->engine.read_back(state_->engine.input(i));
      }
    }
    return write_state(*state_, {buffer, StateKind::worker, state_size()});
  });
}

Status Worker::restore_state(std::span<const std::byte> buffer) {
  return guarded([&] { restore(*state_, buffer); });
}

}  // namespace hunch
