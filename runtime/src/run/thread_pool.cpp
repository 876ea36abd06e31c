#include "run/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/failure.h"
#include "platform/cpu.h"

namespace hunch {

class ThreadPool::State {
 public:
  ~State() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    work_arrived_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  bool grow_to(int threads) {
    const std::lock_guard lock(mutex_);
    try {
      while (std::ssize(threads_) < threads) threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      return false;
    }
    return true;
  }

  int unfinished() const { return unfinished_; }
  bool has_waiting_jobs() const { return waiting_ > 0; }

  void start(Job& job) {
    {
      const std::lock_guard lock(mutex_);
      append(job);
      ++unfinished_;
      ++arrivals_;
    }
    work_arrived_.notify_one();
  }

  void wait(Job& job) {
    // A helper leaves within microseconds of being told to, which is sooner than a sleep ends.
    for (int spin = 0; spin < 2000 && job.phase == Job::Phase::running; ++spin) relax_cpu();
    if (job.phase == Job::Phase::done) return;
    std::unique_lock lock(mutex_);
    while (job.phase != Job::Phase::done) {
      job.phase == Job::Phase::queued ? run(job, lock) : work_done_.wait(lock);
    }
  }

  bool note_short_run() {
    // From start to start. By the fourth, a waking that comes to nothing is a small loss.
    constexpr auto longest_gap = std::chrono::microseconds(200);
    constexpr int enough = 3;
    const Time now = std::chrono::steady_clock::now();
    const bool follows =
        now - last_short_run_.exchange(now, std::memory_order_relaxed) < longest_gap;
    const int before = follows ? std::min(short_runs_.load(std::memory_order_relaxed), enough) : 0;
    short_runs_.store(before + 1, std::memory_order_relaxed);
    return before == enough;
  }

 private:
  using Time = std::chrono::steady_clock::time_point;

  void append(Job& job) {
    job.phase = Job::Phase::queued;
    job.next = nullptr;
    *std::exchange(queue_end_, &job.next) = &job;
    ++waiting_;
  }

  void run(Job& job, std::unique_lock<std::mutex>& lock) {
    Job** link = &queue_;
    while (*link != &job) link = &(*link)->next;
    *link = job.next;
    if (!job.next) queue_end_ = link;
    job.phase = Job::Phase::running;
    --waiting_;
    lock.unlock();
    const bool again = job.function(job.argument);
    lock.lock();
    if (again) {
      append(job);
    } else {
      --unfinished_;
      job.phase = Job::Phase::done;  // from here on its owner may destroy it
    }
    work_done_.notify_all();
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (!queue_) {
        work_arrived_.wait(lock);
        continue;
      }
      run(*queue_, lock);
      if (!queue_) linger(lock);
    }
  }

  /// A frame often runs several models in a row, and waking takes tens of microseconds.
  void linger(std::unique_lock<std::mutex>& lock) {
    const uint32_t seen = arrivals_;
    lock.unlock();
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (arrivals_ == seen && std::chrono::steady_clock::now() < end) relax_cpu();
    // Whoever brought a job is about to unlock, and blocking now would be a sleep after all.
    for (int spin = 0; spin < 100; ++spin, relax_cpu()) {
      if (lock.try_lock()) return;
    }
    lock.lock();
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  Job* queue_ = nullptr;
  Job** queue_end_ = &queue_;
  std::vector<std::thread> threads_;
  std::atomic<uint32_t> arrivals_ = 0;
  std::atomic<int> waiting_ = 0;
  std::atomic<int> unfinished_ = 0;
  bool closing_ = false;
  alignas(64) std::atomic<Time> last_short_run_;  // away from what lingering threads watch
  std::atomic<int> short_runs_ = 0;
};

ThreadPool::ThreadPool(int threads) : state_(std::make_unique<State>()) {
  state_->grow_to(threads);
}
ThreadPool::~ThreadPool() = default;

void ThreadPool::require_thread() {
  if (!state_->grow_to(1)) {
    fail(ErrorCode::limit_exceeded, "the system refuses a thread for the background run");
  }
}

void ThreadPool::ask_for_free_thread(int most) {
  state_->grow_to(std::min(state_->unfinished() + 1, most));
}

void ThreadPool::start(Job& job) { state_->start(job); }
bool ThreadPool::has_waiting_jobs() const { return state_->has_waiting_jobs(); }
void ThreadPool::wait(Job& job) { state_->wait(job); }
bool ThreadPool::note_short_run() { return state_->note_short_run(); }

}  // namespace hunch
