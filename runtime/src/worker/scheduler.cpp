// A tick visits only the entries that it gives time to, or whose workers have rung. All others wait
// in heaps.
#include "hunch/scheduler.h"

#include <algorithm>
#include <map>

#include "base/failure.h"
#include "worker/batcher_state.h"
#include "worker/indexed_heap.h"

namespace hunch {
namespace {

using std::chrono::nanoseconds;

constexpr uint64_t never = UINT64_MAX;
/// A run with a deadline aims this much ahead of an even pace, since its cost is an estimate.
constexpr double pace_margin = 1.25;

/// With smaller shares, most of a frame would go into pausing runs and fetching them again.
constexpr int64_t most_shares = 16;
/// A run that is put off is no progress, but after this many a tick heeds its budget all the same.
constexpr int most_refusals = 16;

enum Queue : size_t {
  timers,    // idle, by the frame in which they fall due
  starving,  // those with a run, by the frame after which they must get time
  paced,     // those with a deadline that they can still meet, in the order of `ready`
  ready,     // by priority, then deadline, then age
  again,     // for the time that is left once all have had their turn
  queue_count
};

struct Entry {
  ScheduleId id{};
  Runnable* const* place = nullptr;
  std::weak_ptr<Runnable*> watch;  // reset on removal
  std::shared_ptr<Bell> bell;
  ScheduleOptions options;
  ScheduleStats stats;  // its `frame_time` is that of `timed_frame`
  uint64_t replans_at_add = 0;
  uint64_t next_start = 0;  // frame
  uint64_t timed_frame = 0;
  nanoseconds last_cost{};
  std::array<int, queue_count> places = {-1, -1, -1, -1, -1};
  bool is_pending = false;  // it is to be put into the right queues
  Entry* next_pending = nullptr;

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
    std::erase_if(runnable.bells, [](const auto& bell) { return bell.use_count() == 1; });
    for (const auto& bell : runnable.bells) {
      require_argument(bell->inbox != inbox_ || !static_cast<Entry*>(bell->entry)->alive(),
                       "the worker is in the scheduler already");
    }
    for (IndexedHeap<Entry>& queue : queues_) queue.reserve(entries_.size() + 1);
    const auto bell = runnable.bells.emplace_back(std::make_shared<Bell>());
    const ScheduleId id{++ids_};
    Entry& entry = entries_[id] = {id,
                                   runnable.follow().lock().get(),
                                   runnable.follow(),
                                   bell,
                                   std::move(options),
                                   {},
                                   runnable.replans()};
    bell->inbox = inbox_;
    bell->entry = &entry;
    make_pending(entry);
    return id;
  }

  void remove(ScheduleId id) {
    Entry& entry = find(id);
    entry.watch.reset();
    // A callback of its own may be running, and otherwise what they hold goes now.
    if (!ticking_) entry.options = {};
    make_pending(entry);
  }

  ScheduleStats stats(ScheduleId id) {
    const Entry& entry = find(id);
    ScheduleStats stats = entry.stats;
    stats.frame_time = frame_time(entry);
    stats.replans = entry.runnable().replans() - entry.replans_at_add;
    return stats;
  }

  uint64_t frame() const { return frame_; }

  Status tick(nanoseconds budget) {
    if (ticking_) fail(ErrorCode::invalid_state, "cannot tick from a callback");
    ticking_ = true;
    Status status = guarded([&] { share(std::max(budget, nanoseconds(0))); });
    ticking_ = false;
    Status unheard = std::exchange(unheard_, {});
    return status ? std::move(unheard) : std::move(status);
  }

 private:
  Entry& find(ScheduleId id) {
    const auto found = entries_.find(id);
    if (found == entries_.end() || !found->second.alive()) {
      fail(ErrorCode::invalid_argument, "the scheduler has no worker with id {}",
           static_cast<uint64_t>(id));
    }
    return found->second;
  }

  nanoseconds frame_time(const Entry& entry) const {
    return entry.timed_frame == frame_ ? entry.stats.frame_time : nanoseconds();
  }

