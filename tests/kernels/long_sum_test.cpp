// Sums of many equal terms, where a running sum drifts, on each vector target.
#include <cmath>

#include "compare.h"

namespace hunch::test {
namespace {

constexpr Tolerance long_sum_tolerance = {5e-6, 0};
constexpr Tolerance deep_product_tolerance = {2e-5, 0};

Tensor flat(const Shape& shape, double value) {
  return floats(shape, std::vector<double>(static_cast<size_t>(shape.count()), value));
}

}  // namespace

TEST_CASE("long sums: reductions along rows, across columns and over many short rows") {
  for (const Ints& axes : {Ints{0, 1, 2}, Ints{0, 1}, Ints{0, 2}}) {
    for (const int64_t channels : {3, 67}) {
      Net net;
      const Slot x = net.slice(net.input(flat({150'000 / channels, 3, channels}, 0.7)), 1, 0, 2);
      net.output(net.add("ReduceMean", {x, net.list(axes)}));
      compare(net, {"reduce", long_sum_tolerance});
    }
  }
}

TEST_CASE("long sums: an infinity stays one") {
  Net net;
  Tensor x = flat({2, 20'000}, 1);
  x.as_mutable<float>()[3] = INFINITY;
  net.output(net.add("ReduceSum", {net.input(x), net.list({1})}));
  net.output(net.add("ReduceSum", {net.input(*x.reshaped({20'000, 2})), net.list({0})}));
  compare(net, {"reduce"});
}

TEST_CASE("long sums: windows as large as the image") {
  for (const int64_t channels : {3, 17}) {
    const Window window = {{70, 90}, {0, 0, 0, 0}};
    Net net;
    const Slot x = net.transpose(net.input(flat({1, 70, 99, channels}, 0.7)), {0, 3, 1, 2});
    output_image(net, net.add("AveragePool", {x}, window.attributes()));
    output_image(net, net.add("Conv", {x, net.constant(flat({channels, 1, 70, 90}, 0.3))},
                              window.attributes({{"group", channels}})));
    compare(net, {channels == 3 ? "planar pool" : "pool", long_sum_tolerance});
  }
}

TEST_CASE("long sums: a run can pause inside the sum for a single result") {
  Net product;
  product.output(product.add("MatMul", {product.input(flat({1, 1'000'000}, 0.5)),
                                        product.input(flat({1'000'000, 1}, 2))}));
  CHECK(compare(product, {"gemv", deep_product_tolerance}) > 3);

  for (const char* type : {"AveragePool", "MaxPool"}) {
    Net net;
    net.output(net.add(type, {net.input(net.noise({1, 1, 1000, 1001}))},
                       {{"kernel_shape", Ints{1000, 1000}}, {"strides", Ints{1000, 1000}}}));
    CHECK(compare(net, {"reduce", {1e-6}}) > 3);
  }
}

TEST_CASE("long sums: a large window over many channels") {
  const Window window = {{31, 31}, {15, 15, 15, 15}};
  Net net;
  const Slot x = net.transpose(net.input(net.noise({1, 5, 6, 203})), {0, 3, 1, 2});
  const Slot bias = net.constant(net.noise({203}));
  const Slot y = net.add("Conv", {x, net.constant(net.noise({203, 1, 31, 31})), bias},
                         window.attributes({{"group", 203}}));
  output_image(net, net.add("Relu", {net.add("Add", {y, x})}));
  compare(net, {"depthwise"});
}

TEST_CASE("long sums: deep products of every kind") {
  constexpr int64_t depth = 40'003;
  for (const auto& [rows, columns] : {std::pair(1, 1), {5, 3}, {1, 16}, {5, 7}}) {
    Net net;
    const Slot x = net.input(flat({rows, depth}, 0.7));
    const Tensor weights = flat({depth, columns}, 0.3);
    const Tensor halves = tensor(DataType::float16, weights.shape(), numbers(weights));
    net.output(net.add("MatMul", {x, net.constant(weights)}));
    net.output(net.add("MatMul", {x, net.input(weights)}));
    net.output(net.add("MatMul", {x, net.add("CastLike", {net.constant(halves), x})}));
    compare(net, {rows == 1 ? "gemv" : "gemm", deep_product_tolerance});
  }
  for (const int64_t outputs : {1, 5}) {
    Net net;
    const Slot x = net.input(flat({1, 4, 100, 101}, 0.7));
    output_image(net, net.add("Conv", {x, net.constant(flat({outputs, 4, 100, 100}, 0.3))}));
    compare(net, {"conv", deep_product_tolerance});
  }
}

TEST_CASE("long sums: every term of a deep product counts once, before every epilogue") {
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    const auto [rows, columns] = (turn++ % 3 == 0) ? std::pair(1, 141)
                                 : turn % 3 == 0   ? std::pair(53, 5)
                                                   : std::pair(3, 37);
    Net net;
    const Slot x = net.input(net.noise({rows, 4099}));
    const Tensor weights = net.noise({4099, columns});
    const Tensor halves = tensor(DataType::float16, weights.shape(), numbers(weights));
    for (const Slot w : {net.constant(weights), net.add("CastLike", {net.constant(halves), x})}) {
      net.output(add_epilogue(net, net.add("MatMul", {x, w}), epilogue, {rows, columns}, {0, 1}));
    }
    compare(net, {rows == 1 ? "gemv" : "gemm"});
  }
  for (const Conv& conv : {Conv{170, 19, 1, {{5, 5}}}, Conv{700, 2, 1, {{5, 5}}}}) {
    Net net;
    output_image(net, conv.add(net, laid_out(net, {1, conv.inputs, 4, 6}, channels_last)));
    compare(net, {"conv"});
  }
  Net net;
  net.output(
      net.add("MatMul", {net.input(net.noise({9, 17'001})), net.constant(net.noise({17'001, 2}))}));
  compare(net, {"gemm"});
}

}  // namespace hunch::test
