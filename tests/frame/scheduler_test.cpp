#include "fixtures.h"

namespace hunch::test {
namespace {

using enum ErrorCode;

/// So short that a budget of many readings still has a worker take one after every tile.
constexpr std::chrono::nanoseconds reading = 10ns;

struct Game {
  /// The cost of a run depends on the kernels' tiles, so budgets are shares of it.
  Game() {
    FrameScheduler trial(context);
    const ScheduleId id = unwrap(trial.add(workers[0], {.every_n_frames = 1}));
    Tensor input;
    for (int64_t side = 96; cost < 100 * reading; side += 16) {
      REQUIRE(side <= 512);
      input = image(1, side);
      unwrap(workers[0].set_input("x", input));
      unwrap(workers[0].prepare());
      unwrap(trial.tick(1000 * reading));
      cost = trial.stats(id)->frame_time;
    }
    for (Worker& worker : workers) {
      unwrap(worker.set_input("x", input));
      unwrap(worker.prepare());
    }
  }

  ScheduleId add(size_t worker, ScheduleOptions options) {
    return unwrap(scheduler.add(workers[worker], std::move(options)));
  }
  ScheduleStats stats(ScheduleId id) const { return unwrap(scheduler.stats(id)); }
  void play(int frames, std::chrono::nanoseconds budget) {
    for (int frame = 0; frame < frames; ++frame) {
      const int64_t before = clock.now;
      unwrap(scheduler.tick(budget));
      CHECK(clock.now - before <= (budget + 8 * reading).count());
    }
  }

