// What a context lends to the code that runs plans: memory, threads, the clock and the log.
#pragma once

#include <atomic>

#include "base/memory_meter.h"
#include "hunch/context.h"
#include "run/thread_pool.h"

namespace hunch {

struct Host {
  explicit Host(const ContextOptions& given);

  int64_t now_ns() const;
  /// Never `no_deadline`.
  int64_t deadline_after(std::chrono::nanoseconds budget) const;
  void log(LogLevel level, const std::string& message) const;
  /// These two use the game's job system, or else the pool.
  void start(Job& job) const;
  void wait(Job& job) const;
  /// The same for a long job, which should not keep the pool's threads from runs.
  void start_aside(Job& job) const;
  void wait_aside(Job& job) const;

  MemoryMeter memory;
  ContextOptions options;                 // `threads` is at least 1, and `allocator` is the meter's
  std::unique_ptr<ThreadPool> pool;       // null if the game has a job system
  std::unique_ptr<ThreadPool> side_pool;  // the same; it has no thread until one is needed
};

inline constexpr int64_t no_deadline = INT64_MAX;

/// Where a slice of work ends.
struct SliceEnd {
  int64_t deadline = no_deadline;
  bool one_layer = false;
  /// If there is a deadline, another thread can bring it forward to now by setting this.
  const std::atomic<bool>* stop = nullptr;
  /// All is submitted to the device, and nothing is waited for.
  bool queues = false;
  /// It ends at once if the run has to wait for a plan, since others have use for the time.
  bool yields = false;

  /// Whether the caller may block on a device. A slice with `stop` is a background task's.
  bool may_wait() const { return !queues && (!timed() || stop); }
  bool timed() const { return deadline != no_deadline; }
  bool unlimited() const { return !timed() && !one_layer; }
  /// Reads the clock only if there is a deadline.
  int64_t left_ns(const Host& host) const {
    if (!timed()) return no_deadline;
    return stop && stop->load(std::memory_order_relaxed) ? 0 : deadline - host.now_ns();
  }
  bool reached(const Host& host) const { return left_ns(host) <= 0; }
};

}  // namespace hunch
