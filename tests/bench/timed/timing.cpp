#include "timing.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>

#include "base/failure.h"

namespace hunch::bench {
namespace {

using namespace std::chrono_literals;
using TurnClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr Seconds longest_turn = 30ms;
/// Each turn follows a sixth of its length that refills the caches and wakes the threads.
constexpr double warm_up_share = 1.0 / 6;
/// Turns are short enough for this many rounds. A case whose runs are longer still gets three.
constexpr size_t wanted_rounds = 5;
constexpr size_t least_rounds = 3;

// Every engine's threads spin for a while after a run. Forbidding that would slow the engine in its
// own turn, so the next turn waits until this process has stopped using the processor.
void wait_for_idle_threads() {
  constexpr Seconds window = 10ms;  // other threads' time is counted only at the scheduler's ticks
  for (const auto deadline = TurnClock::now() + 5s; TurnClock::now() < deadline;) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(window);
    const Seconds used(static_cast<double>(std::clock() - before) / CLOCKS_PER_SEC);
    if (used < window / 20) return;
  }
  fail(ErrorCode::invalid_state, "an engine's threads are still busy 5 s after its last run");
}

/// Pushes code and data out of the processor's caches, by reading other memory through them.
class Evictor {
 public:
  // A cache may keep lines that were used again over lines that stream by, so its own size is not
  // enough. The memory is written, or all of its pages would be one page of zeros.
  explicit Evictor(int threads) : threads_(static_cast<size_t>(threads)) {
    const long cache = std::max(sysconf(_SC_LEVEL3_CACHE_SIZE), 32L << 20);
    memory_.assign(3 * static_cast<size_t>(cache), 1);
  }

  /// On as many threads as the engines use, since each core has caches of its own too.
  void evict() const {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < threads_; ++i) others.emplace_back([this, i] { read_part(i); });
    read_part(0);
  }

 private:
  void read_part(size_t part) const {
    constexpr size_t line = 64;
    const size_t size = memory_.size() / threads_;
    const volatile char* bytes = memory_.data() + part * size;
    for (size_t i = 0; i < size; i += line) (void)bytes[i];
  }

  size_t threads_;
  std::vector<char> memory_;
};

/// Runs at least once.
void run_for(Seconds duration, Runner& runner, const Evictor* evictor,
             std::vector<double>& microseconds) {
  const auto deadline = TurnClock::now() + duration;
  TurnClock::time_point end;
  do {
    if (evictor) evictor->evict();
    const TurnClock::time_point start = TurnClock::now();
    runner.run();
    end = TurnClock::now();
    microseconds.push_back(std::chrono::duration<double, std::micro>(end - start).count());
  } while (end < deadline);
}

}  // namespace

double median(std::vector<double>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::vector<double> median_times(const std::vector<std::unique_ptr<Runner>>& runners,
                                 const Options& options) {
  const auto evictor = options.cold ? std::make_unique<Evictor>(options.threads) : nullptr;
  std::vector<std::vector<double>> samples(runners.size());
  const Seconds whole(options.seconds);
  const auto turns = static_cast<double>(wanted_rounds * runners.size());
  const Seconds turn = std::min(longest_turn, whole / turns / (1 + warm_up_share));
  const auto deadline = TurnClock::now() + whole;
  for (size_t round = 0; round < least_rounds || TurnClock::now() < deadline; ++round) {
    for (size_t i = 0; i < runners.size(); ++i) {
      std::vector<double> discarded;
      if (options.threads > 1) wait_for_idle_threads();
      // A run that is longer than any turn hardly gains from what is in the caches at its start.
      const bool is_long = round > 0 && samples[i].back() * 1us > longest_turn;
      if (round == 0 || !(evictor || is_long)) {
        run_for(turn * warm_up_share, *runners[i], nullptr, discarded);
      }
      run_for(turn, *runners[i], evictor.get(), samples[i]);
    }
  }
  std::vector<double> medians(runners.size());
  std::transform(samples.begin(), samples.end(), medians.begin(), median);
  return medians;
}

}  // namespace hunch::bench
