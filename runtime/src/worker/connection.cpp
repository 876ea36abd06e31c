#include "worker/connection.h"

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

Connection::Connection(WorkerState& reader, size_t input, Outlets::Found source,
                       const TensorView* view, bool on_device)
    : outlets_(std::move(source.outlets)), output_(source.output), on_device_(on_device) {
  const Engine& engine = reader.engine;
  const Port& to = engine.program().inputs[input];
  const auto lock = outlets_->lock_to_read();
  const WorkerState& other = source_of(to);
  const TensorDescriptor& from = other.program().outputs[output_].descriptor;
  const bool uses_device = stays_on_device(engine, other);
  const Held& output = output_of(other, uses_device);
  if (view && (source.offset > 0 || view->type != output.type || view->shape != output.shape)) {
    part_ = {view->type, view->shape, source.offset, output.shape};
  }
  // An output that has no value yet is checked when a run needs it.
  const TensorView first = view ? *view : output.view();
  const bool converts = is_converted(from, view ? view->type : from.data_type(), to.descriptor);
  Held& held = engine.input(input);
  if (first.type != DataType::undefined) {
    const DataType type = converts ? to.descriptor.data_type() : first.type;
    reader.ports.check_input(input, type, first.shape);
    if (uses_device) engine.grow_on_device(held, std::max(held.storage.size(), first.size_bytes()));
    engine.show_own_storage(input, type, first.shape);
  } else {
    held.show(TensorView());
  }
  if (!converts) {
    reader.ports.inputs[input].gets_codes = true;
    other.ports.outputs[output_].expose_codes();
  }
}

const WorkerState& Connection::source_of(const Port& input) const {
  if (!outlets_->worker) {
    fail(ErrorCode::invalid_state, "input '{}' is connected to a worker that was destroyed",
         input.name);
  }
  return *outlets_->worker;
}

bool Connection::stays_on_device(const Engine& reader, const WorkerState& source) const {
  const DeviceAccess* const own = reader.executor().device();
  const DeviceAccess* const other = source.engine.executor().device();
  if (!own || !other) return false;
  return on_device_ || (&own->info() == &other->info() && source.ports.outputs[output_].on_device);
}

const Held& Connection::output_of(const WorkerState& source, bool on_device) const {
  return on_device && source.is_queued() ? source.engine.result(output_)
                                         : source.ports.outputs[output_].published;
}

void Connection::refresh(WorkerState& reader, size_t input) {
  to_copy_ = {};
  const Engine& engine = reader.engine;
  const Port& to = engine.program().inputs[input];
  const auto lock = outlets_->lock_to_read();
  const WorkerState& source = source_of(to);
  const Port& from = source.program().outputs[output_];
  const bool may_use_device = stays_on_device(engine, source);
  const Held& output = output_of(source, may_use_device);
  const auto refuse = [&](std::string_view cause) {
    fail(ErrorCode::invalid_state, "input '{}' is connected to output '{}', {}", to.name, from.name,
         cause);
  };
  if (output.type == DataType::undefined) refuse("which is not ready");

  TensorView value = output.view();
  size_t offset = 0;
  if (part_) {
    value = {part_->type, part_->shape, nullptr};
    offset = part_->offset;
    if (output.shape != part_->whole || offset + value.size_bytes() > output.view().size_bytes()) {
      refuse(text("as {} from byte {} of {}, but that is now {}", to_string(part_->shape), offset,
                  to_string(part_->whole), to_string(output.shape)));
    }
  }
  const bool converts = is_converted(from.descriptor, value.type, to.descriptor);
  const DataType type = converts ? to.descriptor.data_type() : value.type;
  reader.ports.check_input(input, type, value.shape);
  const Quantization& had = from.descriptor.quantization();
  const Quantization& wanted = converts ? to.descriptor.quantization() : had;

  Held& held = engine.input(input);
  if (may_use_device && output.place.buffer && type == value.type && had == wanted) {
    engine.grow_on_device(held, std::max(held.storage.size(), value.size_bytes()));
    held.show_on_device(type, value.shape, {held.device_storage.get()});
    to_copy_ = {output.place.buffer, output.place.offset + offset};
    return;
  }
  if (may_use_device && source.is_queued()) {
    refuse("whose queued run gives another type or scale, which only the CPU converts");
  }
  source.engine.read_back(output);
  value.data = output.data + offset;
  engine.show_own_storage(input, type, value.shape);
  convert_elements(value, had, type, wanted, held.storage.data());
}

void Connection::submit_copy(const Engine& reader, size_t input) {
  if (!to_copy_.buffer) return;
  const Held& held = reader.input(input);
  reader.device().copy(std::exchange(to_copy_, {}), held.place, held.view().size_bytes());
}

}  // namespace hunch
