// Keeps the memory of one context under `Limits::memory_bytes`.
#pragma once

#include <atomic>
#include <memory>

#include "hunch/hooks.h"
#include "hunch/resource_limits.h"

namespace hunch {

/// Thread-safe. It must outlive what it has counted.
class MemoryMeter {
 public:
  struct Refund {
    size_t bytes;
    void operator()(MemoryMeter* meter) const { meter->used_ -= bytes; }
  };
  /// Counts bytes for as long as it lives.
  using Charge = std::unique_ptr<MemoryMeter, Refund>;

  MemoryMeter(const Limits& limits, const Allocator& source) : limits_(limits), source_(source) {}

  /// Throws a Failure past the limit.
  Charge charge(size_t bytes);
  /// For Blocks: the source's memory, counted. Unlike a hook, it throws past the limit.
  Allocator allocator();
  /// The game's own, which may have no hooks.
  const Allocator& source() const { return source_; }

 private:
  Limits limits_;
  Allocator source_;
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace hunch
