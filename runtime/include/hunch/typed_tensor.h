// Tensors whose element type is part of their C++ type, and whose data may not be there yet.
//
//   hunch::or_exit(worker.schedule());
//   auto scores = hunch::TensorFloat::of_output(worker, "scores");  // pending
//   ...
//   if (!scores->is_pending()) show(*scores->at(0, 3));
//
// Reading data that is not ready is an error, never stale values. Copies share their elements.
// Any number of threads may read a tensor that owns its data, while none writes it. One that
// follows a worker counts as a use of that worker, but may outlive it. A call that succeeds
// allocates only if its comment says so.
#pragma once

#include <concepts>

#include "hunch/worker.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// Where a back end keeps a tensor's elements.
struct BackendBuffer {
  Backend backend = Backend::cpu;
  const void* handle = nullptr;  // for `cpu`, an address; for `opencl`, a cl_mem
  size_t offset = 0;             // these two in bytes
  size_t size = 0;
};

/// What typed tensors share, for code that learns the type at run time.
class AnyTensor {
 public:
  /// A scalar with no type and no data.
  AnyTensor() = default;
  /// Shares the elements of `tensor`.
  explicit AnyTensor(Tensor tensor);
  /// Has no data until `upload`.
  static Result<AnyTensor> without_data(DataType type, const Shape& shape);
  /// The output of the worker's latest run. It is pending while that run is under way, and then
  /// readable, in place, as long as `Worker::output` gives that run's. It never has data if the run
  /// fails or is cancelled.
  static Result<AnyTensor> of_output(const Worker& worker, Binding output);

  /// While the tensor is pending, this is the type that the model declares.
  DataType data_type() const;
  /// Only a run decides the shape of an output. While that cannot be read, its shape is not
  /// `valid`, and its count is -1.
  Shape shape() const;
  int64_t count() const { return shape().count(); }
  /// Changes the shape to another of the same count. Copies keep their own shape.
  Status reshape(const Shape& shape);

  /// Does no work on the run, and does not end a background one.
  bool is_pending() const;
  /// Finishes the run, as `Worker::finish` does. Fails unless the data can then be read.
  Status complete_pending_operations();
  /// Valid while the tensor has this data.
  Result<TensorView> view() const;
  /// Involves no copy and no transfer.
  Result<BackendBuffer> buffer() const;

  /// Completes what is pending, and makes a tensor that owns a copy. Allocates.
  Result<AnyTensor> readback_and_clone();
  /// Does not wait: the result is pending as long as this is. The first call on it that finds the
  /// data ready allocates the copy, and must come before the worker's next run replaces the data.
  Result<AnyTensor> readback_and_clone_async() const;

  /// Replaces all elements with `bytes`. Unless the tensor owns writable elements, this allocates
  /// new ones, which no copy shares. An output is refused.
  Status upload_bytes(std::span<const std::byte> bytes);

 private:
  template <class T>
  friend class TypedTensor;

  /// These fail unless the data is ready, and of `type`.
  Result<TensorView> view_as(DataType type) const;
  Result<const void*> element(DataType type, std::span<const int64_t> indices) const;
  Status set_element(DataType type, std::span<const int64_t> indices, const void* value);
  Status copy_elements(DataType type, void* target, size_t capacity) const;
  Status require_type(DataType type) const;
  static Result<AnyTensor> copy_of(const TensorView& view, size_t available, size_t offset);
  static Result<AnyTensor> zeros_of(DataType type, const Shape& shape);
  void settle() const;

  DataType type_ = DataType::undefined;
  std::optional<Shape> shape_ = Shape();  // none: the output's own
  BindingId output_{};
  bool clones_ = false;
  // A tensor has at most one of these. A clone trades the run for the elements once they are ready.
  mutable std::optional<RunHandle> run_;
  mutable Tensor owned_;
};

template <class T>
class TypedTensor : public AnyTensor {
 public:
  /// A scalar with no data.
  TypedTensor() : AnyTensor(*AnyTensor::without_data(type, {})) {}

  /// These three allocate.
  static Result<TypedTensor> scalar(T value) { return from_span({}, {&value, 1}); }
  /// Copies `shape.count()` of `values`, from `offset` on.
  static Result<TypedTensor> from_span(const Shape& shape, std::span<const T> values,
                                       size_t offset = 0) {
    return typed(copy_of({values.data(), shape}, values.size(), offset));
  }
  static Result<TypedTensor> zeros(const Shape& shape) { return typed(zeros_of(type, shape)); }

  static Result<TypedTensor> without_data(const Shape& shape) {
    return typed(AnyTensor::without_data(type, shape));
  }
  /// These two fail if the elements are of another type.
  static Result<TypedTensor> of_output(const Worker& worker, Binding output) {
    return typed(AnyTensor::of_output(worker, output));
  }
  static Result<TypedTensor> from(AnyTensor tensor) { return typed(std::move(tensor)); }

  /// An index for each axis, or one that counts through all elements. A loop is faster on `span`.
  template <std::integral... Index>
  requires(sizeof...(Index) >= 1 && sizeof...(Index) <= max_rank) Result<T> at(Index... indices)
  const {
    const Result<const void*> found = element(type, std::array{static_cast<int64_t>(indices)...});
    if (!found) return found.error();
    return *static_cast<const T*>(*found);
  }
  /// Only for a tensor that owns writable elements.
  template <std::integral... Index>
  requires(sizeof...(Index) >= 1 && sizeof...(Index) <= max_rank) Status
      set(T value, Index... indices) {
    return set_element(type, std::array{static_cast<int64_t>(indices)...}, &value);
  }

  /// Valid while the tensor has this data.
  Result<std::span<const T>> span() const {
    const Result<TensorView> found = view_as(type);
    if (!found) return found.error();
    return found->template as<T>();
  }
  /// `target` may be longer than `count`.
  Status copy_to(std::span<T> target) const {
    return copy_elements(type, target.data(), target.size());
  }
  Status upload(std::span<const T> values) { return upload_bytes(std::as_bytes(values)); }

  Result<TypedTensor> readback_and_clone() { return typed(AnyTensor::readback_and_clone()); }
  Result<TypedTensor> readback_and_clone_async() const {
    return typed(AnyTensor::readback_and_clone_async());
  }

 private:
  static constexpr DataType type = data_type_of<T>();

  explicit TypedTensor(AnyTensor tensor) : AnyTensor(std::move(tensor)) {}
  static Result<TypedTensor> typed(Result<AnyTensor> any) {
    if (!any) return any.error();
    TypedTensor tensor(*std::move(any));
    if (const Status status = tensor.require_type(type); !status) return status.error();
    return tensor;
  }
};

using TensorFloat = TypedTensor<float>;
using TensorDouble = TypedTensor<double>;
using TensorHalf = TypedTensor<Float16>;
using TensorBFloat16 = TypedTensor<BFloat16>;
using TensorInt = TypedTensor<int32_t>;
using TensorLong = TypedTensor<int64_t>;
using TensorShort = TypedTensor<int16_t>;
using TensorSByte = TypedTensor<int8_t>;
using TensorUInt = TypedTensor<uint32_t>;
using TensorULong = TypedTensor<uint64_t>;
using TensorUShort = TypedTensor<uint16_t>;
using TensorByte = TypedTensor<uint8_t>;
using TensorBool = TypedTensor<bool>;

}  // namespace hunch
