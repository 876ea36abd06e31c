// What the planner promises, seen through a worker's profile and statistics.
#include <doctest/doctest.h>

#include <algorithm>

#include "base/failure.h"
#include "support/net.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// Runs both back ends, and checks that they agree.
void check_run(const Net& net, Worker& worker, const Inputs& inputs = {}) {
  Worker reference = net.worker({.backend = Backend::reference});
  const std::vector<Tensor> expected = run(reference, inputs);
  const std::vector<Tensor> actual = run(worker, inputs);
  for (size_t i = 0; i < expected.size(); ++i)
    CHECK(difference(actual[i], expected[i], {1e-5}) == "");
}

/// Each step's kernel and layers, as "gemm(MatMul0 Relu0) copy()".
std::string steps_of(const Net& net) {
  Worker worker = net.worker();
  check_run(net, worker);
  return join(worker.profile(), " ", [](const StepProfile& step) {
    return text("{}({})", step.kernel, join(step.layers, " "));
  });
}

Slot dense_layer(Net& net, Slot x, int64_t inputs, int64_t outputs) {
  return net.add("MatMul", {x, net.constant(net.noise({inputs, outputs}, 1.f / 32))});
}

Slot concat(Net& net, const std::vector<Slot>& parts, int64_t axis) {
  return net.add("Concat", parts, {{"axis", axis}});
}

Slot scatter(Net& net, Slot data) {
  return net.add("ScatterElements", {data, net.list({1}), net.input(floats({1}, {100}))});
}

}  // namespace

TEST_CASE("a chain or diamond of elementwise layers is one step, which names them all") {
  Net net;
  const Slot top = net.add("Neg", {net.input(net.noise({4, 9}))});
  net.output(net.add("Mul", {net.add("Sigmoid", {top}), net.add("Abs", {top})}));
  Worker worker = net.worker();
  check_run(net, worker);
  REQUIRE(kernels_of(worker) == "map");
  std::vector<std::string> layers = worker.profile()[0].layers;
  std::ranges::sort(layers);
  CHECK(join(layers) == "Abs0, Mul0, Neg0, Sigmoid0");
  CHECK(worker.stats().arena_bytes <= 64);
}

TEST_CASE("fusion stops at a tensor that is an output, or preserved") {
  Net net;
  const Slot middle = net.add("Neg", {net.input(net.noise({4, 9}))});
  net.output(net.add("Abs", {middle}));
  SUBCASE("output") { net.output(middle); }
  SUBCASE("preserved") { middle->layer().set_flags(LayerFlags::preserve); }
  CHECK(steps_of(net) == "map(Neg0) map(Abs0)");
}

TEST_CASE("a preserved layer runs although nothing reads it") {
  Net net;
  const Slot x = net.input(net.noise({4}));
  net.add("Neg", {x})->layer().set_flags(LayerFlags::preserve);
  net.add("Exp", {x});
  net.output(net.add("Abs", {x}));
  CHECK(steps_of(net) == "map(Neg0) map(Abs0)");
}

TEST_CASE("a product takes the layers after it as its epilogue") {
  Net net;
  const Slot x = net.input(net.noise({4, 9}));
  const Slot sums = dense_layer(net, x, 9, 9);
  net.output(net.add("Tanh", {net.add("Relu", {net.add("Add", {sums, x})})}));
  CHECK(steps_of(net) == "gemm(MatMul0 Add0 Relu0 Tanh0)");
}

TEST_CASE("an epilogue keeps the order of its operations") {
  Net net;
  const Slot x = net.input(net.noise({4, 9}));
  net.output(net.add("Add", {net.add("Relu", {dense_layer(net, x, 9, 9)}), x}));
  CHECK(steps_of(net).starts_with("gemm(MatMul0 Relu0"));
}

TEST_CASE("a step names the layers that the optimiser folded into its own") {
  Net net;
  const Slot y =
      net.add("Conv", {net.input(net.noise({1, 2, 5, 5})), net.constant(net.noise({3, 2, 3, 3}))});
  const Slot ones = net.constant(floats({3}, {1, 1, 1}));
  net.output(
      net.transpose(net.add("BatchNormalization", {y, ones, ones, ones, ones}), {0, 2, 3, 1}));
  CHECK(steps_of(net).starts_with("conv(Conv0 BatchNormalization0)"));
}

