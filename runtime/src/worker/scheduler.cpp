#include "hunch/scheduler.h"

#include <algorithm>
#include <bit>

#include "base/failure.h"
#include "worker/batcher_state.h"

namespace hunch {
namespace {

using std::chrono::nanoseconds;

constexpr uint64_t never = UINT64_MAX;
/// A run with a deadline aims this much ahead of an even pace, since its cost is an estimate.
constexpr double pace_margin = 1.25;

struct Entry {
  ScheduleId id{};
  Runnable* const* place = nullptr;
  std::weak_ptr<Runnable*> watch;  // reset on removal
  ScheduleOptions options;
  ScheduleStats stats;
  uint64_t replans_at_add = 0;
  uint64_t next_start = 0;  // frame
  nanoseconds last_cost{};

  // Of the run that is under way or due.
  bool active = false;
  uint64_t run = 0;  // Runnable::runs_started, or `never` until it is started
  uint64_t first_frame = 0;
  uint64_t served_frame = 0;  // the latest in which it got time
  nanoseconds spent{};

  Runnable& runnable() const { return **place; }
  bool alive() const { return !watch.expired(); }
  uint64_t last_frame() const {
    const int frames = options.deadline_frames;
    return frames > 0 ? first_frame + static_cast<uint64_t>(frames) - 1 : never;
  }
};

bool goes_before(const Entry* a, const Entry* b) {
  if (a->options.priority != b->options.priority) return a->options.priority > b->options.priority;
  return std::tuple(a->last_frame(), a->first_frame, a->id) <
         std::tuple(b->last_frame(), b->first_frame, b->id);
}

bool waited_longer(const Entry* a, const Entry* b) {
  return a->served_frame != b->served_frame ? a->served_frame < b->served_frame : goes_before(a, b);
}

}  // namespace

class SchedulerState {
 public:
  explicit SchedulerState(std::shared_ptr<ContextState> context) : context_(std::move(context)) {}

  ScheduleId add(Runnable& runnable, ScheduleOptions options) {
    require_argument(&runnable.context() == context_.get(),
                     "the worker is of another context than the scheduler");
    require_argument(
        options.deadline_frames >= 0 && options.every_n_frames >= 0 && options.max_wait_frames >= 1,
        "deadline_frames and every_n_frames should be at least 0, and max_wait_frames at least "
        "1, but they are {}, {} and {}",
        options.deadline_frames, options.every_n_frames, options.max_wait_frames);
    for (const auto& entry : entries_) {
      if (entry->alive() && &entry->runnable() == &runnable) {
        fail(ErrorCode::invalid_argument, "the worker is in the scheduler already");
      }
    }
    sweep();
    order_.reserve(std::bit_ceil(entries_.size() + 1));
    const ScheduleId id{++ids_};
    entries_.push_back(std::make_unique<Entry>(Entry{id,
                                                     runnable.follow().lock().get(),
                                                     runnable.follow(),
                                                     std::move(options),
                                                     {},
                                                     runnable.replans()}));
    return id;
  }

  void remove(ScheduleId id) {
    find(id).watch.reset();
    sweep();
  }

  ScheduleStats stats(ScheduleId id) const {
    const Entry& entry = find(id);
    ScheduleStats stats = entry.stats;
    stats.replans = entry.runnable().replans() - entry.replans_at_add;
    return stats;
  }

  uint64_t frame() const { return frame_; }

  Status tick(nanoseconds budget) {
    if (ticking_) fail(ErrorCode::invalid_state, "cannot tick from a callback");
    sweep();
    ticking_ = true;
    Status status = guarded([&] { share(std::max(budget, nanoseconds(0))); });
    ticking_ = false;
    Status unheard = std::exchange(unheard_, {});
    return status ? std::move(unheard) : std::move(status);
  }

 private:
  Entry& find(ScheduleId id) const {
    const auto found =
        std::ranges::lower_bound(entries_, id, {}, [](const auto& e) { return e->id; });
    if (found == entries_.end() || (*found)->id != id || !(*found)->alive()) {
      fail(ErrorCode::invalid_argument, "the scheduler has no worker with id {}",
           static_cast<uint64_t>(id));
    }
    return **found;
  }

  /// Not during a tick, when the entry's own callback may be running.
  void sweep() {
    if (!ticking_) std::erase_if(entries_, [](const auto& entry) { return !entry->alive(); });
  }

  /// Catches up with what the game did to the worker. True if there is a run to work on.
  bool refresh(Entry& entry) const {
    if (!entry.alive()) return false;
    const bool idle = entry.runnable().idle();
    if (idle && (entry.options.every_n_frames == 0 || frame_ < entry.next_start)) {
      return entry.active = false;
    }
    const uint64_t run = idle ? never : entry.runnable().runs_started();
    if (!entry.active || entry.run != run) {
      // A game that replaces its run in every frame must still get its turn.
      if (!entry.active) entry.served_frame = frame_ - 1;
      entry.run = run;
      entry.first_frame = frame_;
      entry.spent = {};
    }
    return entry.active = true;
  }

  /// What the run needs in this frame to meet its deadline, if it still can.
  nanoseconds pace(const Entry& entry, nanoseconds budget) const {
    if (entry.last_frame() == never || entry.last_frame() < frame_) return {};
    const auto frames = static_cast<double>(entry.last_frame() - frame_ + 1);
    if (frames == 1) return budget;
    const auto spent = static_cast<double>(entry.spent.count());
    const double done = entry.run == never ? 0 : entry.runnable().progress();
    double left = static_cast<double>(entry.last_cost.count()) - spent;
    if (left <= 0) left = done > 0 ? spent / done - spent : static_cast<double>(budget.count());
    const double share = pace_margin * left / frames;
    return share >= static_cast<double>(budget.count())
               ? budget
               : nanoseconds(static_cast<int64_t>(share) + 1);
  }

