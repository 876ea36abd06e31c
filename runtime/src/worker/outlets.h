// Lets one worker read another's outputs. An output's two buffers take turns, so a view of one
// cannot simply be bound: its address has to lead back to the output.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "plan/cell.h"

namespace hunch {

class WorkerState;

/// One worker's outputs, as its readers know them. It outlasts a hot reload, and the worker itself.
class Outlets : public std::enable_shared_from_this<Outlets> {
 public:
  struct Found {
    std::shared_ptr<Outlets> outlets;
    size_t output = 0;
    size_t offset = 0;  // in bytes
  };

  /// The worker holds one while it changes its outputs. It locks nothing until there is a reader.
  class Writing {
   public:
    explicit Writing(Outlets& outlets);
    ~Writing() { outlets_.is_writing_unlocked_.store(false, std::memory_order_release); }

   private:
    Outlets& outlets_;
    std::unique_lock<std::mutex> lock_;
  };

  Outlets(WorkerState& owner, size_t outputs) : worker(&owner), known_(outputs) {}

  /// The output, of any worker of any context, that has this address or device buffer. Thread-safe.
  static std::optional<Found> find(const void* address);
  /// Lets `find` know an output's two tensors. Allocates and locks only if their memory has
  /// changed.
  void track(size_t output, const Held& first, const Held& second);
  /// For the worker's destructor.
  void close();

  /// A reader holds this while it copies.
  [[nodiscard]] std::unique_lock<std::mutex> lock_to_read();
  [[nodiscard]] Writing lock_to_write() { return Writing(*this); }

  /// Null once it has been destroyed. Guarded by the lock.
  WorkerState* worker;

 private:
  struct Range {
    uintptr_t begin = 0;
    size_t size = 0;

    bool operator==(const Range& other) const = default;
  };
  using Memory = std::array<Range, 2>;  // of one tensor: on the host, and on the device
  using Pair = std::array<Memory, 2>;

  /// The caller holds the directory's mutex.
  void forget(Pair& pair);

  std::mutex mutex_;
  std::atomic<bool> has_readers_ = false;
  std::atomic<bool> is_writing_unlocked_ = false;
  std::vector<Pair> known_;
};

}  // namespace hunch
