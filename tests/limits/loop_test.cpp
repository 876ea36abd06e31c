// A Loop that never ends holds no caller for good.
#include <doctest/doctest.h>

#include <atomic>
#include <thread>

#include "base/failure.h"
#include "hunch/hot_reload.h"
#include "loops.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using namespace std::chrono_literals;

/// Moves on by a tenth of a millisecond whenever it is read.
Clock ticking(std::atomic<int64_t>& now) {
  return {[](void* self) { return *static_cast<std::atomic<int64_t>*>(self) += 100'000; }, &now};
}

template <class Check>
void for_each_endless_loop(const ContextOptions& options, Check check) {
  for (const Backend backend : tested_backends()) {
    (void)context_for(backend);  // skips the test if there is no device
    const Context context(options);
    for (const LoopBody body : {LoopBody::empty, LoopBody::folded, LoopBody::stacking}) {
      for (const bool constant : {false, true}) {
        INFO(text("body {} on {}, constant: {}", static_cast<int>(body), to_string(backend),
                  constant));
        check(endless_loop(body, constant).worker({.backend = backend}, context), constant);
      }
    }
  }
}

TEST_SUITE_BEGIN("every back end");

TEST_CASE("an endless Loop keeps to budgets, and can be cancelled") {
  std::atomic<int64_t> now = 0;
  for_each_endless_loop({.clock = ticking(now)}, [&](Worker worker, bool constant) {
    unwrap(worker.schedule());
    for (int frame = 0; frame < 5; ++frame) {
      const int64_t start = now;
      CHECK(worker.step(1ms) == Progress::running);
      CHECK(now - start < 2'000'000);
      CHECK(worker.step_layer() == Progress::running);
    }
    worker.cancel();
    CHECK(worker.idle());
    if (constant) return;
    unwrap(worker.set_input("go", bools({}, {0})));
    CHECK(numbers(run(worker)[0]) == std::vector{7.0});
  });
}

TEST_CASE("an endless Loop in the background ends with a cancel, or with its worker") {
  for_each_endless_loop({}, [](Worker worker, bool) {
    unwrap(worker.run_in_background());
    std::this_thread::sleep_for(2ms);
    CHECK(worker.poll() == Progress::running);
    worker.cancel();
    CHECK(worker.idle());
    unwrap(worker.run_in_background());
    std::this_thread::sleep_for(1ms);
  });
}

TEST_CASE("a warm-up leaves an endless Loop, and a whole run ends at the limit") {
  std::atomic<int64_t> now = 0;
  const Clock hasty{
      [](void* self) { return *static_cast<std::atomic<int64_t>*>(self) += 100'000'000; }, &now};
  for_each_endless_loop({.clock = hasty, .limits = {.loop_passes = 30}}, [](Worker worker, bool) {
    unwrap(worker.prepare());
    const Status status = worker.run();
    REQUIRE(!status);
    CHECK(status.error().code == ErrorCode::limit_exceeded);
    CHECK(status.error().message.starts_with("Loop 'Loop0': the run would make 31 passes"));
    CHECK(worker.idle());
  });
}

TEST_SUITE_END();

TEST_CASE("a reloader gets through the warm-up of an endless Loop") {
  const TemporaryFolder folder;
  const std::string path = folder.path("loop.hunch");
  std::atomic<int64_t> now = 0;
  const Context context({.clock = ticking(now)});
  const Net net = endless_loop(LoopBody::empty);
  Worker worker = net.worker({}, context);
  HotReloader reloader(context, path, {.interval = 0ns});
  unwrap(net.model.save(path));
  while (!unwrap(reloader.update(worker))) std::this_thread::yield();
  CHECK(reloader.model() != nullptr);
}

}  // namespace
}  // namespace hunch::test