  void make_pending(Entry& entry) {
    if (std::exchange(entry.is_pending, true)) return;
    *std::exchange(pending_end_, &entry.next_pending) = &entry;
    entry.next_pending = nullptr;
    ++pending_count_;
  }

  Entry& take_pending() {
    Entry& entry = *std::exchange(pending_, pending_->next_pending);
    if (--pending_count_ == 0) pending_end_ = &pending_;
    entry.is_pending = false;
    return entry;
  }

  /// Null if no more have rung.
  Entry* take_rung() {
    if (!rung_ && inbox_->load(std::memory_order_relaxed)) rung_ = inbox_->exchange(nullptr);
    if (!rung_) return nullptr;
    Bell& bell = *std::exchange(rung_, rung_->next);
    bell.has_rung = false;
    return static_cast<Entry*>(bell.entry);
  }

  void leave_queues(Entry& entry) {
    for (IndexedHeap<Entry>& queue : queues_) queue.erase(entry);
  }

  /// Puts the entry where it belongs in this frame, or polls its background run.
  void file(Entry& entry) {
    leave_queues(entry);
    if (!entry.alive()) {
      // One whose bell is in the inbox comes back from there.
      if (!entry.bell->has_rung.exchange(true)) entries_.erase(entry.id);
      return;
    }
    const auto number = [](uint64_t frame) {
      return static_cast<int64_t>(std::min<uint64_t>(frame, INT64_MAX));
    };
    const auto id = static_cast<int64_t>(entry.id);
    if (!refresh(entry)) {
      if (entry.options.every_n_frames > 0)
        queues_[timers].push(entry, {number(entry.next_start), id});
      return;
    }
    if (entry.runnable().in_background()) return serve(entry, {}, true);
    const int64_t rank = -int64_t{entry.options.priority};
    const int64_t first = number(entry.first_frame);
    queues_[starving].push(
        entry, {number(entry.served_frame) + entry.options.max_wait_frames, rank, first, id});
    queues_[ready].push(entry, {rank, number(entry.last_frame()), first, id});
    if (entry.last_frame() != never && entry.last_frame() >= frame_)
      queues_[paced].push(entry, {rank, number(entry.last_frame()), first, id});
  }

  /// Of thousands that have fallen due at once, those past a share of the budget wait for the next
  /// tick.
  void catch_up(nanoseconds budget) {
    const int64_t end = end_ - budget.count() + budget.count() / 8;
    size_t count = 0;
    const auto has_time = [&] { return ++count % 256 != 0 || context_->now_ns() < end; };
    for (Entry* entry = nullptr; has_time() && (entry = take_rung());) make_pending(*entry);
    IndexedHeap<Entry>& idle = queues_[timers];
    while (!idle.empty() && std::cmp_less_equal(idle.top_key()[0], frame_) && has_time())
      make_pending(idle.pop());
    // Those that get time go to the end of the list again.
    for (size_t left = pending_count_; left > 0 && has_time(); --left) file(take_pending());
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
    catch_up(budget);
    progressed_ = false;
    refusals_ = 0;
    stalls_ = 0;
    now_ = context_->now_ns();

    const nanoseconds whole = std::max(budget, nanoseconds(1));
    const int64_t shares = std::clamp<int64_t>(std::ssize(queues_[starving]), 1, most_shares);
    while (has_time_for(starving) && std::cmp_less(queues_[starving].top_key()[0], frame_))
      give(queues_[starving].pop(),
           [&](const Entry&) { return std::max(budget / shares, nanoseconds(1)); });
    while (has_time_for(paced))
      give(queues_[paced].pop(),
           [&](const Entry& entry) { return pace(entry, budget) - frame_time(entry); });
    while (has_time_for(ready)) give(queues_[ready].pop(), [&](const Entry&) { return whole; });
    use_the_rest(whole);
  }

  bool has_time() const { return now_ < end_ || (!progressed_ && refusals_ < most_refusals); }
  bool has_time_for(Queue queue) const { return !queues_[queue].empty() && has_time(); }

