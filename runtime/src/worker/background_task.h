// Does a run's work on another thread.
#pragma once

#include "worker/run_cursor.h"

namespace hunch {

/// While it is active, the task alone uses the worker's cursor, engine and results.
class BackgroundTask {
 public:
  BackgroundTask(const Host& host, RunCursor& cursor) : host_(host), cursor_(cursor) {}

  /// `before` is what `stats` gives until the task has been joined.
  void start(const WorkerStats& before);
  /// Tells the task to end at its next tile.
  void stop() { stop_ = true; }
  /// Waits for the task, and returns how its run went.
  Status join();

  bool active() const { return active_; }
  bool has_ended() const { return ended_.load(std::memory_order_acquire); }
  float progress() const { return ended_ ? 1 : progress_.load(); }
  const WorkerStats& stats() const { return stats_; }

 private:
  /// True if it has paused for other jobs of the pool.
  bool work();

  const Host& host_;
  RunCursor& cursor_;
  Job job_{[](void* self) { return static_cast<BackgroundTask*>(self)->work(); }, this};
  bool active_ = false;
  WorkerStats stats_;
  std::atomic<bool> stop_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<float> progress_ = 0;
  Status status_;
};

}  // namespace hunch
