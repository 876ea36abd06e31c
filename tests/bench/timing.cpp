#include "timing.h"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/failure.h"

namespace hunch::bench {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto warm_up = 5ms;  // refills the caches and wakes the threads; not timed
constexpr auto turn = 30ms;
constexpr size_t least_rounds = 5;

// Every engine's threads spin for a while after a run. Forbidding that would slow the engine in its
// own turn, so the next turn waits until this process has stopped using the processor.
void wait_for_idle_threads() {
  constexpr Seconds window = 10ms;  // other threads' time is counted only at the scheduler's ticks
  for (const auto deadline = Clock::now() + 5s; Clock::now() < deadline;) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(window);
    const Seconds used(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    if (used < window / 20) return;
  }
  fail(ErrorCode::invalid_state, "an engine's threads are still busy 5 s after its last run");
}

/// Runs at least once.
void run_for(Clock::duration duration, Runner& runner, std::vector<double>& microseconds) {
  const Clock::time_point deadline = Clock::now() + duration;
  Clock::time_point end;
  do {
    const Clock::time_point start = Clock::now();
    runner.run();
    end = Clock::now();
    microseconds.push_back(std::chrono::duration<double, std::micro>(end - start).count());
  } while (end < deadline);
}

}  // namespace

double median(std::vector<double>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<double> median_times(const std::vector<Runner*>& runners, double seconds) {
  std::vector<std::vector<double>> samples(runners.size());
  const auto deadline = Clock::now() + Seconds(seconds);
  for (size_t round = 0; round < least_rounds || Clock::now() < deadline; ++round) {
    for (size_t i = 0; i < runners.size(); ++i) {
      std::vector<double> discarded;
      wait_for_idle_threads();
      run_for(warm_up, *runners[i], discarded);
      run_for(turn, *runners[i], samples[i]);
    }
  }
  std::vector<double> medians(runners.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

}  // namespace hunch::bench
