// Slices, threads, background runs, and what survives a run's early end.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <thread>

#include "fixtures.h"

namespace hunch::test {
namespace {

using enum ErrorCode;
using enum Jobs::Order;

Bytes plain_result(uint64_t seed = 1) {
  Worker worker = image_worker(Context());
  unwrap(worker.set_input("x", image(seed)));
  unwrap(worker.run());
  return output_bytes(worker);
}

/// The number of steps.
int run_sliced(Worker& worker, std::chrono::nanoseconds budget) {
  unwrap(worker.schedule());
  int steps = 1;
  for (float progress = 0; unwrap(worker.step(budget)) == Progress::running; ++steps) {
    CHECK(worker.progress() >= progress);
    progress = worker.progress();
  }
  return steps;
}

void poll_to_end(Worker& worker) {
  while (unwrap(worker.poll()) == Progress::running) std::this_thread::yield();
}

TEST_CASE("a step ends at the first reading of the clock past its budget") {
  FakeClock clock;
  Worker worker = image_worker(Context({.clock = clock.hook()}));
  unwrap(worker.schedule());
  int steps = 0;
  for (; !worker.idle(); ++steps) {
    const int64_t before = clock.now;
    unwrap(worker.step(5 * FakeClock::tick));
    CHECK(clock.now - before <= 6 * FakeClock::tick.count());
  }
  CHECK(steps > 1);
  CHECK(run_sliced(worker, -1h) > std::ssize(worker.profile()));  // it pauses inside layers
  CHECK(run_sliced(worker, std::chrono::nanoseconds::max()) == 1);
  check_error(worker.step(1ms), invalid_state, "no run is under way");
  check_error(worker.poll(), invalid_state, "no run is under way");
}

TEST_CASE("outputs have the same bits for any budget, thread count and job order") {
  const Bytes expected = plain_result();
  const auto check_all_ways = [&](const ContextOptions& options) {
    Worker worker = image_worker(Context(options));
    const auto check = [&](auto run) {
      unwrap(worker.set_input("x", image(2)));  // leaves other numbers in every buffer
      unwrap(worker.run());
      unwrap(worker.set_input("x", image(1)));
      run();
      CHECK(output_bytes(worker) == expected);
    };
    check([&] { unwrap(worker.run()); });
    for (const auto budget : {0us, 35us, 200us}) check([&] { run_sliced(worker, budget); });
    check([&] {
      unwrap(worker.schedule());
      while (unwrap(worker.step_layer()) == Progress::running) {
      }
    });
    check([&] {
      unwrap(worker.run_in_background());
      unwrap(worker.finish());
    });
  };
  FakeClock clock;
  for (const int threads : {1, 2, 5}) check_all_ways({.threads = threads, .clock = clock.hook()});
  for (const auto order : {at_once, serial, reverse, threaded}) {
    Jobs jobs(order);
    check_all_ways({.threads = 4, .jobs = jobs.hook(), .clock = clock.hook()});
    CHECK(jobs.enqueued() > 3);
  }
}

TEST_CASE("the last outputs and their tag stay while the next run is under way") {
  FakeClock clock;
  Worker worker = image_worker(Context({.threads = 2, .clock = clock.hook()}), {.profile = true});
  check_error(worker.output("y"), invalid_state, "no run has finished");
  for (const bool background : {false, true}) {
    unwrap(worker.set_input("x", image(1)));
    unwrap(worker.run(7));
    unwrap(worker.set_input("x", image(2)));
    unwrap(background ? worker.run_in_background(8) : worker.schedule(8));
    check_error(worker.set_input("x", image(3)), invalid_state, "under way");
    check_error(worker.run_in_background(), invalid_state, "under way");
    check_error(worker.prepare(), invalid_state, "under way");
    const Bytes first = plain_result();
    const uint64_t runs = worker.stats().runs;
    do {
      REQUIRE(output_bytes(worker) == first);
      REQUIRE(worker.output_tag() == 7);
      REQUIRE(worker.stats().runs == runs);
      REQUIRE(worker.progress() <= 1);
      REQUIRE(worker.profile().empty() == background);
      REQUIRE(worker.trace().ok() != background);
      worker.set_profiling(true);
    } while (unwrap(worker.step(50us)) == Progress::running);
    CHECK(worker.output_tag() == 8);
    CHECK(output_bytes(worker) == plain_result(2));
  }
}

TEST_CASE("a bound output is not ready once a run has begun to overwrite it") {
  Worker worker = image_worker(Context());
  Tensor memory = image(0);
  unwrap(worker.bind_output("y", memory.mutable_bytes()));
  unwrap(worker.run());
  CHECK(bytes_of(memory) == plain_result());
  unwrap(worker.schedule());
  worker.cancel();
  check_error(worker.output("y"), invalid_state, "bound memory");
  unwrap(worker.run());
  CHECK(worker.output("y")->data == memory.view().data);
}

TEST_CASE("a background run on a host's job system is one task") {
  Jobs jobs(serial);
  Worker worker = image_worker(Context({.threads = 4, .jobs = jobs.hook()}));
  unwrap(worker.run_in_background());
  CHECK(worker.poll() == Progress::running);
  CHECK(worker.step(1h) == Progress::running);
  CHECK(worker.progress() == 0);
  jobs.drain();
  CHECK(worker.progress() == 1);
  CHECK(!worker.idle());
  CHECK(worker.poll() == Progress::done);
  CHECK(jobs.enqueued() == 1);
  CHECK(output_bytes(worker) == plain_result());
}

TEST_CASE("any number of background runs end by polling alone") {
  for (const int threads : {1, 3}) {
    const Context context({.threads = threads});
    const Program program = unwrap(context.compile(image_model()));
    std::vector<Worker> workers;
    for (int i = 0; i < 80; ++i) {
      Worker& worker = workers.emplace_back(unwrap(context.make_worker(program)));
      unwrap(worker.set_input("x", image(1, i % 20 == 0 ? 48 : 4)));
      unwrap(worker.run_in_background());
    }
    for (Worker& worker : workers) poll_to_end(worker);
    CHECK(output_bytes(workers[0]) == plain_result());
    CHECK(output_bytes(workers[1]) == output_bytes(workers[79]));
  }
}

TEST_CASE("a run can be cancelled, or lose its worker, model and context, at any point") {
  const Bytes expected = plain_result();
  FakeClock clock;
  CountingAllocator allocator;
  for (int point = 0; point < 24; ++point) {
    Jobs jobs(point % 3 == 1 ? serial : threaded);
    std::optional<Worker> worker =
        image_worker(Context({.threads = 3,
                              .allocator = allocator.hook(),
                              .jobs = point % 3 ? jobs.hook() : JobSystem{},
                              .clock = clock.hook()}));
    const auto begin = [&] {
      if (point % 2 == 0) {
        unwrap(worker->schedule());
        for (int i = 0; i < point / 4; ++i) REQUIRE(worker->step(0us) == Progress::running);
      } else {
        unwrap(worker->run_in_background());
        std::this_thread::sleep_for(point * 20us);
      }
    };
    unwrap(worker->run());
    unwrap(worker->set_input("x", image(2)));
    begin();
    worker->cancel();
    CHECK(worker->idle());
    CHECK(output_bytes(*worker) == expected);
    unwrap(worker->set_input("x", image(1)));
    unwrap(worker->run());
    CHECK(output_bytes(*worker) == expected);
    begin();
    worker.reset();
    CHECK(allocator.live_bytes == 0);
  }
}

TEST_CASE("a failed run leaves the outputs and state, and the worker usable") {
  Worker worker = unwrap(Context().make_worker(lookup_model(1)));
  unwrap(worker.feed_back("next", "total"));
  const auto choose = [&](int64_t index) {
    unwrap(worker.set_input("index", longs({1, 1}, {index})));
  };
  choose(0);
  unwrap(worker.run(1));
  choose(5);
  check_error(worker.run(2), invalid_argument, "out of range");
  unwrap(worker.run_in_background(3));
  check_error(worker.finish(), invalid_argument, "out of range");
  CHECK(worker.output_tag() == 1);
  choose(1);
  unwrap(worker.run_in_background(4));
  poll_to_end(worker);
  CHECK(numbers(*worker.output("next")) == std::vector{30.0});
}

TEST_CASE("workers of one program may prepare and run on their own threads") {
  const Context context({.threads = 2});
  const Program program = unwrap(context.compile(image_model()));
  std::vector<Bytes> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (Bytes& result : results) {
    threads.emplace_back([&] {
      Worker worker = unwrap(context.make_worker(program));
      unwrap(worker.set_input("x", image(1)));
      unwrap(worker.prepare());
      for (int i = 0; i < 5; ++i) unwrap(worker.run());
      result = output_bytes(worker);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(std::ranges::count(results, plain_result()) == 4);
}

TEST_CASE("planning in a frame can be made an error") {
  Worker worker = image_worker(Context(), {.plan_in_frame = false});
  check_error(worker.run(), invalid_state, "plan_in_frame");
  unwrap(worker.prepare());
  check_error(worker.output("y"), invalid_state, "no run has finished");
  unwrap(worker.run());
  unwrap(worker.set_input("x", image(1, 50)));
  check_error(worker.run(), invalid_state, "plan_in_frame");
  CHECK(output_bytes(worker) == plain_result());
}

TEST_CASE("a trace keeps the latest slices across frames, and names stay text") {
  const std::string name = "a\"},{\\ \n\x01 \xc3\xa9 ";
  Model model = image_model();
  for (Layer* layer : model.layers()) {
    if (layer->type() == "Conv") layer->set_name(name + "\xff\xed\xa0\x80\xe2\x82");
  }
  FakeClock clock;
  int depth = 0;
  const ProfilerHooks hooks{[](const char*, void* user) { CHECK(++*static_cast<int*>(user) == 1); },
                            [](void* user) { --*static_cast<int*>(user); }, &depth};
  const Context context({.profiler = hooks, .clock = clock.hook()});
  constexpr size_t capacity = 40;
  Worker worker = unwrap(
      context.make_worker(model, {.profile = true, .trace_slices = capacity, .max_plans = 1}));
  for (uint64_t frame = 1; frame <= 20; ++frame) {
    unwrap(
        worker.set_input("x", image(1, 8 + static_cast<int64_t>(frame))));  // drops the last plan
    unwrap(worker.run(frame));
  }
  CHECK(depth == 0);

  std::string replaced = name;
  for (int i = 0; i < 6; ++i) replaced += "\xef\xbf\xbd";
  const auto trace = nlohmann::json::parse(unwrap(worker.trace()));
  std::vector<uint64_t> tags;
  int named = 0;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    tags.push_back(event.at("args").at("tag"));
    named += event.at("name") == replaced;
    CHECK(event.at("dur").get<double>() >= 10);
  }
  REQUIRE(tags.size() == capacity);
  CHECK(std::ranges::is_sorted(tags));
  CHECK(tags.front() > 1);
  CHECK(tags.front() < 20);
  CHECK(tags.back() == 20);
  CHECK(named >= 3);

  const std::vector<TimelineSlice> slices = unwrap(worker.timeline());
  CHECK(std::ranges::equal(slices, tags, {}, &TimelineSlice::tag));
  CHECK(std::ranges::count(slices, "caller", &TimelineSlice::track_name) == std::ssize(slices));
}

}  // namespace
}  // namespace hunch::test