TEST_CASE("views cost no step") {
  Net net;
  const Slot x = net.transpose(net.slice(net.input(net.noise({8, 6})), 0, 1, 8, 2), {1, 0});
  const Slot y = net.add("Reshape", {x, net.list({2, 3, 4})});
  net.output(net.add("ReduceMax", {y, net.list({2})}));
  CHECK(steps_of(net) == "reduce(ReduceMax0)");
}

TEST_CASE("the parts of a Concat, and of a Concat of those, are written in place") {
  for (const int64_t axis : {0, 1}) {
    Net net;
    const Slot x = net.input(net.noise({4, 9}));
    const Slot inner = concat(net, {dense_layer(net, x, 9, 9), net.add("Neg", {x})}, axis);
    net.output(concat(net, {net.add("Abs", {x}), inner}, axis));
    CHECK(steps_of(net) == "gemm(MatMul0) map(Neg0) map(Abs0)");
  }
}

TEST_CASE("a part that a Concat takes twice is copied once") {
  Net net;
  const Slot part = net.add("Neg", {net.input(net.noise({4, 9}))});
  net.output(concat(net, {part, part}, 1));
  CHECK(steps_of(net) == "map(Neg0) copy(Concat0)");
}

TEST_CASE("a scatter works in place on a tensor that nothing reads afterwards") {
  Net net;
  net.output(scatter(net, net.add("Neg", {net.input(net.noise({4}))})));
  CHECK(steps_of(net) == "map(Neg0) scatter(ScatterElements0)");
}

TEST_CASE("a scatter in place does not show in an earlier copy of its input") {
  Net net;
  const Slot x = net.input(floats({3}, {1, 2, 3}));
  const Slot negated = net.add("Neg", {x});
  const Slot joined = concat(net, {negated, x}, 0);
  net.output(net.add("Abs", {scatter(net, negated)}));
  net.output(joined);
  Worker worker = net.worker();
  const std::vector<Tensor> outputs = run(worker);
  CHECK(difference(outputs[0], floats({3}, {1, 100, 3})) == "");
  CHECK(difference(outputs[1], floats({6}, {-1, -2, -3, 1, 2, 3})) == "");
}

TEST_CASE("a long chain needs room for two tensors") {
  Net net;
  Slot x = net.input(net.noise({32, 16}));
  for (int i = 0; i < 10; ++i) x = net.add("Relu", {dense_layer(net, x, 16, 16)});
  net.output(x);
  Worker worker = net.worker();
  check_run(net, worker);
  CHECK(worker.stats().arena_bytes == 2 * 32 * 16 * sizeof(float));
}

TEST_CASE("shape arithmetic follows a rebinding, with no step of its own") {
  Net net;
  const Slot x = net.input("x", {"n", 6});
  const Slot rows = net.add("Mul", {net.add("Shape", {x}, {{"end", 1}}), net.list({2})});
  net.output(net.add("Neg", {net.add("Reshape", {x, concat(net, {rows, net.list({3})}, 0)})}));
  Worker worker = net.worker({.plan_in_frame = false});
  unwrap(worker.prepare({{"x", {8, 6}}}));
  for (const int64_t n : {3, 3, 1, 8}) check_run(net, worker, {{"x", net.noise({n, 6})}});
  CHECK(kernels_of(worker) == "map");
  CHECK(worker.stats().plans == 1);
  CHECK(worker.stats().rebinds == 3);

  unwrap(worker.set_input("x", net.noise({9, 6})));
  CHECK(worker.run().error().code == ErrorCode::invalid_state);
}

TEST_CASE("a strided convolution keeps its plan, whatever the remainder of the size") {
  for (const int64_t kernel : {1, 2}) {
    Net net;
    const Slot x = net.transpose(net.input("x", {2, "n", 3}), {0, 2, 1});
    net.output(net.add("Conv", {x, net.constant(net.noise({4, 3, kernel}))},
                       {{"strides", Ints{2}}, {"pads", Ints{0, kernel - 1}}}));
    Worker worker = net.worker();
    unwrap(worker.prepare({{"x", {2, 16, 3}}}));
    for (const int64_t n : {15, 6, 1}) check_run(net, worker, {{"x", net.noise({2, n, 3})}});
    CHECK(worker.stats().plans == 1);
  }
}

