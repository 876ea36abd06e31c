// Where a worker's inputs come from: the game's tensors, floats that are quantised on the way, and
// the outputs of workers.
#include <algorithm>

#include "backends/gpu/command.h"
#include "backends/opencl/device.h"
#include "base/aligned_memory.h"
#include "base/failure.h"
#include "tensor/convert.h"
#include "worker/worker_state.h"

namespace hunch {
namespace {

/// Whether elements of `type`, from a port `from`, are converted on their way into the port `to`.
bool is_converted(const TensorDescriptor& from, DataType type, const TensorDescriptor& to) {
  const bool are_codes = from.is_quantized() && type == from.data_type();
  if (to.is_quantized()) return are_codes || is_floating_point(type);
  return are_codes && is_floating_point(to.data_type());
}

}  // namespace

DataType WorkerState::stored_type(size_t index, DataType given) const {
  const TensorDescriptor& declared = program_->inputs[index].descriptor;
  return declared.is_quantized() && is_floating_point(given) ? declared.data_type() : given;
}

void WorkerState::store_input(size_t index, const TensorView& value, Held& held) const {
  const DataType type = stored_type(index, value.type);
  const Quantization& quantization = program_->inputs[index].descriptor.quantization();
  held.storage.reserve(program_->allocator, TensorView(type, value.shape, nullptr).size_bytes());
  if (type != value.type) {
    convert_elements(value, {}, type, quantization, held.storage.data());
  } else if (const size_t bytes = value.size_bytes(); bytes > 0) {
    std::memmove(held.storage.data(), value.data, bytes);
  }
  held.show({type, value.shape, held.storage.data()});
}

void WorkerState::show_own_storage(size_t index, DataType type, const Shape& shape) {
  Held& held = input(index);
  grow(held, TensorView(type, shape, nullptr).size_bytes());
  held.show({type, shape, held.storage.data()});
}

void WorkerState::set_input(size_t index, const TensorView& value, bool copy) {
  require_idle("set an input");
  const DataType type = stored_type(index, value.type);
  check_input(index, type, value.shape);
  if ((!value.data && value.size_bytes() > 0) ||
      (!copy && !is_aligned(value.data, size_of(value.type)))) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is {}", program_->inputs[index].name,
         value.data ? "not aligned for its type" : "null");
  }
  if (!copy) require_not_fed_back(index, "bind the input");
  Input& port = inputs_[index];
  TensorView floats;
  if (type == value.type) {
    copy ? store_input(index, value, input(index)) : input(index).show(value);
    port.gets_codes = true;
  } else if (copy) {
    floats = {DataType::float32, value.shape, nullptr};
    port.float_copy.reserve(context().options.allocator, floats.size_bytes(), SIZE_MAX);
    store_input(index, value, input(index));
    convert_elements(value, {}, floats.type, {}, port.float_copy.data());
  } else {
    show_own_storage(index, type, value.shape);
    floats = value;
  }
  unbind_input(index);
  if (type == value.type) return;
  port.given = floats;
  port.is_reread = !copy;
}

void WorkerState::bind_input(size_t index, const TensorView& value, const Tensor& owner) {
  std::optional<Outlets::Found> found = Outlets::find(value.data);
  if (found) return connect(index, *std::move(found), &value, false);
  set_input(index, value, false);
  inputs_[index].owner = owner;
  protect_from_outputs(index);
}

void WorkerState::protect_from_outputs(size_t index) {
  const Held& held = input(index);
  if (inputs_[index].is_reread || held.device_only) return;
  const auto overlaps = [&](const Output& output) {
    if (output.bound.empty()) return false;
    const std::span<const std::byte> read = held.view().bytes();
    const std::less<const std::byte*> before;
    return before(read.data(), output.bound.data() + output.bound.size()) &&
           before(output.bound.data(), read.data() + read.size());
  };
  if (std::ranges::none_of(outputs_, overlaps)) return;
  inputs_[index].given = held.view();
  inputs_[index].is_reread = true;
}

void WorkerState::unbind_input(size_t index) {
  Input& port = inputs_[index];
  port.staging.unbind();
  port.holds_image = port.is_reread = false;
  port.given.type = DataType::undefined;
  port.connection.reset();
  if (port.owner.data_type() != DataType::undefined) port.owner = {};
  if (port.retained) *port.retained = {};
}

