// Models, hooks and checks that the frame loop's tests share.
#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <functional>

#include "base/failure.h"
#include "hunch/hunch.hpp"
#include "support/run_layer.h"

namespace hunch::test {

using namespace std::chrono_literals;
using Bytes = std::vector<std::byte>;

/// Floats in (-1, 1).
Tensor noise(const Shape& shape, uint64_t seed);
Bytes bytes_of(const TensorView& view);
/// Of all outputs, one after another.
Bytes output_bytes(const Worker& worker);

template <class Stateful>
Bytes saved(const Stateful& owner) {
  Bytes bytes(owner.state_size());
  CHECK(unwrap(owner.save_state(bytes)) == bytes.size());
  return bytes;
}

void check_error(const Error* error, ErrorCode code, std::string_view part);
template <class T>
void check_error(const Result<T>& result, ErrorCode code, std::string_view part) {
  check_error(result ? nullptr : &result.error(), code, part);
}

/// x [1, 16, ?, ?] -> y, through convolutions and a softmax: many tiles, and enough for threads.
Model image_model();
Tensor image(uint64_t seed, int64_t side = 48);
/// With `image(1)` set.
Worker image_worker(const Context& context, const WorkerOptions& options = {});
/// obs [n, 4], memory [2, n, 4], gain [] -> next = memory + gain * obs, action = obs + noise.
Model agent_model(const Dimension& batch = "n");
/// past [t, 2], x [1, 2] -> present = both, and sum over t.
Model cache_model();
/// index [n, 1], total [n, 1] -> next = total + {10, 20, 30}[index]. Other indices fail the run.
Model lookup_model(const Dimension& batch = "n");

/// Moves on by 10 microseconds whenever it is read.
struct FakeClock {
  static constexpr std::chrono::nanoseconds tick = 10us;
  std::chrono::nanoseconds advance = tick;  // at each reading
  std::atomic<int64_t> now = 0;
  Clock hook();
};

/// A host's job system.
class Jobs {
 public:
  enum class Order {
    at_once,   // inside `enqueue`
    serial,    // at the first `wait`, oldest first
    reverse,   // at the first `wait`, newest first
    threaded,  // each on a thread of its own
  };

  explicit Jobs(Order order);
  /// Checks that each task was waited for.
  ~Jobs();
  JobSystem hook();
  int enqueued() const;
  /// Runs those that wait.
  void drain();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

struct CountingAllocator {
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> live_bytes = 0;
  std::atomic<int64_t> peak_bytes = 0;
  std::atomic<int64_t> total_bytes = 0;
  int64_t failing_call = -1;
  Allocator hook();
};

// watch.cpp. Watching needs glibc and no sanitizer; otherwise the counts are 0.

bool can_watch_libc();
struct LibcCalls {
  int64_t allocations = 0;
  int64_t locks = 0;
};
/// Counts the allocations of all threads, and the locks of this one. If `failing_allocation` is not
/// negative, that one fails.
LibcCalls watch_libc(const std::function<void()>& body, int64_t failing_allocation = -1);
/// Runs `body` in a child process that a system call ends. Nothing where that cannot be set up.
std::optional<bool> runs_without_system_calls(const std::function<void()>& body);

}  // namespace hunch::test
