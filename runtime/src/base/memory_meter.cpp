#include "base/memory_meter.h"

#include "base/block.h"
#include "base/limit_checks.h"

namespace hunch {

MemoryMeter::Charge MemoryMeter::charge(size_t bytes) {
  uint64_t used = used_.load();
  uint64_t total = 0;
  do {
    total = saturated_sum(used, bytes);
    check_limit(limits_, &Limits::memory_bytes, total,
                "{} more bytes would bring the context's memory to {}", bytes, total);
  } while (!used_.compare_exchange_weak(used, total));
  return Charge(this, {bytes});
}

Allocator MemoryMeter::allocator() {
  return {[](size_t bytes, size_t, void* self) {
            auto& meter = *static_cast<MemoryMeter*>(self);
            Charge charge = meter.charge(bytes);
            void* memory = Block::allocate(meter.source_, bytes);
            if (memory) (void)charge.release();  // NOLINT(bugprone-unused-return-value)
            return memory;
          },
          [](void* memory, size_t bytes, void* self) {
            auto& meter = *static_cast<MemoryMeter*>(self);
            Block::deallocate(meter.source_, memory, bytes);
            meter.used_ -= bytes;
          },
          this};
}

}  // namespace hunch
