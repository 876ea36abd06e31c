// What a frame may not ask of the system, and allocators that fail.
#include <algorithm>
#include <cstdio>
#include <mutex>

#include "fixtures.h"

namespace hunch::test {
namespace {

TEST_CASE("the watch sees allocations, locks and system calls" * doctest::skip(!can_watch_libc())) {
  std::mutex mutex;
  const LibcCalls calls = watch_libc([&] {
    const std::lock_guard lock(mutex);
    ::operator delete(::operator new(1));
    ::operator delete (::operator new (1, std::align_val_t{64}), std::align_val_t{64});
  });
  CHECK(calls.allocations == 2);
  CHECK(calls.locks == 1);
  CHECK(runs_without_system_calls([] { std::fputs(" ", stderr); }) != true);
}

TEST_CASE("after prepare no way of running allocates, at any size under the maximum") {
  for (const int threads : {1, 3}) {
    FakeClock clock;
    CountingAllocator allocator;
    const Context context(
        {.threads = threads, .allocator = allocator.hook(), .clock = clock.hook()});
    Worker worker = image_worker(context, {.profile = true, .trace_slices = 16});
    unwrap(worker.run_in_background());  // starts the thread
    worker.cancel();
    unwrap(worker.prepare({{"x", {1, 16, 64, 64}}}));
    FrameScheduler scheduler(context);
    unwrap(scheduler.add(worker, {.on_done = [](const Status&) {}}));
    const Tensor inputs[] = {image(1, 64), image(2, 17), image(3, 40)};
    const int64_t blocks = allocator.calls;
    const uint64_t plans = worker.stats().plans;
    const LibcCalls calls = watch_libc([&] {
      for (const Tensor& input : inputs) {
        unwrap(worker.set_input("x", input));
        unwrap(worker.run());
        unwrap(worker.run_in_background());
        unwrap(worker.finish());
        unwrap(worker.schedule());
        while (!worker.idle()) unwrap(scheduler.tick(50us));
        unwrap(worker.output("y"));
      }
    });
    CHECK(calls.allocations == 0);
    CHECK(allocator.calls == blocks);
    CHECK(worker.stats().plans == plans);
  }
}

TEST_CASE("short runs in a row may take a helper, with the same bits and no allocation") {
  Net net;
  Slot x = net.input(net.noise({1, 256}, 0.013F));
  for (int layer = 0; layer < 3; ++layer) {
    x = net.add("Tanh", {net.add("MatMul", {x, net.constant(net.noise({256, 256}, 0.013F))})});
  }
  net.output(x);
  Worker alone = net.worker({.threads = 1});
  const Tensor expected = run(alone)[0];
  Worker worker = net.worker({}, Context({.threads = 2}));
  unwrap(worker.prepare());
  int wrong = 0;
  const LibcCalls calls = watch_libc([&] {
    for (int frame = 0; frame < 500; ++frame) {
      unwrap(worker.run());
      wrong += !std::ranges::equal(unwrap(worker.output("0")).bytes(), expected.bytes());
    }
  });
  CHECK(wrong == 0);
  CHECK(calls.allocations == 0);
}

TEST_CASE("a single-threaded run takes no lock, reads no clock and makes no system call") {
  FakeClock clock;
  Worker worker = image_worker(Context({.threads = 2, .clock = clock.hook()}), {.threads = 1});
  unwrap(worker.prepare({{"x", {1, 16, 64, 64}}}));
  const Tensor input = image(2, 60);
  const auto frame = [&] {
    unwrap(worker.set_input("x", input));
    unwrap(worker.run());
    unwrap(worker.output("y"));
  };
  const std::optional<bool> quiet = runs_without_system_calls(frame);
  WARN_MESSAGE(quiet.has_value(), "system calls cannot be watched here");
  CHECK(quiet != false);
  CHECK(watch_libc(frame).locks == 0);
  CHECK(clock.now == 0);
}

TEST_CASE("new plans and new workers pack no weight again") {
  // At these sizes, all other memory together is far smaller than the weights.
  constexpr int64_t side = 512;
  const Model model =
      layer("MatMul", {dynamic("x", {"n", side}), fixed(noise({side, side}, 1))}).model();
  constexpr int64_t weight_bytes = side * side * 4;
  CountingAllocator allocator;
  const Context context({.allocator = allocator.hook()});
  const Program program = unwrap(context.compile(model));
  for (int i = 0; i < 2; ++i) {
    Worker worker = unwrap(context.make_worker(program, {.max_plans = 1}));
    for (const int64_t rows : {8, 1, 9, 8}) {
      unwrap(worker.set_input("x", noise({rows, side}, 2)));
      unwrap(worker.run());
      CHECK(allocator.total_bytes >= weight_bytes);
      CHECK(allocator.total_bytes < 2 * weight_bytes);
    }
    CHECK(worker.stats().plans == 4);
  }
}

/// Uses most of the API, and tries each call that runs out of memory once more.
class Session {
 public:
  void play(const ContextOptions& options) {
    std::optional<Context> context;
    Program program = retry([&] { return context.emplace(options).compile(model_); });
    Worker worker = retry([&] { return context->make_worker(program); });
    retry([&] { return worker.feed_back("next", "memory", memory_); });
    retry([&] { return worker.set_input("gain", gain_); });
    retry([&] { return worker.set_input("obs", obs_); });
    retry([&] { return worker.run(); });
    retry([&] { return worker.prepare({{"obs", {9, 4}}, {"memory", {2, 9, 4}}}); });
    const size_t size = retry([&] { return worker.save_state(state_); });
    retry([&] { return worker.run(); });
    retry([&] { return worker.restore_state(std::span(state_).first(size)); });
    retry([&] {
      const Status started = worker.run_in_background();
      return started ? worker.finish() : started;
    });
    retry([&] { return worker.save_state(state_); });

    Batcher batcher = retry([&] { return context->make_batcher(program, batch_); });
    unwrap(batcher.add_agent(1));
    unwrap(batcher.submit(1, "obs", TensorView(obs_.as<float>().data(), {4})));
    unwrap(batcher.run());
    unwrap(batcher.save_state(std::span(state_).subspan(size)));
  }

