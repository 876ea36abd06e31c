// The constants that plans compute: folded tensors and packed weights.
#pragma once

#include <map>
#include <mutex>

#include "ir/sketch.h"

namespace hunch {

/// Lets all the plans of a context and back end share each constant for as long as one of them uses
/// it. Thread-safe.
class ConstantCache {
 public:
  explicit ConstantCache(const Allocator& allocator) : allocator_(allocator) {}
  ConstantCache(const ConstantCache&) = delete;
  ConstantCache& operator=(const ConstantCache&) = delete;
  /// A model that outlives its context keeps nothing from the context's allocator.
  ~ConstantCache();

  /// Fills `known` and `owner` of each of `buffers`, which are in order and depend on nothing. What
  /// they are computed from is freed on the way.
  void resolve(Sketch& sketch, std::span<const int> buffers);

 private:
  struct Entry {
    std::mutex mutex;  // held while the constant is computed
    std::weak_ptr<const std::byte> elements;
  };

  std::shared_ptr<Entry> entry_of(const ConstantKey& key);
  void resolve(Sketch& sketch, int index);

  Allocator allocator_;
  std::mutex mutex_;
  std::map<ConstantKey, std::shared_ptr<Entry>> entries_;
  std::set<std::weak_ptr<Weights>, std::owner_less<>> replaced_;  // by their packed forms
  size_t swept_size_ = 0;  // of `entries_`, when the unused ones were last dropped
};

/// Holds the packed weights of the latest plan that began at each layer, so that they outlast a
/// Program's workers. Thread-safe.
class KeptConstants {
 public:
  void keep(const Layer* first, std::vector<Weights::Lease> constants) {
    const std::lock_guard lock(mutex_);
    kept_[first].swap(constants);
  }

 private:
  std::mutex mutex_;
  std::map<const Layer*, std::vector<Weights::Lease>> kept_;
};

}  // namespace hunch
