// Planning, preparing and loading on a task, while frames go on.
#include <thread>

#include "fixtures.h"
#include "support/net.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using enum ErrorCode;

/// Tasks run only when the test says so.
struct Deferring {
  Bytes expected(int64_t side) const {
    Worker plain = image_worker(Context());
    run(plain, {{"x", image(1, side)}});
    return output_bytes(plain);
  }

  Jobs jobs{Jobs::Order::serial};
  Context context{{.jobs = jobs.hook()}};
};

TEST_CASE_FIXTURE(Deferring, "a step leaves planning to a task, and says that the run goes on") {
  Worker worker = image_worker(context);
  for (const int64_t side : {48, 20}) {
    const uint64_t plans = worker.stats().plans;
    unwrap(worker.set_input("x", image(1, side)));
    unwrap(worker.schedule());
    CHECK(worker.step(0us) == Progress::running);
    CHECK(worker.stats().plans == plans);
    jobs.drain();
    while (unwrap(worker.step(100us)) == Progress::running) jobs.drain();
    CHECK(worker.stats().plans == plans + 1);
    CHECK(output_bytes(worker) == expected(side));
  }
}

TEST_CASE_FIXTURE(Deferring, "a run that waits for its plan can be finished, cancelled or lost") {
  Worker worker = image_worker(context);
  const auto start = [&](int64_t side) {
    unwrap(worker.set_input("x", image(1, side)));
    unwrap(worker.schedule());
    REQUIRE(worker.step(0us) == Progress::running);
  };
  start(16);
  worker.cancel();
  CHECK(worker.idle());
  start(24);
  unwrap(worker.finish());
  CHECK(output_bytes(worker) == expected(24));
  start(32);
}

TEST_CASE("planning on a task reads nothing that an earlier run has left") {
  Net body;
  body.input("pass", {}, DataType::int64);
  body.output(body.add("Identity", {body.input("on", {}, DataType::boolean)}));
  body.output(body.add("Neg", {body.input("value", {"n"})}));
  const LayerCall loop = layer("Loop", {longs({}, {0}), fixed(bools({}, {1})), dynamic("x", {"n"})},
                               {{"body", std::make_shared<const Model>(std::move(body.model))}});
  Worker worker = layer("Neg", {loop}).net().worker();
  for (const int64_t count : {3, 700, 5}) {
    const Tensor x = ramp({count});
    unwrap(worker.bind_input("x", x));
    unwrap(worker.schedule());
    while (unwrap(worker.step(100us)) == Progress::running) continue;
    CHECK(unwrap(worker.output("0")).as<float>().back() == static_cast<float>(1 - count));
  }
}

TEST_CASE("a step gives the error of a plan that failed") {
  Worker worker = unwrap(
      Context().make_worker(layer("Add", {dynamic("a", {"n"}), dynamic("b", {"m"})}).model()));
  unwrap(worker.set_input("a", ramp({2})));
  unwrap(worker.set_input("b", ramp({3})));
  unwrap(worker.schedule());
  Result<Progress> progress = Progress::running;
  while (progress == Progress::running) progress = worker.step(50us);
  check_error(progress, invalid_model, "Add");
  CHECK(worker.idle());
}

TEST_CASE_FIXTURE(Deferring, "preparing in the background can be polled, or cancelled") {
  Worker worker = image_worker(context, {.plan_in_frame = false});
  unwrap(worker.prepare_in_background({{"x", {1, 16, 64, 64}}}));
  worker.cancel();
  CHECK(worker.idle());

  unwrap(worker.prepare_in_background({{"x", {1, 16, 64, 64}}}));
  CHECK(!worker.idle());
  CHECK(worker.progress() == 0);
  check_error(worker.set_input("x", image(1)), invalid_state, "");
  jobs.drain();
  FrameScheduler scheduler(context);
  const ScheduleId id = unwrap(scheduler.add(worker));
  CHECK(worker.poll() == Progress::done);
  CHECK(scheduler.stats(id)->replans == 0);
  CHECK(worker.stats().runs == 0);
  run(worker, {{"x", image(1, 30)}});
  CHECK(unwrap(worker.output("y")).shape == Shape{1, 16, 30, 30});
}

TEST_CASE_FIXTURE(Deferring, "a model loads on a task, which can be cancelled") {
  const TemporaryFolder folder;
  const std::string path = folder.path("image.hunch");
  unwrap(image_model().save(path));

  Pending<Program> loading = load_in_background(context, path);
  CHECK(loading.progress() == 0);
  jobs.drain();
  CHECK(loading.ready());
  CHECK(loading.progress() == 1);
  Worker worker = unwrap(context.make_worker(unwrap(loading.take())));
  run(worker, {{"x", image(1)}});
  CHECK(output_bytes(worker) == expected(48));
  check_error(loading.take(), invalid_state, "taken already");

  Pending<Program> cancelled = load_in_background(context, path);
  cancelled.cancel();
  check_error(cancelled.take(), invalid_state, "cancelled");
  check_error(load_in_background(context, folder.path("none")).take(), io, "none");
  const Pending<Program> forgotten = load_in_background(context, path);
}

TEST_CASE("any call can be made on a task") {
  const Context context;
  Pending<Batcher> making(context,
                          [&] { return context.make_batcher(lookup_model(), {.capacity = 9}); });
  while (!making.ready()) std::this_thread::yield();
  CHECK(unwrap(making.take()).add_agent(1).ok());
}

TEST_CASE("a short background run does not wait for one that never ends") {
  Net body;
  body.input("pass", {}, DataType::int64);
  body.output(body.add("Identity", {body.input("on", {}, DataType::boolean)}));
  body.output(body.add("Neg", {body.input("value", {})}));
  const Context context;
  Worker endless = unwrap(
      context.make_worker(layer("Loop", {{}, fixed(bools({}, {1})), fixed(floats({}, {1}))},
                                {{"body", std::make_shared<const Model>(std::move(body.model))}})
                              .model()));
  Worker worker = image_worker(context);
  unwrap(endless.run_in_background());
  unwrap(worker.run_in_background());
  while (unwrap(worker.poll()) == Progress::running) std::this_thread::yield();
  CHECK(endless.poll() == Progress::running);
}

}  // namespace
}  // namespace hunch::test
