#include "run/host_executor.h"

#include "base/failure.h"
#include "graph/describe.h"
#include "plan/custom_step.h"
#include "platform/cpu.h"

namespace hunch {
namespace {

/// Waking a thread takes tens of microseconds, and handing it a step about one.
constexpr double threaded_plan_ns = 150'000;
constexpr float threaded_step_ns = 3'000;
/// Reading the clock takes about 1% of this.
constexpr float clock_interval_ns = 3'000;
/// A slice ends early if its next tile, if it took twice its usual time, would pass the deadline by
/// twice this.
constexpr float tolerated_overrun_ns = 15'000;
/// Until a step has been timed, its tiles may be this much slower than their estimate.
constexpr float untimed_slowness = 3;

/// What a call of a kernel costs beyond its tiles.
constexpr float kernel_call_ns = 50;
/// A thread that is awake pays for its call if it can share this much, and a third of the plan.
constexpr double shared_work_ns = 12'000;

int thread_count(const Host& host, const WorkerOptions& options) {
  return options.threads > 0 ? std::min(options.threads, host.options.threads)
                             : host.options.threads;
}

/// Whether a short plan gains more from a thread that is awake than calling it costs.
bool is_worth_sharing(const Plan& plan) {
  return plan.divisible_ns >= std::max(shared_work_ns, plan.estimated_ns / 3);
}

}  // namespace

HostExecutor::HostExecutor(const PlanBackend& planner, const Host& host,
                           const WorkerOptions& options)
    : Executor(options.trace_slices),
      planner_(planner),
      host_(host),
      crew_(host, thread_count(host, options) - 1),
      arena_allocator_(planner.tensor_allocator(host.options.allocator)) {}

void HostExecutor::start(Plan& plan, const char* edge, Chores& chores) {
  place_cursor(plan, edge, chores, true);
}

void HostExecutor::place_cursor(Plan& plan, const char* edge, Chores& chores, bool needs_arena) {
  const bool is_long = plan.estimated_ns >= threaded_plan_ns;
  const bool may_thread = crew_.size() > 0 && (is_long || (host_.pool && is_worth_sharing(plan)));
  threaded_ = may_thread && (is_long || host_.pool->note_short_run());
  if (needs_arena) chores.reserve(arena_, arena_allocator_, plan.arena_bytes);
  chores.reserve(scratch_, host_.options.allocator, plan.scratch_bytes);
  if (may_thread) crew_.reserve_scratch(plan.scratch_bytes);
  plan.slots[Plan::arena_slot] = arena_.data();
  env_ = {plan.slots.data(), scratch_.data(), &random, &fault_};
  fault_ = kernels::Fault::none;
  plan.rewind();
  plan_ = &plan;
  edge_ = edge;
  step_ = 0;
  tile_ = 0;
}

// A game may run its own tasks while it waits for the helpers, and those want its floating-point
// mode. So this comes after denormals are back on.
void HostExecutor::end_work() {
  crew_.dismiss();
  if (fault_ == kernels::Fault::none) return;
  const std::vector<const Layer*>& layers = plan_->info[step_].layers;
  if (const std::optional<Error> error = take_custom_error(plan_->steps[step_])) {
    fault_ = {};
    fail(error->code, "{}: {}", describe(layers), error->message);
  }
  fail(ErrorCode::invalid_argument, "{}: {}", describe(layers),
       to_string(std::exchange(fault_, {})));
}

void HostExecutor::run_inline() {
  for (const size_t end = plan_->steps.size(); step_ < end;
       step_ = plan_->step_after(step_), tile_ = 0) {
    const Step& step = plan_->steps[step_];
    if (tile_ < step.tiles) step.kernel(step.args, env_, tile_, step.tiles);
    env_.resumes = false;
    if (fault_ != kernels::Fault::none) return;
  }
}

void HostExecutor::read_clock(Step& step, int64_t count, const SliceEnd& limit) {
  const int64_t before = std::exchange(spare_ns_, limit.left_ns(host_));
  const float own_ns = static_cast<float>(count) * step.tile_ns;
  const float share = own_ns / std::exchange(unclocked_ns_, 0);
  // A far longer time is rather the system's doing, and is believed only if it recurs.
  const float taken =
      std::min(static_cast<float>(before - spare_ns_) * share / static_cast<float>(count),
               2 * step.slow_ns + tolerated_overrun_ns);
  step.slow_ns = std::max(taken, step.slow_ns - (step.slow_ns - taken) / 16);
}

bool HostExecutor::run_tiles(Step& step, const SliceEnd& limit) {
  const int64_t left = step.tiles - tile_;
  if (threaded_ && !alone && !step.serial && left > 1 &&
      static_cast<float>(left) * step.tile_ns >= threaded_step_ns) {
    env_.resumes = false;
    has_worked_ = true;
    do {
      tile_ = crew_.run(step, env_, tile_, limit, spare_ns_);
      spare_ns_ = limit.left_ns(host_);
    } while (tile_ < step.tiles && spare_ns_ > 0);
    return spare_ns_ > 0;
  }
  bool is_untimed = step.slow_ns == 0 && limit.timed();
  if (is_untimed) step.slow_ns = untimed_slowness * step.tile_ns;
  while (tile_ < step.tiles) {
    if (std::exchange(has_worked_, true) &&
        2 * (step.slow_ns - tolerated_overrun_ns) > static_cast<float>(spare_ns_))
      return false;
    const int64_t wanted = !limit.timed() ? left
                           : std::exchange(is_untimed, false)
                               ? 1
                               : tiles_at_once(std::max(step.tile_ns, step.slow_ns / 2), spare_ns_);
    const int64_t count = std::min(step.tiles - tile_, wanted);
    step.kernel(step.args, env_, tile_, tile_ + count);
    tile_ += count;
    env_.resumes = tile_ < step.tiles;
    unclocked_ns_ += static_cast<float>(count) * step.tile_ns + kernel_call_ns;
    if (unclocked_ns_ < clock_interval_ns || !limit.timed()) continue;
    read_clock(step, count, limit);
    if (spare_ns_ <= 0) return false;
  }
  return true;
}

void HostExecutor::begin_work(const SliceEnd& limit) {
  unclocked_ns_ = 0;
  spare_ns_ = limit.left_ns(host_);
}

bool HostExecutor::run_observed(Step& step, const SliceEnd& limit) {
  StepInfo& info = plan_->info[step_];
  const Layer* layer = info.layers.empty() ? nullptr : info.layers[0];
  const ProfilerHooks& hooks = host_.options.profiler;
  if (hooks.begin) hooks.begin(layer ? layer->name().c_str() : edge_, hooks.user);
  const auto [round, rounds] = plan_->round_of(step);
  const bool fresh = tile_ == 0 && round == 0;
  const int64_t start = profiling ? host_.now_ns() : 0;
  crew_.timed = profiling && timeline.keeps_slices();
  const bool in_time = run_tiles(step, limit);
  crew_.timed = false;
  if (profiling) {
    const int64_t end = host_.now_ns();
    crew_.take_stretches([&](int helper, int64_t begin_ns, int64_t end_ns) {
      timeline.add_step(begin_ns, end_ns, layer, info.kernel, helper);
    });
    timeline.add_step(start, end, layer, info.kernel);
    info.last_ns = (fresh ? 0 : info.last_ns) + (end - start);
    if (tile_ == step.tiles && round + 1 == rounds) {
      info.total_ns += info.last_ns;
      ++info.runs;
    }
  }
  if (hooks.begin && hooks.end) hooks.end(hooks.user);
  return in_time;
}

bool HostExecutor::run_sliced(const SliceEnd& limit) {
  const bool observed = profiling || host_.options.profiler.begin;
  begin_work(limit);
  for (bool go_on = true; go_on && step_ < plan_->steps.size();) {
    Step& step = plan_->steps[step_];
    go_on = observed ? run_observed(step, limit) : run_tiles(step, limit);
    if (fault_ != kernels::Fault::none || tile_ < step.tiles) return false;
    tile_ = 0;
    step_ = plan_->step_after(step_);
    if (step_ < plan_->steps.size() && limit.one_layer) {
      // Layers that run in bands take turns, so they count as one.
      const bool together = step.rounds >= 0 && plan_->steps[step_].rounds == step.rounds;
      go_on = together || !is_past_layer(limit);
    }
  }
  return step_ == plan_->steps.size();
}

bool HostExecutor::is_past_layer(const SliceEnd& limit) const {
  if (!limit.one_layer || step_ == plan_->steps.size()) return false;
  const auto& done = plan_->info[step_ - 1].layers;
  const auto& next = plan_->info[step_].layers;
  return !next.empty() && !done.empty() && next[0] != done[0];
}

void HostExecutor::run_step(const SliceEnd& limit) {
  {
    const FlushDenormals flush;
    has_worked_ = false;
    begin_work(limit);
    run_observed(plan_->steps[step_], limit);
  }
  end_work();
}

bool HostExecutor::advance(const SliceEnd& limit) {
  bool finished = true;
  {
    const FlushDenormals flush;
    if (limit.unlimited() && !threaded_ && !profiling && !host_.options.profiler.begin) {
      run_inline();
    } else {
      finished = run_sliced(limit);
    }
  }
  end_work();
  return finished;
}

double HostExecutor::progress() const {
  double done = 0;
  double total = 0;
  const auto number = [](int64_t count) { return static_cast<double>(count); };
  for (size_t i = 0; i < plan_->steps.size(); ++i) {
    const Step& step = plan_->steps[i];
    const auto [round, rounds] = plan_->round_of(step);
    const double share = i < step_                 ? 1
                         : i > step_ || tile_ == 0 ? 0
                                                   : number(tile_) / number(step.tiles);
    const bool is_behind =
        step.rounds >= 0 && plan_->rounds[static_cast<size_t>(step.rounds)].last_step < step_;
    // The tiles of a step in rounds change from one round to the next.
    const double weight =
        step.rounds < 0 ? number(step.tiles) * step.tile_ns : plan_->info[i].round_ns;
    total += weight * number(rounds);
    done += weight * (is_behind ? number(rounds) : number(round) + share);
  }
  return total > 0 ? done / total : 0;
}

}  // namespace hunch
