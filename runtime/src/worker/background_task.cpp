#include "worker/background_task.h"

#include "base/failure.h"

namespace hunch {

/// How often a background run reports its progress and lets others go first: several times in a
/// frame.
constexpr std::chrono::milliseconds background_slice{2};

void BackgroundTask::start(const WorkerStats& before) {
  stats_ = before;
  stop_ = ended_ = false;
  progress_ = 0;
  active_ = true;
  host_.start(job_);
}

bool BackgroundTask::work() {
  bool pauses = false;
  status_ = guarded([&] {
    while (!pauses && !stop_.load(std::memory_order_relaxed)) {
      if (cursor_.work({host_.deadline_after(background_slice), false, &stop_})) return;
      progress_.store(cursor_.progress(), std::memory_order_relaxed);
      pauses = host_.pool && host_.pool->has_waiting_jobs();
    }
  });
  if (!pauses) ended_.store(true, std::memory_order_release);
  return pauses;
}

Status BackgroundTask::join() {
  host_.wait(job_);
  active_ = false;
  return std::exchange(status_, {});
}

}  // namespace hunch