  FakeClock clock{reading};
  Jobs jobs{Jobs::Order::at_once};
  Context context{{.jobs = jobs.hook(), .clock = clock.hook()}};
  std::array<Worker, 3> workers{image_worker(context), image_worker(context),
                                image_worker(context)};
  FrameScheduler scheduler{context};
  std::chrono::nanoseconds cost{};
};

TEST_CASE_FIXTURE(Game, "runs end in order of priority, and then of deadline") {
  std::string order;
  const auto note = [&](char name) { return [&order, name](const Status&) { order += name; }; };
  add(0, {.deadline_frames = 90, .max_wait_frames = 99, .on_done = note('c')});
  add(1, {.deadline_frames = 80, .max_wait_frames = 99, .on_done = note('b')});
  const ScheduleId first = add(2, {.priority = 1, .on_done = note('a')});
  for (Worker& worker : workers) unwrap(worker.schedule());
  play(1, cost / 2);
  CHECK(stats(first).frame_time > cost / 4);
  play(11, cost / 2);
  CHECK(order == "abc");
  CHECK(stats(first).runs == 1);
  CHECK(stats(first).latency_frames == 3);
  CHECK(stats(first).frame_time == 0ns);
  CHECK(stats(first).total_time >= cost);
  CHECK(stats(first).replans == 0);
  CHECK(output_bytes(workers[0]) == output_bytes(workers[2]));
}

TEST_CASE_FIXTURE(Game, "a deadline is kept against higher priorities, if the budget allows") {
  add(0, {.priority = 9, .every_n_frames = 1});
  add(1, {.priority = 8, .every_n_frames = 1});
  const ScheduleId id = add(2, {.deadline_frames = 4, .every_n_frames = 4});
  play(12, cost);
  CHECK(stats(id).runs == 3);
  CHECK(stats(id).missed_deadlines == 0);
  CHECK(stats(id).max_latency_frames > 1);  // it takes no more than its pace
  play(30, cost / 8);
  CHECK(stats(id).runs == 3);
  unwrap(scheduler.tick(1h));
  CHECK(stats(id).missed_deadlines == 1);
}

TEST_CASE_FIXTURE(Game, "no run starves, even with no budget") {
  add(0, {.priority = 9, .deadline_frames = 1, .every_n_frames = 1});
  const ScheduleId low[] = {add(1, {.every_n_frames = 1, .max_wait_frames = 2}),
                            add(2, {.priority = -1, .every_n_frames = 1, .max_wait_frames = 2})};
  for (const auto budget : {cost / 2, 0ns}) {
    for (int round = 0; round < 4; ++round) {
      const auto before = std::pair(stats(low[0]).total_time, stats(low[1]).total_time);
      play(4, budget);
      CHECK(stats(low[0]).total_time > before.first);
      CHECK(stats(low[1]).total_time > before.second);
    }
  }
}

TEST_CASE_FIXTURE(Game, "runs start every so many frames, tagged with the frame") {
  std::vector<uint64_t> tags;
  add(0, {.every_n_frames = 3,
          .on_start = [&] { return scheduler.frame() != 4; },
          .on_done = [&](const Status&) { tags.push_back(workers[0].output_tag()); }});
  play(9, 2 * cost);
  CHECK(tags == std::vector<uint64_t>{1, 5, 8});
}

TEST_CASE_FIXTURE(Game, "slow callbacks and new plans show in the statistics") {
  const ScheduleId id = add(0, {.every_n_frames = 1, .on_start = [&] {
                                  clock.now += scheduler.frame() == 2 ? 9 * cost.count() : 0;
                                  return workers[0].set_input("x", image(1, 8)).ok();
                                }});
  for (int frame = 0; frame < 3; ++frame) unwrap(scheduler.tick(cost));
  CHECK(stats(id).overruns == 1);
  CHECK(stats(id).replans == 1);
}

TEST_CASE_FIXTURE(Game, "callbacks may add, remove and destroy") {
  std::optional<Worker> doomed = image_worker(context);
  ScheduleId self{};
  std::vector<ScheduleId> added;
  self = add(0, {.priority = 2, .every_n_frames = 1, .on_done = [&](const Status&) {
                   unwrap(scheduler.remove(self));
                   doomed.reset();
                   for (const size_t worker : {0, 1, 2})
                     added.push_back(add(worker, {.every_n_frames = 1}));
                   check_error(scheduler.tick(1ms), invalid_state, "callback");
                 }});
  const ScheduleId gone = unwrap(scheduler.add(*doomed, {.every_n_frames = 1}));
  std::optional<Worker> early = image_worker(context);
  unwrap(scheduler.add(*early, {.priority = 1, .every_n_frames = 1, .on_start = [&] {
                                  early.reset();
                                  return true;
                                }}));
  play(1, 1h);
  const Worker moved = std::move(workers[1]);
  play(1, 1h);
  REQUIRE(added.size() == 3);
  for (const ScheduleId id : added) CHECK(stats(id).runs == 1);
  check_error(scheduler.stats(self), invalid_argument, "no worker with id 1");
  check_error(scheduler.remove(gone), invalid_argument, "no worker with id 2");
}

TEST_CASE_FIXTURE(Game,
                  "an error goes to the callback, or else out of tick, and stops no other run") {
  Worker unset = unwrap(context.make_worker(image_model()));
  Worker heard = unwrap(context.make_worker(cache_model()));
  Status status;
  const ScheduleId failing = unwrap(scheduler.add(unset, {.priority = 1, .every_n_frames = 1}));
  unwrap(scheduler.add(heard, {.priority = 2, .every_n_frames = 1, .on_done = [&](const Status& s) {
                                 status = s;
                               }}));
  const ScheduleId good = add(0, {.every_n_frames = 1});
  check_error(scheduler.tick(1h), invalid_state, "input 'x' has not been set");
  check_error(status, invalid_state, "input 'past' has not been set");
  CHECK(stats(failing).failures == 1);
  CHECK(stats(good).runs == 1);

  Worker foreign = image_worker(Context());
  check_error(scheduler.add(foreign), invalid_argument, "another context");
  check_error(scheduler.add(unset), invalid_argument, "already");
  check_error(scheduler.add(workers[1], {.max_wait_frames = 0}), invalid_argument, "at least 1");
}

TEST_CASE("a scheduler polls background runs, and slices batchers") {
  FakeClock clock;
  Jobs jobs(Jobs::Order::serial);
  const Context context({.jobs = jobs.hook(), .clock = clock.hook()});
  Worker worker = image_worker(context);
  Batcher batcher =
      unwrap(context.make_batcher(lookup_model(1), {.capacity = 5, .state = {{"next", "total"}}}));
  FrameScheduler scheduler(context);
  const ScheduleId polled =
      unwrap(scheduler.add(worker, {.priority = 1, .every_n_frames = 99, .on_start = [&] {
                                      return worker.run_in_background().ok();
                                    }}));
  const ScheduleId sliced = unwrap(scheduler.add(batcher));
  for (AgentId agent = 0; agent < 5; ++agent) {
    unwrap(batcher.add_agent(agent));
    unwrap(batcher.submit(agent, "index", longs({1}, {2})));
  }
  unwrap(batcher.schedule());
  for (int frame = 0; frame < 19; ++frame) unwrap(scheduler.tick(0us));
  CHECK(scheduler.stats(sliced)->latency_frames >= 5);
  CHECK(numbers(*batcher.output(4, "next")) == std::vector{30.0});
  CHECK(scheduler.stats(polled)->runs == 0);
  jobs.drain();
  unwrap(scheduler.tick(0us));
  CHECK(scheduler.stats(polled)->latency_frames == 20);
}

TEST_CASE_FIXTURE(Game, "a run that a callback schedules gets what is left of the frame") {
  const ScheduleId eager =
      add(0, {.priority = 1, .on_done = [&](const Status&) { unwrap(workers[0].schedule()); }});
  const ScheduleId other = add(1, {.every_n_frames = 1});
  unwrap(workers[0].schedule());
  play(1, 6 * cost);
  CHECK(stats(eager).runs >= 4);
  CHECK(stats(other).runs == 1);
}

TEST_CASE("each of very many workers gets its turn, and idle ones cost no reading of the clock") {
  FakeClock clock;
  const Context context({.clock = clock.hook()});
  const Program program = unwrap(context.compile(layer("Neg", {dynamic("x", {2})}).model()));
  FrameScheduler scheduler(context);
  std::vector<Worker> workers;
  std::vector<ScheduleId> ids;
  for (int i = 0; i < 3000; ++i) {
    Worker& worker = workers.emplace_back(unwrap(context.make_worker(program)));
    unwrap(worker.set_input("x", ramp({2})));
    unwrap(worker.prepare());
    ids.push_back(unwrap(scheduler.add(worker, {.priority = i % 3, .every_n_frames = 1000})));
  }
  for (int frame = 0; frame < 500; ++frame) {
    const int64_t before = clock.now;
    unwrap(scheduler.tick(1ms));
    CHECK(clock.now - before <=
          (frame < 499 ? 110 : 4) * std::chrono::nanoseconds(FakeClock::tick).count());
  }
  CHECK(std::ranges::all_of(ids, [&](ScheduleId id) { return scheduler.stats(id)->runs == 1; }));
}

}  // namespace
}  // namespace hunch::test
