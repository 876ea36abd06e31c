// Work that cannot be paused, such as planning or loading, on a task beside the frame.
#pragma once

#include <functional>

#include "base/checkpoint.h"
#include "run/host.h"

namespace hunch {

/// One thread at a time may use it.
class SideTask {
 public:
  explicit SideTask(const Host& host) : host_(host) {}
  SideTask(const SideTask&) = delete;
  SideTask& operator=(const SideTask&) = delete;
  ~SideTask() {
    stop();
    wait();
  }

  /// The task must not be busy. What `work` holds is destroyed on the task too.
  void start(std::function<void()> work);
  /// Never waits. While this is false, what the work touched is the caller's.
  bool busy();
  /// As `busy`, for work that must end even if the job system runs a task only once it is waited
  /// for, or no thread is to be had. So it waits for a task that has long not been started.
  bool keeps_busy();
  void wait();
  /// Makes the work fail at its next checkpoint.
  void stop() { watch_.stop = true; }

  float progress() const { return ended_ ? 1 : watch_.progress.load(); }
  /// Returns the status of the work that ended last, and clears it.
  Status take_status() { return std::exchange(status_, {}); }

 private:
  void run();

  const Host& host_;
  Job job_{[](void* self) { return static_cast<SideTask*>(self)->run(), false; }, this};
  std::function<void()> work_;
  Status status_;
  TaskWatch watch_;
  std::chrono::steady_clock::time_point enqueued_;
  bool active_ = false;
  std::atomic<bool> started_ = false;
  std::atomic<bool> ended_ = false;
};

}  // namespace hunch
