#include "tensor/weights.h"

#include <algorithm>

#include "base/failure.h"
#include "base/misuse.h"
#include "platform/pages.h"

namespace hunch {
namespace {

thread_local ReadingWeights* reading = nullptr;

/// A heap keeps the pages of what is freed, and packed forms may come from another thread's heap.
struct HeapBytes {
  ~HeapBytes() { discard_pages({const_cast<std::byte*>(bytes.get()), size}); }

  Weights::Lease bytes;
  size_t size = 0;
};

}  // namespace

ReadingWeights::ReadingWeights() : outer_(std::exchange(reading, this)) {}
ReadingWeights::~ReadingWeights() { reading = outer_; }

Weights::Weights(Lease stored, size_t bytes, const Allocator& allocator)
    : bytes_(bytes), allocator_(allocator) {
  stored_ = own(std::move(stored), !allocator.allocate);
}

Tensor Weights::as_tensor(std::shared_ptr<Weights> weights, DataType type, const Shape& shape) {
  Tensor tensor;
  tensor.view_ = {type, shape, nullptr};
  tensor.weights_ = weights.get();
  tensor.owner_ = std::move(weights);
  return tensor;
}

std::shared_ptr<Weights> Weights::behind(const Tensor& tensor) {
  return tensor.weights_ ? std::shared_ptr<Weights>(tensor.owner_, tensor.weights_) : nullptr;
}

void Weights::take_over(Tensor& tensor) {
  const size_t bytes = tensor.view_.size_bytes();
  if (!tensor.writable_ || tensor.owner_.use_count() != 1 || bytes < fewest_bytes) return;
  const Lease stored(tensor.owner_, tensor.bytes().data());
  tensor = as_tensor(std::make_shared<Weights>(stored, bytes, Allocator{}), tensor.data_type(),
                     tensor.shape());
}

Weights::Lease Weights::own(Lease stored, bool from_heap) {
  if (from_heap) {
    const auto holder = std::make_shared<HeapBytes>();  // if this throws, nothing is discarded
    holder->size = bytes_;
    holder->bytes = stored;
    stored = Lease(holder, holder->bytes.get());
  }
  for (TensorView& view : views_) view.data = stored.get();
  lent_ = stored;
  return stored;
}

Weights::Lease Weights::unpacked(const Allocator& allocator) {
  if (Lease lent = lent_.lock()) return lent;
  if (!packed_.elements) {
    fail(ErrorCode::out_of_memory,
         "the model's weights were lost with their context, for lack of memory; load it again");
  }
  const std::shared_ptr<std::byte> stored = counted_block(allocator, bytes_);
  packed_.unpack(packed_.elements.get(), stored.get());
  return own(stored, !allocator.allocate);
}

const ConstantKey& Weights::key() {
  const std::lock_guard lock(mutex_);
  // Memory from one model's allocator must not serve another, which may outlive that allocator.
  const ConstantKey home(reinterpret_cast<uintptr_t>(allocator_.allocate),
                         reinterpret_cast<uintptr_t>(allocator_.user));
  if (!key_) key_ = hash_bytes(unpacked(allocator_).get(), bytes_, home);
  return *key_;
}

Weights::Lease Weights::lease() {
  const std::lock_guard lock(mutex_);
  return unpacked(allocator_);
}

const TensorView& Weights::view(DataType type, const Shape& shape) {
  const std::lock_guard lock(mutex_);
  const Lease elements = unpacked(allocator_);
  if (reading) {
    reading->leases_.insert(elements);
  } else {
    is_pinned_ = true;
    stored_ = elements;
    packed_ = {};
  }
  const auto found = std::ranges::find_if(
      views_, [&](const TensorView& view) { return view.type == type && view.shape == shape; });
  return found != views_.end() ? *found : views_.emplace_back(type, shape, elements.get());
}

void Weights::replace_by(Packed packed) {
  const std::lock_guard lock(mutex_);
  if (is_pinned_ || packed_.elements.use_count() > 1) return;
  packed_ = std::move(packed);
  stored_.reset();
}

Weights::Lease Weights::find(const ConstantKey& key) {
  const std::lock_guard lock(mutex_);
  return packed_.key == key && packed_.allocator == allocator_ ? packed_.elements : nullptr;
}

void Weights::move_out_of(const Allocator& allocator) {
  const std::lock_guard lock(mutex_);
  if (!packed_.elements || packed_.allocator != allocator || allocator == allocator_) return;
  // The packed form cannot stay, so the heap serves if the model's allocator will not.
  for (const Allocator& source : {allocator_, Allocator{}}) {
    if (guarded([&] { stored_ = unpacked(source); })) break;
  }
  packed_ = {};
}

const TensorView& Tensor::view_of_weights() const {
  static const TensorView none;
  const TensorView* view = &none;
  const Status status = guarded([&] { view = &weights_->view(view_.type, view_.shape); });
  if (!status) report_misuse(status.error());
  return *view;
}

}  // namespace hunch
