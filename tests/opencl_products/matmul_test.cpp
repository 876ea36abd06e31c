#include <cmath>

#include "base/failure.h"
#include "devices.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

Slot times_constant(Net& net, Slot data, int64_t depth, int64_t columns) {
  return net.add("MatMul", {data, net.constant(net.noise({depth, columns}))});
}

}  // namespace

TEST_CASE("matmul: every variant, with a tail in each direction") {
  for (const Pose pose : variant_poses()) {
    Net net;
    net.output(times_constant(net, net.input(net.noise({11, 20})), 20, 37));
    net.output(times_constant(net, net.input(net.noise({1, 260})), 260, 6));
    if (is_simulated()) {
      // Reaches every register of the largest tile.
      net.output(times_constant(net, net.input(net.noise({114, 4})), 4, 66));
    } else {
      net.output(times_constant(net, net.input(net.noise({131, 68})), 68, 133));
      net.output(times_constant(net, net.input(net.noise({7, 300})), 300, 70));
    }
    const std::string kernels = check_products(net, {pose, true});
    CHECK(has(kernels, "gemm"));
    CHECK(has(kernels, "gemv"));
  }
}

TEST_CASE("matmul: rebinding every size, down to nothing") {
  for (const Pose pose : main_poses()) {
    Net net;
    net.output(net.add(
        "Gemm", {net.input("a", {"m", "k"}), net.input("b", {"k", "n"}), net.input("c", {"n"})}));
    Trial trial{.pose = pose, .runs = {}};
    const auto add_run = [&](int64_t m, int64_t k, int64_t n) {
      trial.runs.push_back(
          {{"a", net.noise({m, k})}, {"b", net.noise({k, n})}, {"c", net.noise({n})}});
    };
    add_run(19, 9, 35);
    for (int64_t n = 1; n <= 34; n += is_simulated() ? 11 : 1) add_run(1 + n % 19, 1 + n % 9, n);
    add_run(5, 0, 9);
    add_run(0, 3, 9);
    add_run(5, 3, 0);
    check_products(net, trial);
  }
}

TEST_CASE("matmul: transposed, pitched and broadcast operands") {
  for (const Pose pose : main_poses()) {
    Net net;
    for (const Ints& left : {Ints{0, 1}, {1, 0}}) {
      for (const Ints& right : {Ints{0, 1}, {1, 0}}) {
        const Slot y =
            net.add("MatMul", {laid_out(net, {18, 6}, left, 1), laid_out(net, {6, 21}, right, 3)});
        net.output(net.add("Concat", {y, net.input(net.noise({18, 2}))}, {{"axis", 1}}));
      }
    }
    net.output(net.add("MatMul", {net.input(net.noise({1, 70})), laid_out(net, {70, 9}, {1, 0})}));
    const std::pair<Shape, Shape> shapes[] = {
        {{2, 3, 5, 3}, {2, 3, 3, 9}}, {{2, 3, 5, 3}, {3, 9}},    {{5, 3}, {2, 3, 3, 9}},
        {{2, 1, 5, 3}, {1, 3, 3, 9}}, {{2, 3, 1, 3}, {3, 3, 9}}, {{2, 3, 5, 3}, {3}}};
    for (const auto& [left, right] : shapes) {
      net.output(net.add("MatMul", {net.input(net.noise(left)), net.input(net.noise(right))}));
    }
    net.output(net.add("MatMul",
                       {net.input(net.noise({2, 3, 5, 4})), net.constant(net.noise({3, 4, 35}))}));
    check_products(net, {pose});
  }
}

TEST_CASE("matmul: every epilogue, which NaN and infinity pass through") {
  for (const Pose pose : main_poses()) {
    Net net;
    Tensor data = net.noise({7, 8});
    data.as_mutable<float>()[9] = NAN;
    data.as_mutable<float>()[50] = INFINITY;
    for (const Epilogue epilogue : epilogues) {
      const Slot sums = times_constant(net, net.input(data), 8, 19);
      net.output(add_epilogue(net, sums, epilogue, {7, 19}, {0, 1}));
    }
    CHECK(!has(check_products(net, {pose}), "map"));
  }
}

TEST_CASE("matmul: a row's bits do not depend on the batch that it is rebound to") {
  for (const Pose pose : main_poses()) {
    Net net;
    // Thirds, so that the order of a sum shows.
    net.output(
        net.add("MatMul", {net.input("x", {"n", 72}), net.constant(net.noise({72, 10}, 1.f / 3))}));
    Worker worker = net.worker({.backend = Backend::opencl}, context_as(pose));
    const Tensor rows = net.noise({13, 72}, 1.f / 3);
    const InputRange range[] = {{"x", rows.shape()}};
    unwrap(worker.prepare(range));
    const Tensor all = run(worker, {{"x", rows}})[0];
    for (const size_t row : {0, 7, 12}) {
      unwrap(worker.set_input("x", {&rows.as<float>()[row * 72], {1, 72}}));
      CHECK(difference(run(worker)[0], {&all.as<float>()[row * 10], {1, 10}}) == "");
    }
  }
}

TEST_CASE("matmul: integers wrap, and float64 keeps its bits") {
  const auto check = [](DataType type, const std::vector<double>& values) {
    Net net;
    net.output(net.add("MatMul", {net.input(tensor(type, {2, 1, 3}, values)),
                                  net.constant(tensor(type, {3, 2}, values))}));
    CHECK(has(check_on_opencl(net, {}), "plain matmul"));
  };
  check(DataType::int32, {2000000000, -7, 3, 65537, -1999999999, 11});
  if (opencl_context().opencl_device()->float64) {
    check(DataType::float64, {1 + 0x1p-40, 0, 0, 1, 2, -3});
  }
}

}  // namespace hunch::test
