#include <doctest/doctest.h>

#include "base/failure.h"
#include "support/net.h"

namespace hunch::test {
namespace {

/// Checks the outputs against the reference, and gives the multiply-adds that they took.
int64_t work_of(const Net& net) {
  Worker reference = net.worker({.backend = Backend::reference});
  Worker worker = net.worker();
  const std::vector<Tensor> right = run(reference);
  const std::vector<Tensor> found = run(worker);
  for (size_t i = 0; i < right.size(); ++i) CHECK(difference(found[i], right[i]) == "");
  int64_t total = 0;
  for (const StepProfile& step : worker.profile()) total += step.multiply_adds;
  return total;
}

Slot causal_conv(Net& net, Slot x) {
  return net.add("Conv", {x, net.constant(net.noise({5, 2, 3}))},
                 {{"pads", Ints{8, 8}}, {"dilations", Ints{4}}});
}

}  // namespace

TEST_CASE("a convolution stops where a slice of it ends") {
  Net net;
  const Slot y = causal_conv(net, net.input(net.noise({1, 2, 24})));
  net.output(net.add("Relu", {net.slice(y, 2, 0, -8)}));
  CHECK(work_of(net) == 24 * 5 * 6);
  net.output(net.slice(y, 2, 0, -4));
  CHECK(work_of(net) == 28 * 5 * 6);
  net.output(net.slice(y, 2, 20, 30));
  CHECK(work_of(net) == 32 * 5 * 6);
}

TEST_CASE("a cropped convolution follows a dynamic length") {
  Net net;
  net.output(net.add("Relu", {net.slice(causal_conv(net, net.input("x", {1, 2, "t"})), 2, 0, -8)}));
  Worker reference = net.worker({.backend = Backend::reference});
  Worker worker = net.worker();
  unwrap(worker.prepare(std::vector<InputRange>{{"x", {1, 2, 24}}}));
  for (const int64_t length : {24, 7, 1}) {
    const Inputs inputs = {{"x", net.noise({1, 2, length})}};
    CHECK(difference(run(worker, inputs)[0], run(reference, inputs)[0]) == "");
  }
  CHECK(worker.stats().plans == 1);
}

TEST_CASE("a convolution leaves out the rim that a pool never reaches") {
  Net net;
  const Slot y =
      net.add("Conv", {net.input(net.noise({1, 2, 8, 8})), net.constant(net.noise({9, 2, 3, 3}))},
              {{"pads", Ints{1, 1, 1, 1}}});
  net.output(net.add("MaxPool", {net.add("Relu", {y})},
                     {{"kernel_shape", Ints{3, 3}}, {"strides", Ints{3, 3}}}));
  CHECK(work_of(net) == 6 * 6 * 9 * 18);
}

TEST_CASE("a step writes over an input that it uses up, and over no other") {
  Net net;
  const Slot x = net.add("Abs", {net.input(net.noise({64, 64}))});
  const Slot spread = net.add("Softmax", {net.add("Mul", {x, net.scalar(0)})});
  const Slot flipped = net.add("Sub", {net.add("Softmax", {spread}), net.transpose(x, {1, 0})});
  net.output(net.add("ReduceSum", {net.add("Add", {flipped, net.transpose(flipped, {1, 0})})}));
  work_of(net);

  Net chain;
  const Slot y = chain.add("Softmax", {chain.add("Floor", {chain.input(chain.noise({64, 64}))})});
  chain.output(chain.add("ReduceMax", {chain.add("Neg", {y})}));
  Worker worker = chain.worker();
  run(worker);
  CHECK(worker.stats().arena_bytes == sizeof(float) * 64 * 64);
}

TEST_CASE("a vector that is joined to every row is multiplied once") {
  Net net;
  const Slot shared = net.add("Expand", {net.input(net.noise({2, 1, 32})), net.list({2, 10, 32})});
  const Slot rows = net.add("Concat", {net.input(net.noise({2, 10, 4})), shared}, {{"axis", 2}});
  net.output(net.add("MatMul", {rows, net.constant(net.noise({36, 9}))}));
  CHECK(work_of(net) == 2 * (10 * 4 + 32) * 9);
}

}  // namespace hunch::test
