#include "run/side_task.h"

#include "base/failure.h"
#include "run/crew.h"

namespace hunch {

/// Several frames: a job system that is merely busy will have started the task by then.
constexpr std::chrono::milliseconds longest_start{100};

void SideTask::start(std::function<void()> work) {
  work_ = std::move(work);
  watch_.stop = started_ = ended_ = false;
  watch_.progress = 0;
  status_ = {};
  enqueued_ = std::chrono::steady_clock::now();
  host_.start_aside(job_);
  active_ = true;
}

void SideTask::run() {
  started_ = true;
  const WithoutHelpers alone;
  const Stretch all(watch_);
  status_ = guarded(work_);
  work_ = nullptr;
  ended_.store(true, std::memory_order_release);
}

bool SideTask::busy() {
  if (active_ && ended_.load(std::memory_order_acquire)) wait();
  return active_;
}

bool SideTask::keeps_busy() {
  if (active_ && !started_ && std::chrono::steady_clock::now() - enqueued_ > longest_start) wait();
  return busy();
}

void SideTask::wait() {
  if (std::exchange(active_, false)) host_.wait_aside(job_);
}

}  // namespace hunch