TEST_CASE("an input that steers a slice rebinds the plan") {
  Net net;
  const Slot start = net.input("start", {1}, DataType::int64);
  const Slot end = net.add("Add", {start, net.list({3})});
  net.output(net.add("Slice", {net.input(ramp({10})), start, end}));
  Worker worker = net.worker();
  for (const double first : {1, 5, 7, 2}) {
    const Tensor slice = run(worker, {{"start", tensor(DataType::int64, {1}, {first})}})[0];
    CHECK(difference(slice, floats({3}, {first, first + 1, first + 2})) == "");
  }
  CHECK(worker.stats().plans == 1);
}

TEST_CASE("an input that chooses an axis gets a plan for each value") {
  Net net;
  net.output(net.add("ReduceSum",
                     {net.input(ramp({2, 2})), net.input("axes", {1}, DataType::int64)},
                     {{"keepdims", 0}}));
  Worker worker = net.worker();
  for (int turn = 0; turn < 2; ++turn) {
    CHECK(difference(run(worker, {{"axes", longs({1}, {0})}})[0], floats({2}, {2, 4})) == "");
    CHECK(difference(run(worker, {{"axes", longs({1}, {1})}})[0], floats({2}, {1, 5})) == "");
  }
  CHECK(worker.stats().plans == 2);
}

TEST_CASE("a run is split where a shape depends on computed values") {
  Net net;
  const Slot doubled = net.add("Mul", {net.input("x", {4}), net.scalar(2)});
  const Slot count = net.add("ArgMax", {doubled});
  net.output(net.add("Neg", {net.add("Slice", {doubled, net.list({0}), count})}));
  Worker worker = net.worker();
  CHECK(difference(run(worker, {{"x", floats({4}, {1, 2, 3, 9})}})[0], floats({3}, {-2, -4, -6})) ==
        "");
  CHECK(worker.stats().plans == 2);
  CHECK(difference(run(worker, {{"x", floats({4}, {5, 9, 3, 4})}})[0], floats({1}, {-10})) == "");
  CHECK(difference(run(worker, {{"x", floats({4}, {9, 2, 3, 4})}})[0], floats({0}, {})) == "");
  CHECK(worker.stats().plans == 2);
  CHECK(worker.profile().back().type == "Neg");
}

TEST_CASE("the least recently used plan makes room for a new one") {
  Net net;
  net.output(net.add("Neg", {net.input("x", {"n"})}));
  Worker worker = net.worker({.max_plans = 2});
  const auto plans_after = [&](int64_t length) {
    check_run(net, worker, {{"x", net.noise({length})}});
    return worker.stats().plans;
  };
  CHECK(plans_after(3) == 1);
  CHECK(plans_after(4) == 2);
  CHECK(plans_after(3) == 2);
  CHECK(plans_after(5) == 3);
  CHECK(plans_after(3) == 3);
  CHECK(plans_after(4) == 4);
}

TEST_CASE("an empty tensor costs no step, and a sum over one is zero") {
  Net net;
  const Slot y = net.add("Relu", {dense_layer(net, net.input("x", {"n", 5}), 5, 3)});
  net.output(y);
  net.output(net.add("ReduceSum", {y, net.list({0})}));
  Worker worker = net.worker();
  bool prepared = false;
  SUBCASE("planned") {}
  SUBCASE("rebound") { prepared = worker.prepare({{"x", {4, 5}}}).ok(); }
  const std::vector<Tensor> outputs = run(worker, {{"x", net.noise({0, 5})}});
  CHECK(outputs[0].shape() == Shape{0, 3});
  CHECK(difference(outputs[1], floats({1, 3}, {0, 0, 0})) == "");
  CHECK(worker.stats().plans == 1);
  CHECK(worker.stats().rebinds == (prepared ? 1 : 0));
  if (!prepared) CHECK(kernels_of(worker).find("gemm") == std::string::npos);
}

}  // namespace hunch::test
