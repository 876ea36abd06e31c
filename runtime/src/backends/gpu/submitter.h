// Feeds a worker's commands to the device's queue: about a budget's worth at a time, judged from
// what they took before.
#pragma once

#include "backends/gpu/command.h"
#include "run/host.h"
#include "run/timeline.h"

namespace hunch::gpu {

class Submitter {
 public:
  Submitter(Driver& device, const Host& host, Timeline& timeline,
            const kernels::RandomKeys& random);
  ~Submitter() { abandon(); }

  /// Points `plan` at its tensors on the device, and makes room for it.
  void start(Plan& plan);
  /// Must come before a slice's first `submit` or `settle`.
  void begin_slice(const SliceEnd& limit, bool profiling);
  /// Submits tiles of a step from `first`, as far as the budget goes, and returns the first that is
  /// left. A slice that finds nothing in flight submits some.
  int64_t submit(size_t step, int64_t first, const SliceEnd& limit);
  /// Whether all that was submitted has ended. Waits only if `limit` allows it. Throws if a command
  /// failed, or a kernel met a bad value.
  bool settle(const SliceEnd& limit);
  /// Hands what was submitted to the driver.
  void end_slice();
  /// Waits for what is in flight, which may use the host's memory, and forgets it.
  void abandon() noexcept;

  /// Has what follows wait for one of the game's events. If that fails, so does the next `settle`.
  void wait_for(void* event) { barrier_ = device_.barrier(event); }
  /// The end of all that was submitted before the latest `settle`. It lasts until the next call.
  void* give_end_event();
  /// Keeps alive the end event that `old`, which is idle, gave to the game.
  void inherit_event(Submitter& old);
  /// Gives a tensor that is on the host alone its place in its own device storage.
  void upload(Held& tensor);
  size_t arena_bytes() const;

 private:
  struct InFlight {
    Event event;
    Plan* plan = nullptr;
    size_t step = 0;
    int64_t first = 0;
    int64_t last = 0;
    int64_t expected_ns = 0;
    int64_t submitted_ns = 0;  // negative unless it is profiled
  };

  void reserve_arena(const Plan& plan);
  void attach(Plan& plan);
  void upload_untimed(const DevicePlace& place, std::span<const std::byte> bytes);
  int64_t tiles_that_fit(const Step& step, int64_t left, int64_t now_ns) const;
  void enqueue(size_t step, int64_t first, int64_t last, int64_t now_ns);
  /// Takes the timings of the commands that have ended. The oldest `known` have, whatever their
  /// events say, unless they failed.
  void retire(size_t known = 0);
  /// Notes that a command is about to be submitted.
  void unsettle();
  void forget_end();
  void record(const InFlight& command);
  void wait_for_oldest();
  void check_faults();
  InFlight& oldest() { return ring_[retired_ % ring_.size()]; }

  Driver& device_;
  const Host& host_;
  Timeline& timeline_;
  const kernels::RandomKeys& random_;
  std::vector<DeviceMemory> arena_;
  DeviceMemory row_keys_;
  Plan* plan_ = nullptr;
  const Plan* unchecked_ = nullptr;  // a plan in flight whose kernels can fault

  std::vector<InFlight> ring_;
  size_t submitted_ = 0;
  size_t retired_ = 0;
  int64_t in_flight_ns_ = 0;
  int64_t busy_until_ns_ = 0;            // what this worker last set the driver's to
  std::optional<int64_t> clock_offset_;  // from the device's to the context's
  Event end_;
  Event given_;  // an earlier `end_`, which the game may still use
  Event barrier_;
  bool end_is_given_ = false;
  bool unsettled_ = false;
  bool ends_untimed_ = false;  // the latest command is not in the ring
  bool unflushed_ = false;

  // Of the present slice.
  int64_t budget_ns_ = 0;
  bool profiling_ = false;
  bool progressed_ = false;
};

}  // namespace hunch::gpu
