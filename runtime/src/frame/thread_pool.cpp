#include "frame/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "platform/cpu.h"

namespace hunch {
namespace {

enum class Stage { free, queued, running, done };

struct Task {
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
  std::atomic<Stage> stage = Stage::free;  // written under the lock
};

}  // namespace

class ThreadPool::State {
 public:
  explicit State(int threads) : tasks_(threads > 0 ? 4 * static_cast<size_t>(threads) + 64 : 0) {
    threads_.reserve(static_cast<size_t>(threads));
    try {
      while (std::ssize(threads_) < threads) threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): waiters run the tasks
    }
  }

  ~State() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    work_arrived_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

  void* enqueue(void (*function)(void*), void* argument) {
    std::unique_lock lock(mutex_);
    Task* task = find(Stage::free);
    if (task) {
      task->function = function;
      task->argument = argument;
      task->stage = Stage::queued;
    }
    lock.unlock();
    task ? work_arrived_.notify_one() : function(argument);
    return task;
  }

  void wait(Task* task) {
    if (!task) return;
    // A helper leaves within microseconds of being told to, which is sooner than a sleep ends.
    for (int spin = 0; spin < 2000 && task->stage == Stage::running; ++spin) relax_cpu();
    std::unique_lock lock(mutex_);
    if (task->stage == Stage::queued) run(*task, lock);
    work_done_.wait(lock, [&] { return task->stage == Stage::done; });
    task->stage = Stage::free;
  }

 private:
  Task* find(Stage stage) {
    const auto found =
        std::ranges::find_if(tasks_, [&](const Task& t) { return t.stage == stage; });
    return found == tasks_.end() ? nullptr : &*found;
  }

  void run(Task& task, std::unique_lock<std::mutex>& lock) {
    task.stage = Stage::running;
    lock.unlock();
    task.function(task.argument);
    lock.lock();
    task.stage = Stage::done;
    work_done_.notify_all();
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (!closing_) {
      if (Task* task = find(Stage::queued)) {
        run(*task, lock);
      } else {
        work_arrived_.wait(lock);
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable work_done_;
  std::vector<Task> tasks_;
  std::vector<std::thread> threads_;
  bool closing_ = false;
};

ThreadPool::ThreadPool(int threads) : state_(std::make_unique<State>(threads)) {}
ThreadPool::~ThreadPool() = default;

JobSystem ThreadPool::as_job_system() {
  return {[](void (*task)(void*), void* argument, void* state) {
            return static_cast<State*>(state)->enqueue(task, argument);
          },
          [](void* handle, void* state) {
            static_cast<State*>(state)->wait(static_cast<Task*>(handle));
          },
          state_.get()};
}

}  // namespace hunch
