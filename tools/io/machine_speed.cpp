#include "tools/io/machine_speed.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <thread>

#include "internal.h"
#include "tools/io/amounts.h"

namespace hunch::io {
namespace {

using ProbeClock = std::chrono::steady_clock;

/// 128 MiB fits no cache that a core can count on.
constexpr size_t most_sets = 14;
/// Each of these takes a fast core about 100 µs, beside which the threads' start hardly counts.
constexpr int64_t probe_operations = 10'000'000;
constexpr int64_t least_probe_floats = 4 << 20;
/// A thread's part of a set is a multiple of this, and so of what the probes take in one turn.
constexpr int64_t floats_in_page = 1024;

size_t largest_set_within(double bytes) {
  size_t index = 0;
  while (index + 1 < most_sets && static_cast<double>(MachineSpeed::set_bytes(index + 1)) <= bytes)
    ++index;
  return index;
}

/// The seconds in which all threads have done `work` once, in the best of a few tries, since the
/// system may interrupt any one. A try before those fills each core's caches.
double best_seconds(int threads, int tries, const std::function<void(int thread)>& work) {
  std::atomic<int> arrived = 0;
  std::atomic<bool> abandoned = false;
  const auto take_part = [&](int thread) {
    ProbeClock::duration best = ProbeClock::duration::max();
    for (int attempt = 0; attempt <= tries; ++attempt) {
      const auto start = ProbeClock::now();
      work(thread);
      ++arrived;
      while (arrived < (attempt + 1) * threads && !abandoned) std::this_thread::yield();
      if (attempt > 0) best = std::min(best, ProbeClock::now() - start);
    }
    return std::chrono::duration<double>(std::max(best, ProbeClock::duration(1))).count();
  };
  std::vector<std::future<double>> others;
  try {
    for (int i = 1; i < threads; ++i)
      others.push_back(std::async(std::launch::async, take_part, i));
  } catch (...) {
    abandoned = true;  // or the threads that did start would wait for the rest
    throw;
  }
  double seconds = take_part(0);
  // A thread that wakes late starts its clock late.
  for (auto& other : others) seconds = std::max(seconds, other.get());
  return seconds;
}

/// Of reading or of copying, whichever touches more bytes in a second.
double time_working_set(const kernels::Probes& probes, int threads, float* memory, size_t bytes) {
  const auto pages = static_cast<int64_t>(bytes / sizeof(float)) / floats_in_page / threads;
  const int64_t floats = std::max<int64_t>(pages, 1) * floats_in_page;
  const int64_t passes = std::max<int64_t>(least_probe_floats / floats, 1);
  const auto time = [&](bool copies) {
    return best_seconds(threads, passes > 1 ? 3 : 1, [&](int thread) {
      float* part = memory + thread * floats;
      const int64_t count = copies ? floats / 2 : floats;
      for (int64_t i = 0; i < passes; ++i)
        probes.memory(part, copies ? part + count : nullptr, count);
    });
  };
  return static_cast<double>(threads * floats * passes) * sizeof(float) /
         std::min(time(false), time(true));
}

}  // namespace

double MachineSpeed::bandwidth_for(double bytes) const {
  return bytes_per_second[std::min(largest_set_within(bytes), bytes_per_second.size() - 1)];
}

std::string describe(const MachineSpeed& speed) {
  const auto within = [&](size_t index) {
    return text("{:.0f} GB/s within {}", speed.bytes_per_second[index] / 1e9,
                size_text(MachineSpeed::set_bytes(index)));
  };
  const size_t last = speed.bytes_per_second.size() - 1;
  return text("{:.0f} GFLOP/s; {}{}", 2 * speed.operations_per_second / 1e9, within(0),
              last > 0 ? ", " + within(last) : "");
}

MachineSpeed measure_machine(int threads, double largest_set) {
  const kernels::Probes& probes = choose_probes();
  threads = std::clamp(static_cast<int>(std::thread::hardware_concurrency()), 1, threads);
  MachineSpeed speed;
  speed.operations_per_second =
      static_cast<double>(threads * probe_operations) /
      best_seconds(threads, 12, [&](int) { probes.arithmetic(0, probe_operations); });

  size_t sets = largest_set_within(largest_set) + 1;
  const size_t bytes = MachineSpeed::set_bytes(sets - 1);
  // The pages are written, or all of them would be one page of zeros.
  std::vector<float> memory(
      bytes / sizeof(float) + static_cast<size_t>((threads + 1) * floats_in_page), 1);
  void* start = memory.data();
  size_t room = memory.size() * sizeof(float);
  auto* aligned =
      static_cast<float*>(std::align(floats_in_page * sizeof(float), bytes, start, room));
  speed.bytes_per_second.resize(sets);
  // From the largest down, since a smaller set is never slower and any try may have been disturbed.
  for (double rate = 0; sets-- > 0;) {
    rate =
        std::max(rate, time_working_set(probes, threads, aligned, MachineSpeed::set_bytes(sets)));
    speed.bytes_per_second[sets] = rate;
  }
  return speed;
}

}  // namespace hunch::io
