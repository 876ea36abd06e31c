// The constants that a Program's plans compute: folded tensors and packed weights.
#pragma once

#include <map>
#include <mutex>

#include "ir/sketch.h"

namespace hunch {

/// Thread-safe. Packed weights stay as long as the cache; other constants, which may depend on
/// input shapes, as long as a plan uses them.
class ConstantCache {
 public:
  /// Fills `known` and `owner` of each of `buffers`, which depend on nothing.
  void resolve(Sketch& sketch, std::span<const int> buffers);

 private:
  std::mutex mutex_;
  std::map<ConstantKey, std::weak_ptr<Block>> entries_;
  size_t swept_size_ = 0;  // of `entries_`, when the expired ones were last dropped
  std::vector<std::shared_ptr<Block>> packed_;
};

}  // namespace hunch
