// Tensors: dense, row-major, of rank 0 to 8.
//
//   float pixels[28 * 28];
//   hunch::TensorView view(pixels, {1, 1, 28, 28});  // borrows
//   auto tensor = hunch::Tensor::copy_of(view);      // owns
#pragma once

#include <array>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>

#include "hunch/data_type.h"
#include "hunch/result.h"

namespace hunch {

inline constexpr int max_rank = 8;

/// Concrete extents, outermost first. Never allocates. The default is a scalar's shape.
class Shape {
 public:
  Shape() = default;
  /// More than `max_rank` extents give a shape that is not `valid`, which every call refuses.
  Shape(std::span<const int64_t> extents);
  Shape(std::initializer_list<int64_t> extents)
      : Shape(std::span(extents.begin(), extents.size())) {}

  int rank() const { return rank_; }
  int64_t operator[](int axis) const { return extents_[static_cast<size_t>(axis)]; }
  int64_t& operator[](int axis) { return extents_[static_cast<size_t>(axis)]; }
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return extents_.data() + rank_; }

  /// The rank is allowed, no extent is negative, and the size in bytes cannot overflow.
  bool valid() const { return count() >= 0; }
  /// The number of elements, or -1 if the shape is not valid.
  int64_t count() const;

  bool operator==(const Shape& other) const = default;

 private:
  std::array<int64_t, max_rank> extents_{};
  int rank_ = 0;
  bool too_long_ = false;
};

/// "[1, 3, 224, 224]"
std::string to_string(const Shape& shape);

namespace detail {
/// These tell the failure handler, unless `type` is `undefined`, which has no elements of any type.
void refuse_type(DataType type, DataType wanted);
void refuse_writing(DataType type);
}  // namespace detail

/// A view of elements that it does not own. `data` must be aligned for the type, and may be null if
/// there are none.
struct TensorView {
  DataType type = DataType::undefined;
  Shape shape;
  const void* data = nullptr;

  TensorView() = default;
  TensorView(DataType type, const Shape& shape, const void* data)
      : type(type), shape(shape), data(data) {}
  template <class T>
  TensorView(const T* data, const Shape& shape) : TensorView(data_type_of<T>(), shape, data) {}

  size_t size_bytes() const {
    return shape.valid() ? static_cast<size_t>(shape.count()) * size_of(type) : 0;
  }
  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data), size_bytes()};
  }
  template <class T>
  bool holds() const {
    return type == data_type_of<T>();
  }
  /// The elements. If they are of another type, the span is empty and the failure handler gets the
  /// cause; in a custom layer's kernel the run fails. `to_floats` converts them.
  template <class T>
  std::span<const T> as() const {
    if (!holds<T>()) detail::refuse_type(type, data_type_of<T>());
    return as_if<T>();
  }
  /// The elements, or an empty span if they are not of type T.
  template <class T>
  std::span<const T> as_if() const {
    if (!holds<T>()) return {};
    return {static_cast<const T*>(data), size_bytes() / sizeof(T)};
  }
};

/// A tensor that keeps its elements alive. Copies share the elements; `copy_of` makes new ones.
///
/// Workers keep a model's large constants in a packed form alone. Asking for the elements of one
/// unpacks them, and they then take memory of their own for as long as the tensor lives.
class Tensor {
 public:
  /// No tensor: its type is `undefined`.
  Tensor() = default;

  /// These two allocate, aligned to 64 bytes.
  static Result<Tensor> zeros(DataType type, const Shape& shape);
  static Result<Tensor> copy_of(const TensorView& view);
  /// A read-only tensor over memory that lives as long as `owner`. With no owner, the caller keeps
  /// the memory alive.
  static Result<Tensor> borrow(const TensorView& view, std::shared_ptr<const void> owner = {});

  DataType data_type() const { return view_.type; }
  const Shape& shape() const { return view_.shape; }
  int64_t count() const { return view_.type == DataType::undefined ? 0 : view_.shape.count(); }
  const TensorView& view() const { return weights_ ? view_of_weights() : view_; }
  operator const TensorView&() const { return view(); }

  size_t size_bytes() const { return view_.size_bytes(); }
  std::span<const std::byte> bytes() const { return view().bytes(); }
  /// False for a borrowed tensor. Don't write to a tensor that a model holds either.
  bool writable() const { return writable_; }
  /// Empty unless the tensor is `writable`.
  std::span<std::byte> mutable_bytes();

  /// These three are as TensorView's.
  template <class T>
  bool holds() const {
    return view_.holds<T>();
  }
  template <class T>
  std::span<const T> as() const {
    return view().as<T>();
  }
  template <class T>
  std::span<const T> as_if() const {
    return holds<T>() ? view().as<T>() : std::span<const T>();
  }
  /// Like `as`, for writing. The failure handler is also told if the tensor is not `writable`.
  template <class T>
  std::span<T> as_mutable() {
    const size_t count = as<T>().size();
    if (!writable_) detail::refuse_writing(view_.type);
    return {reinterpret_cast<T*>(mutable_bytes().data()), writable_ ? count : 0};
  }

  /// The same elements under another shape of the same count.
  Result<Tensor> reshaped(const Shape& shape) const;

 private:
  friend class Weights;
  const TensorView& view_of_weights() const;

  TensorView view_;
  std::shared_ptr<const void> owner_;
  class Weights* weights_ = nullptr;  // has the elements, if `view_` does not
  bool writable_ = false;
};

/// A view in a struct of options. If it is made from a Tensor, it keeps that alive.
class StoredView : public TensorView {
 public:
  using TensorView::TensorView;
  StoredView() = default;
  StoredView(const TensorView& view) : TensorView(view) {}
  StoredView(Tensor tensor) : TensorView(tensor.view()), tensor_(std::move(tensor)) {}

 private:
  Tensor tensor_;
};

}  // namespace hunch
