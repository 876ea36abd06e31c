// Shares one budget per frame between many workers and batchers.
//
//   hunch::FrameScheduler scheduler(context);
//   const auto observe = [&] {
//     hunch::or_exit(worker.set_input("x", x));
//     return true;
//   };
//   auto id = scheduler.add(worker, {.every_n_frames = 4,
//                                    .on_start = observe,
//                                    .on_done = [&](const hunch::Status& status) { /* ... */ }});
//   hunch::or_exit(scheduler.tick(2ms));  // every frame
//
// One thread at a time may use a scheduler, and `tick` uses all of its workers. Only `add`
// allocates. A scheduler that was moved from may only be assigned to or destroyed.
#pragma once

#include <functional>

#include "hunch/context.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// A worker's place in a scheduler. Never 0, and never used twice by one scheduler.
enum class ScheduleId : uint64_t {};

/// A frame is one `tick`. Callbacks run inside it, on its thread and out of its budget. They may
/// use or destroy any worker, and call `add`, `remove` and `stats`; they must not throw, or destroy
/// the scheduler.
struct ScheduleOptions {
  /// A run of higher priority goes first.
  int priority = 0;
  /// The frames that a run may take, counting its first; 0: any number. Whatever its priority, the
  /// run gets the time that it needs to keep pace, as far as the budget allows.
  int deadline_frames = 0;
  /// Start a run this many frames after the last one started, or once that has ended, tagged with
  /// the frame's number. 0: only work on the runs that the game itself schedules.
  int every_n_frames = 0;
  /// A run that got no time for this many frames in a row goes before all others. At least 1.
  int max_wait_frames = 8;
  /// Called before the scheduler starts a run: the place to set inputs. False puts the run off to
  /// the next frame.
  std::function<bool()> on_start{};
  /// Called when a run ends or fails inside `tick`. A run that it schedules gets what is left of
  /// the frame once all others have had their turn.
  std::function<void(const Status& status)> on_done{};
};

struct ScheduleStats {
  uint64_t runs = 0;  // that finished inside `tick`
  uint64_t failures = 0;
  std::chrono::nanoseconds total_time{};  // on the ticking thread, callbacks included
  std::chrono::nanoseconds frame_time{};  // the part of it in the latest frame
  uint64_t latency_frames = 0;            // of the latest run; 1 if it ended in its first frame
  uint64_t max_latency_frames = 0;
  uint64_t missed_deadlines = 0;
  uint64_t overruns = 0;  // frames that its work took more than a tenth past their budget
  uint64_t replans = 0;   // plans made since `add`, other than by `prepare`
};

class FrameScheduler {
 public:
  /// Budgets are measured by the context's clock, so its workers must be of that context.
  explicit FrameScheduler(const Context& context);
  FrameScheduler(FrameScheduler&& other) noexcept;
  FrameScheduler& operator=(FrameScheduler&& other) noexcept;
  /// Does not cancel the runs that are under way.
  ~FrameScheduler();

  /// The caller keeps the worker, and may move it. Destroying it removes it.
  Result<ScheduleId> add(Worker& worker, ScheduleOptions options = {});
  Result<ScheduleId> add(Batcher& batcher, ScheduleOptions options = {});
  /// Does not cancel a run that is under way.
  Status remove(ScheduleId id);

  /// Starts the runs that are due and works on all for about `budget` in total, always making some
  /// progress. Background runs are polled. A run's error goes to its `on_done`; if it has none,
  /// the frame's first such error is returned, once the frame's work is done.
  Status tick(std::chrono::nanoseconds budget);

  /// The number of the present or latest frame. The first is 1.
  uint64_t frame() const;
  Result<ScheduleStats> stats(ScheduleId id) const;

 private:
  std::unique_ptr<class SchedulerState> state_;
};

}  // namespace hunch
