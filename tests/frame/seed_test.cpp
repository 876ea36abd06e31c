// Which random stream a worker draws from.
#include <set>

#include "fixtures.h"
#include "support/connections.h"
#include "support/reloading.h"

namespace hunch::test {
namespace {

using Samples = std::vector<double>;

/// y = x + noise, on x [n].
Model twitching_model() {
  Net net;
  Slot x = net.input("x", {"n"});
  unwrap(net.model.add_output("y", *net.add("Add", {x, net.add("RandomUniformLike", {x})})));
  return std::move(net.model);
}

Samples draw(Worker& worker) { return numbers(run(worker, {{"x", ramp({4})}})[0]); }

Samples first_draw(const Context& context, const WorkerOptions& options = {}) {
  Worker worker = unwrap(context.make_worker(twitching_model(), options));
  return draw(worker);
}

TEST_CASE("workers with no seed have streams of their own, the same in each launch") {
  const auto launch = [](bool with_others) {
    const Context context;
    std::vector<Samples> streams;
    for (int i = 0; i < 4; ++i) {
      streams.push_back(first_draw(context));
      if (!with_others) continue;
      first_draw(context, {.seed = 7});
      unwrap(context.make_worker(line_model(1, 0)));
    }
    return streams;
  };
  const std::vector<Samples> streams = launch(false);
  CHECK(std::set(streams.begin(), streams.end()).size() == 4);
  CHECK(launch(true) == streams);
}

TEST_CASE("a seed, also 0, gives one stream in any place") {
  const Context context;
  const Samples first = first_draw(context);
  CHECK(first_draw(context, {.seed = 0}) == first);
  CHECK(first_draw(context, {.seed = 0}) == first);
  CHECK(first_draw(context, {.seed = 1}) != first_draw(context));
}

TEST_CASE("seeds give the numbers of version 0.1.0") {
  CHECK(first_draw(Context(), {.seed = 0}) ==
        Samples{0.661675513f, 1.25821948f, 2.18679261f, 3.17692876f});
  CHECK(first_draw(Context(), {.seed = 7}) ==
        Samples{0.0790368915f, 1.95065522f, 2.69646716f, 3.76307607f});
}

TEST_CASE("a worker's own stream is reset, saved and kept by a hot reload") {
  const auto second_worker = [](const Context& context) {
    first_draw(context);
    return unwrap(context.make_worker(twitching_model()));
  };
  const Context plain;
  Worker twin = second_worker(plain);
  const std::vector<Samples> stream{draw(twin), draw(twin)};

  const Context context({.jobs = jobs_at_once});
  Worker worker = second_worker(context);
  CHECK(draw(worker) == stream[0]);
  const Bytes state = saved(worker);
  reload(context, worker, twitching_model());
  CHECK(draw(worker) == stream[1]);
  unwrap(worker.reset_state());
  CHECK(draw(worker) == stream[0]);
  CHECK(first_draw(context) == first_draw(plain));

  Worker other = unwrap(context.make_worker(twitching_model()));
  unwrap(other.restore_state(state));
  CHECK(draw(other) == stream[1]);
}

TEST_CASE("workers whose model gains a random layer get streams of their own") {
  const Context context({.jobs = jobs_at_once});
  Worker a = unwrap(context.make_worker(line_model(1, 0)));
  Worker b = unwrap(context.make_worker(line_model(1, 0)));
  CHECK(saved(a) == saved(b));
  reload(context, a, twitching_model());
  reload(context, b, twitching_model());
  CHECK(draw(a) != draw(b));
}

TEST_CASE("agents with one id in two batchers draw other numbers") {
  const Context context;
  const auto act = [&] {
    Batcher batcher = unwrap(context.make_batcher(twitching_model(), {}));
    unwrap(batcher.add_agent(1));
    unwrap(batcher.submit(1, "x", ramp({1})));
    unwrap(batcher.run());
    return numbers(unwrap(batcher.output(1, "y")));
  };
  const Samples first = act();
  CHECK(act() != first);
}

}  // namespace
}  // namespace hunch::test
