#include "hunch/tensor.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "base/aligned_memory.h"
#include "base/failure.h"
#include "base/misuse.h"

namespace hunch {
namespace {

constexpr int64_t max_bytes = std::numeric_limits<ptrdiff_t>::max();
constexpr int64_t max_elements = max_bytes / sizeof(int64_t);

void check_type_and_shape(DataType type, const Shape& shape) {
  if (size_of(type) == 0) {
    fail(ErrorCode::invalid_argument, "a tensor needs a data type, and {} names none",
         static_cast<int>(type));
  }
  if (!shape.valid()) {
    fail(ErrorCode::invalid_argument,
         "{} is not a valid shape: a tensor has at most {} extents, none negative, and at most {} "
         "elements",
         to_string(shape), max_rank, max_elements);
  }
}

void check_view(const TensorView& view) {
  check_type_and_shape(view.type, view.shape);
  if (view.data == nullptr && view.size_bytes() > 0) {
    fail(ErrorCode::invalid_argument, "the data of a {} {} tensor is null", to_string(view.type),
         to_string(view.shape));
  }
}

}  // namespace

std::shared_ptr<std::byte> allocate_aligned(size_t bytes) {
  static constexpr std::align_val_t alignment{tensor_alignment};
  void* memory = bytes <= max_bytes - tensor_alignment
                     ? ::operator new(std::max<size_t>(bytes, 1), alignment, std::nothrow)
                     : nullptr;
  if (memory == nullptr) fail(ErrorCode::out_of_memory, "out of memory for {} bytes", bytes);
  return {static_cast<std::byte*>(memory),
          [](std::byte* block) { ::operator delete(block, alignment); }};
}

Shape::Shape(std::span<const int64_t> extents)
    : rank_(static_cast<int>(std::min<size_t>(extents.size(), max_rank))),
      too_long_(extents.size() > max_rank) {
  std::copy_n(extents.begin(), rank_, extents_.begin());
}

int64_t Shape::count() const {
  if (too_long_) return -1;
  // The other extents of an empty tensor are bounded too, so that its strides cannot overflow.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t extent : *this) {
    if (extent < 0) return -1;
    if (extent == 0) {
      empty = true;
      continue;
    }
    const bool small = (product | extent) < (1 << 14);  // spares the division
    if (!small && extent > max_elements / product) return -1;
    product *= extent;
  }
  return empty ? 0 : product;
}

std::string to_string(const Shape& shape) {
  const bool cut_short = shape != Shape(std::span(shape.begin(), shape.end()));
  return text("[{}{}]", join(shape), cut_short ? ", ..." : "");
}

void detail::refuse_type(DataType type, DataType wanted) {
  if (type == DataType::undefined) return;
  report_misuse(
      {ErrorCode::invalid_argument,
       text("a tensor of {} cannot be read as {}; holds tells its type, and to_floats converts it",
            to_string(type), to_string(wanted))});
}

void detail::refuse_writing(DataType type) {
  if (type == DataType::undefined) return;
  report_misuse({ErrorCode::invalid_state,
                 "a borrowed tensor cannot be written; make one that can with Tensor::copy_of"});
}

Result<Tensor> Tensor::zeros(DataType type, const Shape& shape) {
  return guarded([&] {
    check_type_and_shape(type, shape);
    Tensor tensor;
    tensor.view_ = {type, shape, nullptr};
    std::shared_ptr<std::byte> memory = allocate_aligned(tensor.view_.size_bytes());
    std::memset(memory.get(), 0, tensor.view_.size_bytes());
    tensor.view_.data = memory.get();
    tensor.owner_ = std::move(memory);
    tensor.writable_ = true;
    return tensor;
  });
}

Result<Tensor> Tensor::copy_of(const TensorView& view) {
  return guarded([&] {
    check_view(view);
    const std::shared_ptr<std::byte> memory = allocate_aligned(view.size_bytes());
    std::ranges::copy(view.bytes(), memory.get());
    Tensor tensor = unwrap(borrow({view.type, view.shape, memory.get()}, memory));
    tensor.writable_ = true;
    return tensor;
  });
}

Result<Tensor> Tensor::borrow(const TensorView& view, std::shared_ptr<const void> owner) {
  return guarded([&] {
    check_view(view);
    if (!is_aligned(view.data, size_of(view.type))) {
      fail(ErrorCode::invalid_argument, "{} data must be aligned to {} bytes", to_string(view.type),
           size_of(view.type));
    }
    Tensor tensor;
    tensor.view_ = view;
    tensor.owner_ = std::move(owner);
    return tensor;
  });
}

std::span<std::byte> Tensor::mutable_bytes() {
  if (!writable_) return {};
  return {static_cast<std::byte*>(const_cast<void*>(view_.data)), view_.size_bytes()};
}

Result<Tensor> Tensor::reshaped(const Shape& shape) const {
  return guarded([&] {
    check_type_and_shape(view_.type, shape);
    if (shape.count() != count()) {
      fail(ErrorCode::invalid_argument, "cannot reshape {} ({} elements) to {} ({} elements)",
           to_string(view_.shape), count(), to_string(shape), shape.count());
    }
    Tensor tensor = *this;
    tensor.view_.shape = shape;
    return tensor;
  });
}

}  // namespace hunch
