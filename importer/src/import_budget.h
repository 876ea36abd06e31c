// What one import has taken so far. Parts of a file may be shared, sparse or inlined, so a small
// one can stand for an enormous model.
#pragma once

#include <algorithm>

#include "internal.h"

namespace hunch {

/// Each call comes before the memory is taken, and throws past a limit.
class ImportBudget {
 public:
  explicit ImportBudget(const Limits& limits) : limits(limits) {}

  void spend(uint64_t bytes) {
    bytes_ = saturated_sum(bytes_, bytes);
    check_limit(limits, &Limits::memory_bytes, bytes_, "importing would take at least {} bytes",
                bytes_);
  }
  void spend_on_tensor(DataType type, const Shape& shape) {
    check_tensor_size(limits, type, shape);
    spend(TensorView(type, shape, nullptr).size_bytes());
  }
  /// The most that `spend_on_tensor` would now allow.
  int64_t elements_left(DataType type) const {
    const uint64_t bytes =
        std::min({limits.memory_bytes - bytes_, limits.tensor_bytes, uint64_t{INT64_MAX}});
    return static_cast<int64_t>(bytes / std::max<size_t>(size_of(type), 1));
  }
  void add_layers(uint64_t count) {
    check_layer_count(limits, layers_ = saturated_sum(layers_, count));
  }

  /// The import's limits, in which `folding_operations` is the work that is left.
  Limits limits;

 private:
  uint64_t bytes_ = 0;
  uint64_t layers_ = 0;
};

}  // namespace hunch