  /// Gives a run its `allowance` of what is left of the frame.
  template <class Allowance>
  void give(Entry& entry, const Allowance& allowance) {
    make_pending(entry);
    const nanoseconds time = refresh(entry) ? allowance(entry) : nanoseconds();
    if (time > nanoseconds(0)) {
      serve(entry, time, true);
    } else if (++passed_over_ % 64 == 0) {
      now_ = context_->now_ns();
    }
    if (entry.active && (!entry.alive() || !entry.runnable().awaits_plan())) return;
    leave_queues(entry);
    if (entry.active) queues_[again].push(entry, {++turns_});
  }

  /// On runs that callbacks have started, and on those that wait for a plan, in turn.
  void use_the_rest(nanoseconds budget) {
    const auto has_run = [&](Entry& entry) {
      return refresh(entry) && !entry.runnable().idle() && !entry.runnable().in_background();
    };
    while (has_time()) {
      if (Entry* rung = take_rung()) {
        make_pending(*rung);
        if (has_run(*rung)) queues_[again].push(*rung, {++turns_});
        if (++passed_over_ % 64 == 0) now_ = context_->now_ns();
        continue;
      }
      if (queues_[again].empty()) return;
      Entry& entry = queues_[again].pop();
      if (!has_run(entry)) continue;
      const int64_t before = now_;
      serve(entry, entry.runnable().awaits_plan() ? nanoseconds(1) : budget, false);
      if (entry.active) queues_[again].push(entry, {++turns_});
      // By a clock that stands still, a worker that always starts again would never end the tick.
      if (!entry.active && (stalls_ = now_ == before ? stalls_ + 1 : 0) > entries_.size()) return;
    }
  }

  /// Nothing if the run was put off.
  std::optional<Result<Progress>> work_on(Entry& entry, const SliceEnd& limit) {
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
    return step(entry.runnable(), limit);
  }

  void serve(Entry& entry, nanoseconds allowance, bool yields) {
    make_pending(entry);
    const bool prepares = entry.runnable().is_preparing();
    const int64_t begin = context_->now_ns();
    const auto result = work_on(
        entry, {.deadline = begin + std::min(allowance.count(), end_ - begin), .yields = yields});
    refusals_ += !result;
    entry.served_frame = frame_;
    entry.active = result && *result == Progress::running;
    now_ = context_->now_ns();
    if (result && !entry.active && (!prepares || !*result)) {
      if (*result) entry.last_cost = entry.spent + nanoseconds(now_ - begin);
      conclude(entry, *result ? Status() : result->error());
      if (entry.options.on_done) now_ = context_->now_ns();
    }
    const nanoseconds used(now_ - begin);
    entry.spent += used;
    entry.stats.frame_time = frame_time(entry) + used;
    entry.timed_frame = frame_;
    entry.stats.total_time += used;
    if (begin - end_ <= slack_ && now_ - end_ > slack_) ++entry.stats.overruns;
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
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  std::map<ScheduleId, Entry> entries_;
  std::array<IndexedHeap<Entry>, queue_count> queues_ = {
      IndexedHeap<Entry>(timers), IndexedHeap<Entry>(starving), IndexedHeap<Entry>(paced),
      IndexedHeap<Entry>(ready), IndexedHeap<Entry>(again)};
  Bell* rung_ = nullptr;  // taken from the inbox, but not yet looked at
  Entry* pending_ = nullptr;
  Entry** pending_end_ = &pending_;
  size_t pending_count_ = 0;
  int64_t turns_ = 0;
  uint64_t ids_ = 0;
  uint64_t frame_ = 0;

  // Of the present tick.
  bool ticking_ = false;
  bool progressed_ = false;
  int64_t end_ = 0;
  int64_t slack_ = 0;
  int64_t now_ = 0;  // the latest reading of the clock
  int refusals_ = 0;
  size_t passed_over_ = 0;
  size_t stalls_ = 0;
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
