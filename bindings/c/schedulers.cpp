// Frame schedulers.
#include "bindings/c/objects.h"
#include "hunch/scheduler.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

struct SchedulerObject : Object {
  static constexpr Kind kind = Kind::scheduler;
  explicit SchedulerObject(const Context& context) : scheduler(context) {}
  void check_destroyable() const override {
    if (ticks > 0)
      fail(ErrorCode::invalid_state, "a scheduler cannot be destroyed by its callback");
  }

  FrameScheduler scheduler;
  int ticks = 0;  // under way
};

FrameScheduler& scheduler_of(hunch_scheduler handle) {
  return get<SchedulerObject>(handle).scheduler;
}

hunch_schedule_options schedule_defaults() {
  const ScheduleOptions o;
  return {0, o.priority, o.deadline_frames, o.every_n_frames, o.max_wait_frames};
}

ScheduleOptions to_options(const hunch_schedule_options* given) {
  const hunch_schedule_options o = read_options(given, schedule_defaults());
  ScheduleOptions options{.priority = o.priority,
                          .deadline_frames = o.deadline_frames,
                          .every_n_frames = o.every_n_frames,
                          .max_wait_frames = o.max_wait_frames};
  if (o.on_start) options.on_start = [o] { return o.on_start(o.user) != 0; };
  if (o.on_done) {
    options.on_done = [o](const Status& status) {
      if (status) return o.on_done(HUNCH_OK, "", o.user);
      o.on_done(static_cast<hunch_status>(status.error().code), status.error().message.c_str(),
                o.user);
    };
  }
  return options;
}

}  // namespace

hunch_status hunch_schedule_options_init(hunch_schedule_options* options, size_t size) {
  return init_options(__func__, options, size, schedule_defaults());
}

hunch_status hunch_scheduler_create(hunch_context context, hunch_scheduler* scheduler) {
  return call(__func__, scheduler, "scheduler", [&] {
    const ContextObject& parent = get<ContextObject>(context);
    return make_handle<SchedulerObject>(parent.context, &parent);
  });
}

hunch_status hunch_scheduler_add(hunch_scheduler scheduler, hunch_runner runner,
                                 const hunch_schedule_options* options, uint64_t* id) {
  return call(__func__, id, "id", [&] {
    const auto add = [&](auto& r) { return scheduler_of(scheduler).add(r, to_options(options)); };
    return static_cast<uint64_t>(unwrap(with_runner(runner, add)));
  });
}

hunch_status hunch_scheduler_remove(hunch_scheduler scheduler, uint64_t id) {
  return call(__func__, [&] { unwrap(scheduler_of(scheduler).remove(ScheduleId{id})); });
}

hunch_status hunch_scheduler_tick(hunch_scheduler scheduler, int64_t budget_ns) {
  return call(__func__, [&] {
    SchedulerObject& object = get<SchedulerObject>(scheduler);
    ++object.ticks;
    Status status = object.scheduler.tick(std::chrono::nanoseconds(budget_ns));
    --object.ticks;
    unwrap(std::move(status));
  });
}

hunch_status hunch_scheduler_frame(hunch_scheduler scheduler, uint64_t* frame) {
  return call(__func__, [&] { result(frame, "frame") = scheduler_of(scheduler).frame(); });
}

hunch_status hunch_scheduler_stats(hunch_scheduler scheduler, uint64_t id,
                                   hunch_schedule_stats* stats, size_t size) {
  return call(__func__, [&] {
    const ScheduleStats s = unwrap(scheduler_of(scheduler).stats(ScheduleId{id}));
    write_struct(stats, size,
                 {s.runs, s.failures, s.total_time.count(), s.frame_time.count(), s.latency_frames,
                  s.max_latency_frames, s.missed_deadlines, s.overruns, s.replans},
                 "stats");
  });
}