  void share(nanoseconds budget) {
    ++frame_;
    end_ = context_->deadline_after(budget);
    slack_ = budget.count() / 10;
    progressed_ = false;
    order_.clear();
    for (const auto& entry : entries_) entry->stats.frame_time = {};
    // Callbacks may add entries, so no iterator is kept across one.
    for (size_t i = 0, count = entries_.size(); i < count; ++i) {
      Entry& entry = *entries_[i];
      if (!refresh(entry)) continue;
      entry.runnable().in_background() ? serve(entry, {}) : order_.push_back(&entry);
    }
    progressed_ = false;

    std::ranges::sort(order_, waited_longer);
    in_order([&](const Entry& entry) {
      const uint64_t waited = frame_ - 1 - entry.served_frame;
      const bool starved = waited >= static_cast<uint64_t>(entry.options.max_wait_frames);
      return starved ? std::max(budget / std::ssize(order_), nanoseconds(1)) : nanoseconds(0);
    });
    std::ranges::sort(order_, goes_before);
    in_order([&](const Entry& entry) { return pace(entry, budget) - entry.stats.frame_time; });
    in_order([&](const Entry&) { return std::max(budget, nanoseconds(1)); });
  }

  /// Gives each run its `allowance` of what is left of the frame.
  template <class Allowance>
  void in_order(Allowance allowance) {
    for (size_t i = 0; i < order_.size(); ++i) {
      Entry& entry = *order_[i];
      if (!entry.active || !refresh(entry)) continue;
      const nanoseconds time = allowance(entry);
      if (time <= nanoseconds(0)) continue;
      if (progressed_ && context_->now_ns() >= end_) return;
      serve(entry, time);
    }
  }

  /// Nothing if the run was put off.
  std::optional<Result<Progress>> work_on(Entry& entry, int64_t deadline) {
    if (entry.run == never) {
      const bool wanted = !entry.options.on_start || entry.options.on_start();
      if (!wanted || !entry.alive()) return std::nullopt;
      entry.next_start = frame_ + static_cast<uint64_t>(entry.options.every_n_frames);
      if (entry.runnable().idle()) {
        const Status status = guarded([&] { entry.runnable().schedule(frame_); });
        if (!status) return status.error();
      }
      entry.run = entry.runnable().runs_started();
    }
    progressed_ = true;
    return step(entry.runnable(), {deadline});
  }

  void serve(Entry& entry, nanoseconds allowance) {
    const int64_t begin = context_->now_ns();
    const auto result = work_on(entry, begin + std::min(allowance.count(), end_ - begin));
    entry.served_frame = frame_;
    entry.active = result && *result == Progress::running;
    if (result && !entry.active) {
      if (*result) entry.last_cost = entry.spent + nanoseconds(context_->now_ns() - begin);
      conclude(entry, *result ? Status() : result->error());
    }
    const int64_t now = context_->now_ns();
    const nanoseconds used(now - begin);
    entry.spent += used;
    entry.stats.frame_time += used;
    entry.stats.total_time += used;
    if (begin - end_ <= slack_ && now - end_ > slack_) ++entry.stats.overruns;
  }

  void conclude(Entry& entry, const Status& status) {
    ScheduleStats& stats = entry.stats;
    ++(status ? stats.runs : stats.failures);
    if (status) {
      stats.latency_frames = frame_ - entry.first_frame + 1;
      stats.max_latency_frames = std::max(stats.max_latency_frames, stats.latency_frames);
      if (frame_ > entry.last_frame()) ++stats.missed_deadlines;
    }
    if (entry.options.on_done) {
      entry.options.on_done(status);
    } else if (unheard_) {
      unheard_ = status;
    }
  }

  std::shared_ptr<ContextState> context_;
  std::vector<std::unique_ptr<Entry>> entries_;  // by id
  uint64_t ids_ = 0;
  uint64_t frame_ = 0;

  // Of the present tick.
  bool ticking_ = false;
  bool progressed_ = false;
  int64_t end_ = 0;
  int64_t slack_ = 0;
  std::vector<Entry*> order_;
  Status unheard_;
};

namespace {

SchedulerState& made(const std::unique_ptr<SchedulerState>& state) {
  if (!state) fail(ErrorCode::out_of_memory, "the scheduler could not be made, or was moved from");
  return *state;
}

}  // namespace

FrameScheduler::FrameScheduler(const Context& context) {
  (void)guarded([&] { state_ = std::make_unique<SchedulerState>(ContextAccess::state(context)); });
}

FrameScheduler::FrameScheduler(FrameScheduler&& other) noexcept = default;
FrameScheduler& FrameScheduler::operator=(FrameScheduler&& other) noexcept = default;
FrameScheduler::~FrameScheduler() = default;

Result<ScheduleId> FrameScheduler::add(Worker& worker, ScheduleOptions options) {
  return guarded([&] { return made(state_).add(WorkerAccess::state(worker), std::move(options)); });
}

Result<ScheduleId> FrameScheduler::add(Batcher& batcher, ScheduleOptions options) {
  return guarded([&] { return made(state_).add(*batcher.state_, std::move(options)); });
}

Status FrameScheduler::remove(ScheduleId id) {
  return guarded([&] { made(state_).remove(id); });
}

Status FrameScheduler::tick(std::chrono::nanoseconds budget) {
  return guarded([&] { unwrap(made(state_).tick(budget)); });
}

uint64_t FrameScheduler::frame() const { return state_ ? state_->frame() : 0; }

Result<ScheduleStats> FrameScheduler::stats(ScheduleId id) const {
  return guarded([&] { return made(state_).stats(id); });
}

}  // namespace hunch
