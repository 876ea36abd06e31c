// Shares the tiles of a step between the thread that drives a run and helper tasks.
//
// Helpers stay from step to step, so a step costs no system call. The driver waits only for tiles
// that were claimed, never for a helper to turn up: a job system may run the tasks late, one after
// another, or not until they are waited for.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "frame/context_state.h"

namespace hunch {

/// How many tiles to take with `spare_ns` to the deadline. Neighbours share work, so a few together
/// are cheaper, as long as they would end in time even if they were five times slower than
/// thought.
inline int64_t tiles_at_once(float tile_ns, int64_t spare_ns) {
  return static_cast<int64_t>(
      std::clamp(static_cast<float>(spare_ns) / (5 * tile_ns + 1), 1.f, 8.f));
}

/// While one lives, runs that its thread drives call for no helpers. A host's task must not wait
/// for others, and work off the frame should leave the threads to the frame.
class WithoutHelpers {
 public:
  WithoutHelpers();
  WithoutHelpers(const WithoutHelpers&) = delete;
  WithoutHelpers& operator=(const WithoutHelpers&) = delete;
  ~WithoutHelpers();
};

class Crew {
 public:
  Crew(const ContextState& context, int helpers);

  int size() const { return static_cast<int>(helpers_.size()); }
  /// Gives each helper this much scratch. No helper may be at work.
  void reserve_scratch(size_t bytes);

  /// Runs tiles of `step` from `first` until they or the time run out, at least one, and returns
  /// the first that is left. `env` is the driver's; a helper's fault is reported there too.
  int64_t run(const Step& step, const kernels::Env& env, int64_t first, const SliceEnd& limit);
  /// Sends the helpers home. Must follow `run` before control returns to the game.
  void dismiss();

  /// Calls `body(helper, begin_ns, end_ns)` for each helper that has worked since the last call,
  /// while `timed` was set. Helpers count from 1.
  template <class Body>
  void take_stretches(Body body) {
    for (int number = 0; Helper & helper : helpers_) {
      ++number;
      if (std::exchange(helper.worked, false)) body(number, helper.begin_ns, helper.end_ns);
    }
  }
  bool timed = false;

 private:
  struct alignas(64) Helper {
    Crew* crew = nullptr;
    Block scratch;
    kernels::Fault fault = kernels::Fault::none;
    Job job;
    bool enqueued = false;
    std::atomic<bool> left = false;
    // Written before its tiles count as finished, so the driver may read them after `run`.
    bool worked = false;
    int64_t begin_ns = 0;
    int64_t end_ns = 0;
  };

  void call_helpers(int64_t wanted);
  void help(Helper& helper);
  /// Claims some tiles and runs them. False if there are none to claim.
  bool work(std::byte* scratch, kernels::Fault& fault, int64_t spare_ns, Helper* helper = nullptr);

  const ContextState& context_;
  std::vector<Helper> helpers_;
  std::thread::id driver_;
  bool called_ = false;

  // The ticket holds a count of steps above the next tile, so that a claim made on one step cannot
  // succeed on another. The fields beside it change only while it is closed.
  static constexpr uint64_t tile_mask = (uint64_t{1} << 40) - 1;
  alignas(64) std::atomic<uint64_t> ticket_ = tile_mask;
  std::atomic<int64_t> end_ = 0;
  std::atomic<float> tile_ns_ = 0;
  std::atomic<int64_t> deadline_ = no_deadline;
  std::atomic<bool> dismissed_ = true;
  const Step* step_ = nullptr;
  const kernels::Env* env_ = nullptr;
  alignas(64) std::atomic<int64_t> finished_ = 0;
};

}  // namespace hunch
