// Shares the tiles of a step between the thread that drives a run and helper tasks.
//
// Helpers stay from step to step, so a step costs no system call. The driver waits only for tiles
// that were claimed, never for a helper to turn up: a job system may run the tasks late, one after
// another, or not until they are waited for.
//
// Fetching from another core's cache can be ten times slower than from one's own. So each thread
// gets the same share of every step, which is mostly the part of the tensor that it wrote in the
// step before, and takes from the others only when it has run out.
#pragma once

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "plan/plan.h"
#include "run/host.h"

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
  Crew(const Host& host, int helpers);

  int size() const { return static_cast<int>(helpers_.size()); }
  /// Gives each helper this much scratch. No helper may be at work.
  void reserve_scratch(size_t bytes);

  /// Runs tiles of `step` from `first` until they or the time run out, at least one, and returns
  /// the first that is left. `env` is the driver's; a helper's fault is reported there too.
  /// `spare_ns` is the time that was left a moment ago.
  int64_t run(const Step& step, const kernels::Env& env, int64_t first, const SliceEnd& limit,
              int64_t spare_ns);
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
  /// Tiles that nobody has claimed, counted from the round's first.
  struct Share {
    uint32_t begin = 0;
    uint32_t end : 31 = 0;
    /// The step may have to pause, so all threads take from the front of the driver's share.
    uint32_t in_order : 1 = 0;
  };

  /// What a thread and the driver tell each other, in one cache line. A thread that has claimed
  /// tiles may read `step` and `first`, since the round cannot end without it.
  struct alignas(64) Seat {
    std::atomic<Share> share;
    std::atomic<uint32_t> rounds = 0;
    std::atomic<int64_t> finished = 0;  // by this thread, in this round
    std::atomic<int64_t> deadline = no_deadline;
    std::atomic<float> tile_ns = 0;
    kernels::Fault fault = kernels::Fault::none;
    const Step* step = nullptr;
    const kernels::Env* env = nullptr;
    int64_t first = 0;
  };

  struct alignas(64) Helper {
    Crew* crew = nullptr;
    size_t seat = 0;
    Block scratch;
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
  bool work(Helper* helper, std::byte* scratch, int64_t spare_ns);
  /// Empty if `from` has none left.
  Share claim(Seat& from, const Seat& own, int64_t spare_ns) const;
  void open_round(const Step& step, const kernels::Env& env, int64_t first, int64_t count,
                  bool in_order, int64_t deadline);

  const Host& host_;
  std::vector<Helper> helpers_;
  std::vector<Seat> seats_;  // the driver's first
  std::thread::id driver_;
  bool called_ = false;
  alignas(64) std::atomic<bool> dismissed_ = true;
};

}  // namespace hunch
