// The operations and bytes that a plan counts for its steps.
#include <doctest/doctest.h>

#include "internal.h"
#include "support/net.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// One for each step, with the steps' rounds multiplied in.
std::vector<StepWork> counted_steps(const Net& net, Backend backend = Backend::cpu) {
  Worker worker = net.worker({.backend = backend});
  run(worker);
  std::vector<StepWork> steps = work_of_steps(worker);
  REQUIRE(steps.size() == worker.profile().size());
  for (StepWork& step : steps) {
    step.operations *= step.rounds;
    step.bytes *= step.rounds;
  }
  return steps;
}

StepWork only_step(const Net& net) {
  const std::vector<StepWork> steps = counted_steps(net);
  REQUIRE(steps.size() == 1);
  return steps[0];
}

Tensor zeros_of(DataType type, const Shape& shape) { return unwrap(Tensor::zeros(type, shape)); }

}  // namespace

TEST_CASE("step work: a Map counts its instructions, and a broadcast operand once") {
  Net net;
  const Slot x = net.input(net.noise({100, 40}));
  const Slot sum = net.add("Add", {net.add("Mul", {x, x}), net.input(net.noise({40}))});
  net.output(net.add("Exp", {sum}));
  const StepWork work = only_step(net);
  CHECK(work.operations == 4000 * (1 + 1 + 12));
  CHECK(work.bytes == 4 * (4000 + 40 + 4000));
  CHECK(work.weight_bytes == 0);
}

TEST_CASE("step work: an operation is on 32 bits") {
  for (const DataType type : {DataType::uint8, DataType::int32, DataType::float64}) {
    Net net;
    net.output(
        net.add("Add", {net.input(zeros_of(type, {400})), net.input(zeros_of(type, {400}))}));
    const StepWork work = only_step(net);
    CHECK(work.operations == 100 * size_of(type));
    CHECK(work.bytes == 3 * 400 * size_of(type));
  }
}

TEST_CASE("step work: a copy computes nothing, and touches only the slice that it takes") {
  Net net;
  net.output(net.slice(net.input(net.noise({50, 64})), 1, 8, 24));
  const StepWork work = only_step(net);
  CHECK(work.operations == 0);
  CHECK(work.bytes == 2 * 4 * 50 * 16);
}

TEST_CASE("step work: a gather touches the rows that it reads, and at most its table") {
  for (const int64_t rows : {2, 1000}) {
    Net net;
    const Slot indices = net.input(zeros_of(DataType::int64, {5}));
    net.output(net.add("Gather", {net.constant(net.noise({rows, 32})), indices}));
    const StepWork work = only_step(net);
    CHECK(work.bytes == 4 * 32 * std::min<int64_t>(rows, 5) + 8 * 5 + 4 * 32 * 5);
    CHECK(work.weight_bytes == 0);
  }
}

TEST_CASE("step work: sampling a few points does not touch the whole picture") {
  Net net;
  net.output(net.add(
      "GridSample", {net.input(net.noise({1, 1, 200, 200})), net.input(net.noise({1, 1, 10, 2}))}));
  double bytes = 0;
  for (const StepWork& step : counted_steps(net)) bytes += step.bytes;
  CHECK(bytes >= 4 * (4 * 10 + 20 + 10));
  CHECK(bytes < 4 * 200 * 200 / 100);
}

TEST_CASE("step work: a product counts its multiply-adds, and shared weights for one step") {
  Net net;
  const Slot weights = net.constant(net.noise({64, 64}));
  const Slot first = net.add("MatMul", {net.input(net.noise({3, 64})), weights});
  net.output(net.add("MatMul", {first, weights}));
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    const std::vector<StepWork> steps = counted_steps(net, backend);
    REQUIRE(steps.size() >= 2);
    for (const StepWork& step : std::span(steps).first(2)) {
      CHECK(step.operations == 3 * 64 * 64);
      CHECK(step.bytes == 4 * (3 * 64 + 64 * 64 + 3 * 64));
    }
    CHECK(steps[0].weight_bytes == 4 * 64 * 64);
    CHECK(steps[1].weight_bytes == 0);
  }
}

TEST_CASE("step work: a reduction counts what it reads, and a pool its taps") {
  Net net;
  const Slot x = net.input(net.noise({1, 1, 64, 64}));
  double operations = 64 * 64;
  SUBCASE("reduction") { net.output(net.add("ReduceMax", {x, net.list({3})})); }
  SUBCASE("pool") {
    net.output(net.add("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}}));
    operations = 63 * 63 * 4;
  }
  CHECK(only_step(net).operations == operations);
}

TEST_CASE("step work: a pool of bytes counts at least its input") {
  Net net;
  const Slot x = net.input(zeros_of(DataType::uint8, {1, 16, 8, 8}));
  net.output(net.add("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}}));
  double operations = 0;
  for (const StepWork& step : counted_steps(net)) operations += step.operations;
  CHECK(operations >= 16 * 8 * 8 / 4);
  CHECK(operations <= 4 * 16 * 8 * 8);
}

}  // namespace hunch::test