  const Bytes& result() const { return state_; }
  int failures = 0;

 private:
  template <class Call>
  auto retry(Call call) -> decltype(unwrap(call())) {
    auto result = call();
    if (result) return unwrap(std::move(result));
    ++failures;
    INFO(result.error().message);
    CHECK(result.error().code == ErrorCode::out_of_memory);
    return unwrap(call());
  }

  Model model_ = agent_model();
  Tensor obs_ = noise({3, 4}, 1);
  Tensor memory_ = noise({2, 3, 4}, 2);
  Tensor gain_ = floats({}, {2});
  BatcherOptions batch_{.capacity = 3,
                        .inputs = {{"gain", BatchInput::shared, gain_}},
                        .state = {{"next", "memory"}}};
  Bytes state_ = Bytes(1024);
};

TEST_CASE("any one call of the allocator may fail") {
  CountingAllocator counter;
  Session whole;
  whole.play({.allocator = counter.hook()});
  REQUIRE(counter.calls > 10);
  for (int64_t call = 0; call < counter.calls; ++call) {
    CAPTURE(call);
    CountingAllocator allocator{.failing_call = call};
    Session session;
    session.play({.allocator = allocator.hook()});
    CHECK(session.failures == 1);
    CHECK(session.result() == whole.result());
    CHECK(allocator.live_bytes == 0);
  }
}

TEST_CASE("a threaded worker survives the failure of any one call of the allocator") {
  Bytes expected;
  for (int64_t call = -1, calls = 0; call < calls; ++call) {
    CountingAllocator allocator{.failing_call = call};
    {
      const Context context({.threads = 2, .allocator = allocator.hook()});
      Worker worker = unwrap(context.make_worker(image_model()));
      const Tensor input = image(1);
      unwrap(worker.bind_input("x", input));
      CHECK(worker.run().ok() == (call < 0));
      if (call < 0) calls = allocator.calls;
      unwrap(worker.run());
      if (call < 0) expected = output_bytes(worker);
      CHECK(output_bytes(worker) == expected);
    }
    CHECK(allocator.live_bytes == 0);
  }
}

TEST_CASE("any one call of malloc may fail" * doctest::skip(!can_watch_libc())) {
  // With the tasks run at once, the thread library allocates nothing.
  const JobSystem jobs{
      [](void (*task)(void*), void* argument, void*) { return task(argument), argument; },
      [](void*, void*) {}};
  Session whole;
  const int64_t calls = watch_libc([&] { whole.play({.jobs = jobs}); }).allocations;
  for (int64_t call = 0; call < calls; ++call) {
    CAPTURE(call);
    Session session;
    watch_libc([&] { session.play({.jobs = jobs}); }, call);
    CHECK(session.result() == whole.result());
  }
}

}  // namespace
}  // namespace hunch::test