void WorkerState::connect(size_t index, Outlets::Found source, const TensorView* view,
                          bool on_device) {
  require_idle("set an input");
  require_not_fed_back(index, "bind the input");
  Connection connection{std::move(source.outlets), source.output, on_device};
  {
    const auto lock = connection.outlets->lock_to_read();
    const WorkerState& other = connected_worker(index, connection);
    const TensorDescriptor& from = other.program_->outputs[source.output].descriptor;
    const TensorDescriptor& to = program_->inputs[index].descriptor;
    const Held& output = other.connected_output(connection, uses_device_for(connection, other));
    if (view && (source.offset > 0 || view->type != output.type || view->shape != output.shape)) {
      connection.part = {view->type, view->shape, source.offset, output.shape};
    }
    // An output that has no value yet is checked when a run needs it.
    const TensorView first = view ? *view : output.view();
    const bool converts = is_converted(from, view ? view->type : from.data_type(), to);
    if (first.type != DataType::undefined) {
      const DataType type = converts ? to.data_type() : first.type;
      check_input(index, type, first.shape);
      if (uses_device_for(connection, other)) {
        grow_on_device(input(index), std::max(input(index).storage.size(), first.size_bytes()));
      }
      show_own_storage(index, type, first.shape);
    } else {
      input(index).show(TensorView());
    }
    if (!converts) {
      inputs_[index].gets_codes = true;
      other.expose_codes(source.output);
    }
  }
  unbind_input(index);
  inputs_[index].connection = std::move(connection);
}

void WorkerState::connect_input(size_t index, const WorkerState& source, const Binding& output) {
  const auto find_output = [&] {
    const auto lock = source.outlets_->lock_to_read();  // a fallback changes its program
    return source.output_index(output);
  };
  connect(index, {source.outlets_, find_output()}, nullptr, false);
}

const WorkerState& WorkerState::connected_worker(size_t index, const Connection& connection) const {
  if (!connection.outlets->worker) {
    fail(ErrorCode::invalid_state, "input '{}' is connected to a worker that was destroyed",
         program_->inputs[index].name);
  }
  return *connection.outlets->worker;
}

bool WorkerState::uses_device_for(const Connection& connection, const WorkerState& source) const {
  if (!target_ || !source.target_) return false;
  if (connection.on_device) return true;
  return &source.device() == &device() && source.outputs_[connection.output].on_device;
}

const Held& WorkerState::connected_output(const Connection& connection, bool on_device) const {
  return on_device && is_queued() ? result(connection.output) : published(connection.output);
}

void WorkerState::take_from_connection(size_t index) {
  Connection& connection = *inputs_[index].connection;
  const auto lock = connection.outlets->lock_to_read();
  const WorkerState& source = connected_worker(index, connection);
  const Port& from = source.program_->outputs[connection.output];
  const Port& to = program_->inputs[index];
  const bool may_use_device = uses_device_for(connection, source);
  const Held& output = source.connected_output(connection, may_use_device);
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorCode::invalid_state, "input '{}' is connected to output '{}', {}", to.name, from.name,
         cause);
  };
  if (output.type == DataType::undefined) refuse("which is not ready");

  TensorView value = output.view();
  size_t offset = 0;
  if (const std::optional<Connection::Part>& part = connection.part) {
    value = {part->type, part->shape, nullptr};
    offset = part->offset;
    if (output.shape != part->whole || offset + value.size_bytes() > output.view().size_bytes()) {
      refuse(text("as {} from byte {} of {}, but that is now {}", to_string(part->shape), offset,
                  to_string(part->whole), to_string(output.shape)));
    }
  }
  const bool converts = is_converted(from.descriptor, value.type, to.descriptor);
  const DataType type = converts ? to.descriptor.data_type() : value.type;
  check_input(index, type, value.shape);
  const Quantization& had = from.descriptor.quantization();
  const Quantization& wanted = converts ? to.descriptor.quantization() : had;

  Held& held = input(index);
  if (may_use_device && output.place.buffer && type == value.type && had == wanted) {
    grow_on_device(held, std::max(held.storage.size(), value.size_bytes()));
    held.show({type, value.shape, nullptr});
    held.place = {held.device_storage->get()};
    held.device_only = true;
    connection.to_copy = {output.place.buffer, output.place.offset + offset};
    return;
  }
  if (may_use_device && source.is_queued()) {
    refuse("whose queued run gives another type or scale, which only the CPU converts");
  }
  if (output.device_only) source.read_back(output, const_cast<std::byte*>(output.data));
  value.data = output.data + offset;
  show_own_storage(index, type, value.shape);
  convert_elements(value, had, type, wanted, held.storage.data());
}

void WorkerState::refresh_input(size_t index) {
  Input& port = inputs_[index];
  if (port.is_reread) store_input(index, port.given, input(index));
  if (!port.connection) return;
  port.connection->to_copy = {};
  take_from_connection(index);
}

void WorkerState::copy_on_device(size_t index) {
  std::optional<Connection>& connection = inputs_[index].connection;
  if (!connection || !connection->to_copy.buffer) return;
  const DevicePlace from = std::exchange(connection->to_copy, {});
  const Held& held = input(index);
  if (const size_t bytes = held.view().size_bytes(); bytes > 0 && target_) {
    opencl::check(device().api().clEnqueueCopyBuffer(device().queue(), opencl::buffer_of(from),
                                                     opencl::buffer_of(held.place), from.offset, 0,
                                                     bytes, 0, nullptr, nullptr),
                  "copy another worker's output");
  }
}

}  // namespace hunch
