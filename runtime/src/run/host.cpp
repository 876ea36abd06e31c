#include "run/host.h"

#include <algorithm>
#include <thread>

#include "base/text.h"

namespace hunch {

/// More than any game gives to inference. It keeps a wrong number from exhausting the system.
constexpr int max_threads = 256;
/// A second lets a short plan pass a long load. More would only crowd out the game's threads.
constexpr int max_side_threads = 2;

Host::Host(const ContextOptions& given) : memory(given.limits, given.allocator), options(given) {
  options.allocator = memory.allocator();
  int& threads = options.threads;
  if (threads == 0) threads = static_cast<int>(std::thread::hardware_concurrency());
  threads = std::clamp(threads, 1, max_threads);
  if (options.jobs.enqueue && options.jobs.wait) return;
  pool = std::make_unique<ThreadPool>(threads - 1);
  side_pool = std::make_unique<ThreadPool>(0);
}

int64_t Host::now_ns() const {
  if (options.clock.now_ns) return options.clock.now_ns(options.clock.user);
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int64_t Host::deadline_after(std::chrono::nanoseconds budget) const {
  const int64_t now = now_ns();
  return now + std::min(std::max<int64_t>(budget.count(), 0),
                        no_deadline - 1 - std::max<int64_t>(now, 0));
}

void Host::start(Job& job) const {
  if (pool) return pool->start(job);
  const auto task = [](void* argument) {
    const Job& given = *static_cast<Job*>(argument);
    while (given.function(given.argument)) continue;
  };
  job.handle = options.jobs.enqueue(task, &job, options.jobs.user);
}

void Host::wait(Job& job) const {
  pool ? pool->wait(job) : options.jobs.wait(job.handle, options.jobs.user);
}

void Host::start_aside(Job& job) const {
  if (!side_pool) return start(job);
  side_pool->ask_for_free_thread(max_side_threads);
  side_pool->start(job);
}

void Host::wait_aside(Job& job) const { side_pool ? side_pool->wait(job) : wait(job); }

void Host::log(LogLevel level, const std::string& message) const {
  if (options.log.write)
    options.log.write(level, printable_lines(message).c_str(), options.log.user);
}

}  // namespace hunch
