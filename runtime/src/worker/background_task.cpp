#include "worker/background_task.h"

#include "base/failure.h"

namespace hunch {

/// How often a background run reports its progress: several times in a frame.
constexpr std::chrono::milliseconds background_slice{2};

void BackgroundTask::start(const WorkerStats& before) {
  stats_ = before;
  stop_ = ended_ = false;
  progress_ = 0;
  active_ = true;
  host_.start(job_);
}

void BackgroundTask::work() {
  status_ = guarded([&] {
    while (!stop_.load(std::memory_order_relaxed)) {
      if (cursor_.work({host_.deadline_after(background_slice), false, &stop_})) return;
      progress_.store(cursor_.progress(), std::memory_order_relaxed);
    }
  });
  ended_.store(true, std::memory_order_release);
}

Status BackgroundTask::join() {
  host_.wait(job_);
  active_ = false;
  return std::exchange(status_, {});
}

}  // namespace hunch
