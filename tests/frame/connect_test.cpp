// One worker's output as another's input.
#include <thread>

#include "fixtures.h"
#include "support/connections.h"
#include "support/quantized_ports.h"
#include "support/reloading.h"

namespace hunch::test {
namespace {

TEST_CASE("an output that is bound once is followed from run to run") {
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    Chain chain(Context(), backend, backend);
    unwrap(chain.second.bind_input("x", *chain.first.output("y")));
    chain.check_follows();
  }
}

TEST_CASE("connected workers allocate nothing in a frame") {
  Chain chain(Context(), Backend::cpu, Backend::cpu);
  const Tensor x = ramp({4});
  const LibcCalls calls = watch_libc([&] {
    unwrap(chain.second.bind_input("x", *chain.first.output("y")));
    for (const int64_t count : {4, 2, 3}) {
      unwrap(chain.first.set_input("x", {x.as<float>().data(), {count}}));
      unwrap(chain.first.run());
      unwrap(chain.second.run());
    }
  });
  CHECK(calls.allocations == 0);
  CHECK(numbers(unwrap(chain.second.output("y"))) == std::vector<double>{2, 12, 22});
}

TEST_CASE("a connection may come before any run, cross contexts, and be undone") {
  Worker first = unwrap(Context().make_worker(line_model(10, 0)));
  Worker second = unwrap(Context().make_worker(line_model(1, 2)));
  check_error(second.connect_input("x", first, "z"), ErrorCode::invalid_argument, "'z'");
  unwrap(second.connect_input("x", first, "y"));
  unwrap(second.prepare());
  check_error(second.run(), ErrorCode::invalid_state,
              "connected to output 'y', which is not ready");
  run(first, {{"x", floats({1}, {3})}});
  CHECK(numbers(run(second)[0]) == std::vector<double>{32});
  CHECK(numbers(run(second, {{"x", floats({1}, {5})}})[0]) == std::vector<double>{7});
  run(first);
  CHECK(numbers(run(second)[0]) == std::vector<double>{7});
}

TEST_CASE("a part of an output, and a worker's own output, are followed too") {
  Chain chain(Context(), Backend::cpu, Backend::cpu);
  chain.run_first({0, 0, 0});
  unwrap(chain.second.bind_input("x", {chain.first.output("y")->as<float>().data() + 1, {2}}));
  for (const double x : {1, 2, 3}) {
    chain.run_first({0, x, -x});
    CHECK(chain.run_second() == std::vector{2 + 10 * x, 2 - 10 * x});
  }
  chain.run_first({1, 2});
  check_error(chain.second.run(), ErrorCode::invalid_state, "of [3], but that is now [2]");

  unwrap(chain.second.bind_input("x", *chain.second.output("y")));
  for (const double more : {2, 4, 6})
    CHECK(chain.run_second() == std::vector{32 + more, more - 28});
}

TEST_CASE("a connection outlasts hot reloads and moves, and reports a source that is gone") {
  const Context context({.jobs = jobs_at_once});
  Chain chain(context, Backend::cpu, Backend::cpu);
  unwrap(chain.second.bind_input("x", *chain.first.output("y")));
  reload(context, chain.first, line_model(100, 0));
  reload(context, chain.second, line_model(1, 3));
  for (const double x : {1, 2, 3}) {
    chain.run_first({x});
    CHECK(chain.run_second() == std::vector{100 * x + 3});
  }
  {
    Worker third = unwrap(context.make_worker(line_model(1, 0)));
    unwrap(third.bind_input("x", *chain.first.output("y")));
    chain.run_first({4});
    CHECK(numbers(run(third)[0]) == std::vector<double>{400});
  }
  {
    const Worker moved = std::move(chain.first);
    CHECK(chain.run_second() == std::vector<double>{403});
  }
  check_error(chain.second.run(), ErrorCode::invalid_state, "a worker that was destroyed");
}

TEST_CASE("a connected worker sees whole outputs of a source on another thread") {
  Chain chain(Context(), Backend::cpu, Backend::cpu);
  chain.run_first({0, 0, 0, 0});
  unwrap(chain.second.connect_input("x", chain.first, "y"));
  std::thread source([&] {
    for (int i = 0; i < 500; ++i) chain.run_first(std::vector<double>(4, i));
  });
  int torn = 0;
  for (int i = 0; i < 500; ++i) {
    const std::vector<double> y = chain.run_second();
    torn += y != std::vector(4, y[0]);
  }
  source.join();
  CHECK(torn == 0);
  CHECK(chain.run_second() == std::vector<double>(4, 4992));
}

TEST_CASE("a connection converts between scales, and to and from floats") {
  const Context context;
  Worker a = unwrap(context.make_worker(line_model(1, 0)));
  Worker b = unwrap(context.make_worker(int8_gain(1, {0.5f, 3}, {0.25f, -7}, {"n"})));
  Worker c = unwrap(context.make_worker(int8_gain(2, {0.5f, 20}, {1}, {"n"})));
  Worker d = unwrap(context.make_worker(line_model(1, 0)));
  unwrap(b.connect_input("x", a, "y"));
  unwrap(c.connect_input("x", b, "y"));
  unwrap(d.connect_input("x", c, "y"));
  unwrap(a.set_input("x", floats({2}, {1.5, -4})));
  for (Worker* worker : {&a, &b, &c, &d}) unwrap(worker->run());
  CHECK(real_values(d, "y") == std::vector<double>{3, -8});
}

}  // namespace
}  // namespace hunch::test
