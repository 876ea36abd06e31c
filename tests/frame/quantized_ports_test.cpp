// Floats into and out of quantised ports, and reloads that quantise them in another way.
#include "support/quantized_ports.h"

#include <cmath>

#include "fixtures.h"
#include "support/reloading.h"

namespace hunch::test {
namespace {

using Reals = std::vector<double>;

constexpr Scale fine{0.125f, 10};
constexpr Scale coarse{0.5f, -20};

Reals reals_after_run(Worker& worker, const char* output = "y") {
  unwrap(worker.run());
  return real_values(worker, output);
}

/// next = total + x, where `total` is state that starts at 1.
Model int8_sum(Scale scale, std::optional<Scale> of_next = {}) {
  Net net;
  const std::vector<Dimension> shape{"n", 1};
  Slot x = scale.input(net, "x", shape);
  of_next.value_or(scale).output(net, "next", net.add("Add", {x, scale.input(net, "total", shape)}),
                                 shape);
  const double one = 1 / scale.step + static_cast<double>(scale.zero_point);
  unwrap(net.model.feed_back("next", "total", tensor(DataType::int8, {1, 1}, {one})));
  return std::move(net.model);
}

double real_value(const Batcher& batcher, AgentId agent, const char* output = "next") {
  float value = 0;
  CHECK(unwrap(batcher.output_shape(agent, output)).count() == 1);
  unwrap(batcher.read_output(agent, output, {&value, 1}));
  return value;
}

double agent_after_run(Batcher& batcher, AgentId agent, double x) {
  unwrap(batcher.submit(agent, "x", floats({1}, {x})));
  unwrap(batcher.run());
  return real_value(batcher, agent);
}

float scale_of(const Port& port) { return port.descriptor.quantization().scales[0]; }

TEST_CASE("floats are quantised for a quantised input, and any output is read as floats") {
  Worker worker = unwrap(Context().make_worker(int8_gain(1, fine, fine)));
  unwrap(worker.prepare({{"x", {3, 2}}}));
  const float given[] = {0.0625f, 0.1875f, -1, 1000, -INFINITY, NAN};
  float found[8] = {};
  const LibcCalls calls = watch_libc([&] {
    unwrap(worker.set_input("x", {given, {3, 2}}));
    unwrap(worker.run());
    unwrap(worker.read_output("y", found));
  });
  CHECK(calls.allocations == 0);
  CHECK(numbers(unwrap(worker.output("y"))) == Reals{10, 12, 2, 127, -128, 10});
  CHECK(Reals(found, found + 6) == Reals{0, 0.25, -1, 14.625, -17.25, 0});
  check_error(worker.read_output("y", std::span(found, 5)), ErrorCode::invalid_argument,
              "output 'y': [3, 2] has 6 elements, but there is room for 5");
  check_error(worker.set_input("x", longs({1, 2}, {1, 2})), ErrorCode::invalid_argument, "int64");

  double bound[] = {1, 2};
  unwrap(worker.bind_input("x", {bound, {1, 2}}));
  CHECK(reals_after_run(worker) == Reals{1, 2});
  bound[1] = -3;
  CHECK(reals_after_run(worker) == Reals{1, -3});
}

TEST_CASE("to_floats and from_floats take every type, and a scale for each index of an axis") {
  std::vector<float> values(4);
  for (const DataType type : {DataType::boolean, DataType::uint8, DataType::int64,
                              DataType::float16, DataType::bfloat16, DataType::float64}) {
    unwrap(to_floats(tensor(type, {4}, {0, 1, 1, 0}), {}, values));
    CHECK(values == std::vector<float>{0, 1, 1, 0});
  }
  const Quantization columns{{0.5f, 2}, {0, 1}, -1};
  unwrap(to_floats(tensor(DataType::int16, {2, 2}, {1, 2, 3, 4}), columns, values));
  CHECK(values == std::vector<float>{0.5f, 2, 1.5f, 6});
  std::vector<int16_t> codes(4);
  const auto memory = std::as_writable_bytes(std::span(codes));
  unwrap(from_floats({values.data(), {2, 2}}, columns, DataType::int16, memory));
  CHECK(codes == std::vector<int16_t>{1, 2, 3, 4});
  check_error(from_floats({values.data(), {4}}, columns, DataType::int16, memory),
              ErrorCode::invalid_argument, "2 scales and 2 zero points do not fit");
}

TEST_CASE("a quantised state starts at the real value zero, or at floats") {
  Worker worker = unwrap(Context().make_worker(int8_gain(1, fine, fine, {1, 2})));
  unwrap(worker.feed_back("y", "x"));
  CHECK(reals_after_run(worker) == Reals{0, 0});
  unwrap(worker.feed_back("y", "x", floats({1, 2}, {1.5, -2})));
  CHECK(reals_after_run(worker) == Reals{1.5, -2});
}

TEST_CASE("ports that are used through floats take the scales of a reloaded model") {
  const Context context({.jobs = jobs_at_once});
  Worker worker = unwrap(context.make_worker(int8_gain(1, fine, fine)));
  unwrap(worker.set_input("x", floats({1, 2}, {2, 30})));
  CHECK(reals_after_run(worker) == Reals{2, 14.625});
  reload(context, worker, int8_gain(2, coarse, coarse));
  CHECK(scale_of(worker.inputs()[0]) == coarse.step);
  CHECK(scale_of(worker.outputs()[0]) == coarse.step);
  CHECK(real_values(worker, "y") == Reals{2, 14.5});
  CHECK(reals_after_run(worker) == Reals{4, 60});

  const float bound[] = {0.125f, 3};
  unwrap(worker.bind_input("x", {bound, {1, 2}}));
  reload(context, worker, int8_gain(1, fine, fine));
  CHECK(reals_after_run(worker) == Reals{0.125, 3});
}

TEST_CASE("integers that the game binds keep their meaning through a reload") {
  const Context context({.jobs = jobs_at_once});
  Worker worker = unwrap(context.make_worker(int8_gain(1, fine, fine)));
  const int8_t x[] = {18, -6};  // 1 and -2
  int8_t y[2] = {};
  unwrap(worker.bind_input("x", {x, {1, 2}}));
  unwrap(worker.bind_output("y", std::as_writable_bytes(std::span(y))));
  unwrap(worker.run());
  for (const Scale scale : {coarse, Scale{0.25f, 5}}) {
    reload(context, worker, int8_gain(3, scale, scale));
    CHECK(scale_of(worker.inputs()[0]) == fine.step);
    CHECK(scale_of(worker.outputs()[0]) == fine.step);
    CHECK(reals_after_run(worker) == Reals{3, -6});
    CHECK(Reals(y, y + 2) == Reals{34, -38});
  }
}

TEST_CASE("integers that are first used while a reload is under way keep their meaning") {
  const TemporaryFolder folder;
  const Context context({.jobs = jobs_at_once});
  Worker worker = unwrap(context.make_worker(int8_gain(1, fine, fine)));
  bool is_prepared = false;
  HotReloader reloader(context, folder.path("m.hunch"),
                       {.interval = 0ns, .on_prepare = [&](Worker&) -> Status {
                          is_prepared = true;
                          return {};
                        }});
  unwrap(int8_gain(3, coarse, coarse).save(folder.path("m.hunch")));
  for (int frame = 0; frame < 10 && !is_prepared; ++frame) CHECK(reloader.update(worker) == false);
  unwrap(worker.set_input("x", tensor(DataType::int8, {1, 2}, {18, -6})));
  bool is_swapped = false;
  for (int frame = 0; frame < 10; ++frame) is_swapped |= unwrap(reloader.update(worker));
  CHECK(is_swapped);
  CHECK(scale_of(worker.inputs()[0]) == fine.step);
  CHECK(reals_after_run(worker) == Reals{3, -6});
}

TEST_CASE("a state keeps its value under another scale, also when it was saved") {
  const Context context({.jobs = jobs_at_once});
  for (const bool reads_integers : {false, true}) {
    Worker worker = unwrap(context.make_worker(int8_sum(fine)));
    unwrap(worker.set_input("x", floats({1, 1}, {2})));
    CHECK(reals_after_run(worker, "next") == Reals{3});
    if (reads_integers) unwrap(worker.output("next"));
    const Bytes three = saved(worker);
    reload(context, worker, int8_sum(coarse));
    CHECK(reals_after_run(worker, "next") == Reals{5});
    unwrap(worker.reset_state());
    CHECK(reals_after_run(worker, "next") == Reals{3});

    Worker retrained = unwrap(context.make_worker(int8_sum(coarse)));
    unwrap(retrained.set_input("x", floats({1, 1}, {2})));
    for (Worker* restored : {&worker, &retrained}) {
      unwrap(restored->restore_state(three));
      CHECK(reals_after_run(*restored, "next") == Reals{5});
    }
  }
}

TEST_CASE("a batcher's agents keep their values through a reload with other scales") {
  const Context context({.jobs = jobs_at_once});
  Batcher batcher = unwrap(context.make_batcher(int8_sum(fine), {.capacity = 2}));
  const Tensor two = tensor(DataType::int8, {1}, {26});
  unwrap(batcher.add_agent(1));
  unwrap(batcher.submit(1, "x", two));
  unwrap(batcher.run());
  CHECK(numbers(unwrap(batcher.output(1, "next"))) == Reals{3 * 8 + 10});
  unwrap(batcher.submit(1, "x", two));
  reload(context, batcher, int8_sum(coarse));
  unwrap(batcher.add_agent(2));
  unwrap(batcher.submit(2, "x", two));
  unwrap(batcher.run());
  CHECK(numbers(unwrap(batcher.output(1, "next"))) == Reals{5 * 8 + 10});
  CHECK(numbers(unwrap(batcher.output(2, "next"))) == Reals{3 * 8 + 10});
}

TEST_CASE("a batcher that is used through floats takes the range of a reloaded model") {
  const Context context({.jobs = jobs_at_once});
  Batcher batcher = unwrap(context.make_batcher(int8_sum(fine), {.capacity = 2}));
  unwrap(batcher.add_agent(1));
  CHECK(agent_after_run(batcher, 1, 2) == 3);
  unwrap(batcher.submit(1, "x", floats({1}, {14})));
  reload(context, batcher, int8_sum(coarse));
  CHECK(real_value(batcher, 1) == 3);
  unwrap(batcher.add_agent(2));
  CHECK(agent_after_run(batcher, 2, 40) == 41);
  CHECK(real_value(batcher, 1) == 17);
}

TEST_CASE("a state whose output has another scale than its input keeps its value") {
  const Context context({.jobs = jobs_at_once});
  Worker worker = unwrap(context.make_worker(int8_sum(fine)));
  Batcher batcher = unwrap(context.make_batcher(int8_sum(fine), {}));
  unwrap(worker.set_input("x", floats({1, 1}, {2})));
  unwrap(batcher.add_agent(1));
  const auto check_next = [&](double sum) {
    CHECK(reals_after_run(worker, "next") == Reals{sum});
    CHECK(agent_after_run(batcher, 1, 2) == sum);
  };
  check_next(3);
  reload(context, worker, int8_sum(fine, coarse));
  reload(context, batcher, int8_sum(fine, coarse));
  check_next(5);
  const Bytes of_worker = saved(worker);
  const Bytes of_batcher = saved(batcher);
  check_next(7);
  CHECK(watch_libc([&] { unwrap(worker.run()); }).allocations == 0);
  unwrap(worker.restore_state(of_worker));
  unwrap(batcher.restore_state(of_batcher));
  check_next(7);
}

TEST_CASE("a state's start keeps its value through a reload with another zero point") {
  const Context context({.jobs = jobs_at_once});
  const auto from_zero = [](Scale scale) {
    Model model = int8_sum(scale);
    unwrap(model.feed_back("next", "total"));
    return model;
  };
  for (const double start : {0, 4}) {
    for (const bool reads_integers : {false, true}) {
      Worker worker = unwrap(context.make_worker(from_zero(fine)));
      if (start != 0) unwrap(worker.feed_back("next", "total", floats({1, 1}, {start})));
      unwrap(worker.set_input("x", floats({1, 1}, {2})));
      CHECK(reals_after_run(worker, "next") == Reals{start + 2});
      if (reads_integers) unwrap(worker.output("next"));
      reload(context, worker, from_zero({0.5f, 0}));
      unwrap(worker.reset_state());
      CHECK(reals_after_run(worker, "next") == Reals{start + 2});
    }
  }
}

TEST_CASE("a quantised state that the game gives a batcher starts at the real value zero") {
  Model model = int8_sum(fine);
  unwrap(model.remove_feed_back("total"));
  Batcher batcher = unwrap(Context().make_batcher(model, {.state = {{"next", "total"}}}));
  unwrap(batcher.add_agent(1));
  CHECK(agent_after_run(batcher, 1, 2) == 2);
}

TEST_CASE("only a saved state that holds a scale has version 2") {
  Worker worker = unwrap(Context().make_worker(int8_gain(1, fine, fine, {1, 2})));
  CHECK(saved(worker)[4] == std::byte{1});
  unwrap(worker.feed_back("y", "x"));
  CHECK(saved(worker)[4] == std::byte{2});
}

TEST_CASE("an image that an input still holds keeps its values through a reload") {
  const Context context({.jobs = jobs_at_once});
  const std::vector<Dimension> shape{1, 1, 1, 2};
  Worker worker = unwrap(context.make_worker(int8_gain(1, fine, fine, shape)));
  const uint8_t pixels[] = {0, 255};
  unwrap(worker.set_input("x", ImageView{pixels, 2, 1, PixelFormat::r8},
                          {.layout = Layout::nchw, .scale = 4}));
  CHECK(reals_after_run(worker) == Reals{0, 4});
  reload(context, worker, int8_gain(2, coarse, coarse, shape));
  CHECK(reals_after_run(worker) == Reals{0, 8});
}

}  // namespace
}  // namespace hunch::test
