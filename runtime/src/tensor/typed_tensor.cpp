#include "hunch/typed_tensor.h"

#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "hunch/device.h"

namespace hunch {
namespace {

void check_type(DataType wanted, DataType found) {
  if (found != wanted) {
    fail(ErrorCode::invalid_argument, "the tensor should be {}, but is {}", to_string(wanted),
         to_string(found));
  }
}

/// Where an element lies, in bytes from the first.
size_t offset_of(const TensorView& view, std::span<const int64_t> indices) {
  const Shape bounds = indices.size() == 1 ? Shape{view.shape.count()} : view.shape;
  const auto is_inside = [](int64_t index, int64_t extent) { return index >= 0 && index < extent; };
  if (!std::ranges::equal(indices, bounds, is_inside)) {
    fail(ErrorCode::invalid_argument, "[{}] is not an index of a tensor of shape {}", join(indices),
         to_string(view.shape));
  }
  int64_t offset = 0;
  for (int axis = 0; axis < bounds.rank(); ++axis) offset = offset * bounds[axis] + indices[axis];
  return static_cast<size_t>(offset) * size_of(view.type);
}

}  // namespace

AnyTensor::AnyTensor(Tensor tensor)
    : type_(tensor.data_type()), shape_(tensor.shape()), owned_(std::move(tensor)) {}

Result<AnyTensor> AnyTensor::without_data(DataType type, const Shape& shape) {
  return guarded([&] {
    if (size_of(type) == 0 || !shape.valid()) {
      fail(ErrorCode::invalid_argument, "there can be no {} tensor of shape {}", to_string(type),
           to_string(shape));
    }
    AnyTensor tensor;
    tensor.type_ = type;
    tensor.shape_ = shape;
    return tensor;
  });
}

Result<AnyTensor> AnyTensor::of_output(const Worker& worker, Binding output) {
  return guarded([&] {
    const std::span<const Port> ports = worker.outputs();
    // A port's name comes before another's `tensor`.
    auto port = output.by_id ? ports.end() : std::ranges::find(ports, output.name, &Port::name);
    if (port == ports.end()) {
      port = std::ranges::find_if(ports, [&](const Port& other) { return other.matches(output); });
    }
    if (port == ports.end()) unwrap(worker.output(output));  // fails, and lists the outputs
    AnyTensor tensor;
    tensor.run_ = worker.latest_run();
    tensor.output_ = port->id;
    tensor.shape_.reset();
    tensor.type_ = tensor.is_pending() ? port->descriptor.data_type() : unwrap(tensor.view()).type;
    return tensor;
  });
}

Result<AnyTensor> AnyTensor::copy_of(const TensorView& view, size_t available, size_t offset) {
  return guarded([&] {
    unwrap(without_data(view.type, view.shape));
    if (offset > available || static_cast<uint64_t>(view.shape.count()) > available - offset) {
      fail(ErrorCode::invalid_argument, "shape {} needs {} values from offset {}, but there are {}",
           to_string(view.shape), view.shape.count(), offset, available);
    }
    const auto* first = static_cast<const std::byte*>(view.data) + offset * size_of(view.type);
    return AnyTensor(unwrap(Tensor::copy_of({view.type, view.shape, first})));
  });
}

Result<AnyTensor> AnyTensor::zeros_of(DataType type, const Shape& shape) {
  return guarded([&] { return AnyTensor(unwrap(Tensor::zeros(type, shape))); });
}

/// If the copy cannot be made, the tensor goes on reading the run's output, and reports its errors.
void AnyTensor::settle() const {
  if (!clones_ || !run_ || !run_->has_outputs()) return;
  const Result<TensorView> output = run_->output(output_);
  if (!output) return;
  if (Result<Tensor> copy = Tensor::copy_of(*output)) {
    owned_ = *std::move(copy);
    run_.reset();
  }
}

bool AnyTensor::is_pending() const {
  settle();
  return run_ && run_->pending();
}

DataType AnyTensor::data_type() const {
  if (is_pending()) return type_;
  if (run_ && run_->has_outputs()) {
    if (const Result<TensorView> found = view()) return found->type;
  }
  return owned_.data_type() != DataType::undefined ? owned_.data_type() : type_;
}

Shape AnyTensor::shape() const {
  if (shape_) return *shape_;
  if (!is_pending()) {
    if (const Result<TensorView> found = view()) return found->shape;
  }
  return {-1};
}

Status AnyTensor::reshape(const Shape& shape) {
  return guarded([&] {
    const Shape present = shape_ ? *shape_ : unwrap(view()).shape;
    if (shape.count() != present.count()) {
      fail(ErrorCode::invalid_argument, "cannot reshape {} ({} elements) to {}", to_string(present),
           present.count(), to_string(shape));
    }
    shape_ = shape;
  });
}

Status AnyTensor::complete_pending_operations() {
  return guarded([&] {
    if (run_) unwrap(run_->finish());
    unwrap(view());
  });
}

Result<TensorView> AnyTensor::view() const {
  return guarded([&] {
    settle();
    TensorView found = run_ ? unwrap(run_->output(output_)) : owned_.view();
    if (found.type == DataType::undefined) {
      fail(ErrorCode::invalid_state, "the tensor has no data yet; upload some first");
    }
    found.shape = shape_.value_or(found.shape);
    return found;
  });
}

Result<BackendBuffer> AnyTensor::buffer() const {
  return guarded([&] {
    settle();
    if (const Result<DeviceTensor> there = run_ ? run_->device_output(output_) : Error()) {
      return BackendBuffer{run_->backend(), there->data.buffer, there->data.offset,
                           TensorView(there->type, there->shape, nullptr).size_bytes()};
    }
    const TensorView found = unwrap(view());
    return BackendBuffer{.handle = found.data, .size = found.size_bytes()};
  });
}

Result<AnyTensor> AnyTensor::readback_and_clone() {
  return guarded([&] {
    unwrap(complete_pending_operations());
    return unwrap(readback_and_clone_async());
  });
}

Result<AnyTensor> AnyTensor::readback_and_clone_async() const {
  return guarded([&] {
    if (!is_pending()) return AnyTensor(unwrap(Tensor::copy_of(unwrap(view()))));
    AnyTensor clone = *this;
    clone.clones_ = true;
    return clone;
  });
}

Status AnyTensor::upload_bytes(std::span<const std::byte> bytes) {
  return guarded([&] {
    settle();
    if (run_) fail(ErrorCode::invalid_state, "a worker's output is read-only; clone it first");
    const TensorView source(data_type(), shape(), bytes.data());
    if (bytes.size() != source.size_bytes()) {
      fail(ErrorCode::invalid_argument, "{} {} takes {} bytes, but {} were given",
           to_string(source.type), to_string(source.shape), source.size_bytes(), bytes.size());
    }
    if (owned_.mutable_bytes().empty()) {
      owned_ = unwrap(Tensor::copy_of(source));
    } else {
      std::memmove(owned_.mutable_bytes().data(), bytes.data(), bytes.size());
    }
  });
}

Status AnyTensor::require_type(DataType type) const {
  return guarded([&] {
    // An output that declares no type is checked when it is read.
    if (!is_pending() || type_ != DataType::undefined) check_type(type, data_type());
  });
}

Result<TensorView> AnyTensor::view_as(DataType type) const {
  return guarded([&] {
    const TensorView found = unwrap(view());
    check_type(type, found.type);
    return found;
  });
}

Result<const void*> AnyTensor::element(DataType type, std::span<const int64_t> indices) const {
  return guarded([&]() -> const void* {
    const TensorView found = unwrap(view_as(type));
    return found.bytes().data() + offset_of(found, indices);
  });
}

Status AnyTensor::set_element(DataType type, std::span<const int64_t> indices, const void* value) {
  return guarded([&] {
    const size_t offset = offset_of(unwrap(view_as(type)), indices);
    if (owned_.mutable_bytes().empty()) {
      fail(ErrorCode::invalid_state, "the tensor does not own its elements; clone it first");
    }
    std::memcpy(owned_.mutable_bytes().data() + offset, value, size_of(type));
  });
}

Status AnyTensor::copy_elements(DataType type, void* target, size_t capacity) const {
  return guarded([&] {
    const TensorView found = unwrap(view_as(type));
    if (static_cast<uint64_t>(found.shape.count()) > capacity) {
      fail(ErrorCode::invalid_argument,
           "the tensor has {} elements, but the target has room for {}", found.shape.count(),
           capacity);
    }
    if (found.size_bytes() > 0) std::memmove(target, found.data, found.size_bytes());
  });
}

}  // namespace hunch
