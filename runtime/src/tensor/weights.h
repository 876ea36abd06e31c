// The elements of a model's large constant. Once a kernel's packed form of them exists, that is the
// only copy, and they are unpacked again for whoever asks.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>

#include "base/block.h"
#include "base/hash_bytes.h"
#include "hunch/tensor.h"

namespace hunch {

/// Thread-safe.
class Weights {
 public:
  /// Smaller constants are plain tensors.
  static constexpr size_t fewest_bytes = size_t{16} << 10;

  /// Keeps memory alive.
  using Lease = std::shared_ptr<const std::byte>;

  struct Packed {
    ConstantKey key;
    Lease elements;
    /// Of `elements`.
    Allocator allocator;
    std::function<void(const std::byte* packed, std::byte* stored)> unpack;
  };

  /// `stored` is from `allocator`, and nothing else may point into it.
  Weights(Lease stored, size_t bytes, const Allocator& allocator);

  static Tensor as_tensor(std::shared_ptr<Weights> weights, DataType type, const Shape& shape);
  /// Null for a plain tensor.
  static std::shared_ptr<Weights> behind(const Tensor& tensor);
  /// Turns a large tensor that alone owns its elements into weights.
  static void take_over(Tensor& tensor);

  const Allocator& allocator() const { return allocator_; }
  /// Of the contents.
  const ConstantKey& key();
  /// The elements as they were stored. Throws if there is no memory to unpack them into.
  Lease lease();
  /// The same, leased until a `ReadingWeights` ends, or else for good.
  const TensorView& view(DataType type, const Shape& shape);

  /// Keeps `packed` in place of the elements, unless another form that is in use has that place.
  void replace_by(Packed packed);
  /// The packed form with this key, if there is one, in memory from the weights' own allocator.
  Lease find(const ConstantKey& key);
  /// Unpacks the elements if they are in memory from `allocator`, which is about to go.
  void move_out_of(const Allocator& allocator);

 private:
  Lease own(Lease stored, bool from_heap);
  Lease unpacked(const Allocator& allocator);

  const size_t bytes_;
  const Allocator allocator_;
  std::mutex mutex_;
  std::weak_ptr<const std::byte> lent_;
  Lease stored_;  // null while `packed_` stands for it
  Packed packed_;
  bool is_pinned_ = false;
  std::optional<ConstantKey> key_;
  std::list<TensorView> views_;
};

/// While one lives, the views of weights that its thread takes are only leased.
class ReadingWeights {
 public:
  ReadingWeights();
  ReadingWeights(const ReadingWeights&) = delete;
  ReadingWeights& operator=(const ReadingWeights&) = delete;
  ~ReadingWeights();

 private:
  friend class Weights;
  ReadingWeights* outer_;
  std::set<Weights::Lease> leases_;
};

}  // namespace hunch
