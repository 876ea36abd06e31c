// Layers that sum a great many equal terms, where a running sum drifts.
#include <doctest/doctest.h>

#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

Tensor all_of(const Shape& shape, double value) {
  return floats(shape, std::vector<double>(static_cast<size_t>(shape.count()), value));
}

}  // namespace

TEST_CASE("the mean of a flat image after a convolution is its value") {
  const LayerCall image =
      layer("Conv", {all_of({1, 1, 360, 640}, 0.7), fixed(all_of({2, 1, 1, 1}, 1))});
  const Tensor mean = all_of({1, 2, 1, 1}, 0.7);
  layer("GlobalAveragePool", {image}).gives(mean);
  layer("AveragePool", {image}, {{"kernel_shape", Ints{360, 640}}}).gives(mean);
}

TEST_CASE("a long row is normalised by its true mean and deviation") {
  constexpr int64_t length = 400'000;
  const Operand one = fixed(all_of({1}, 1));
  const Operand zero = fixed(all_of({1}, 0));
  layer("InstanceNormalization", {all_of({1, 1, length}, 0.7), one, zero})
      .gives(all_of({1, 1, length}, 0), 1e-4);
  layer("RMSNormalization", {all_of({1, length}, 0.7), one}, {{"epsilon", 0.f}})
      .gives(all_of({1, length}, 1));
}

TEST_CASE("a softmax over a long row has its true sum") {
  constexpr int64_t length = 1'000'000;
  Tensor x = all_of({length}, -0.25);
  x.as_mutable<float>()[0] = 0;
  const double total = std::log(1 + (length - 1) * std::exp(-0.25));
  layer("Gather", {layer("LogSoftmax", {x}), list({0})}).gives(floats({1}, {-total}), 1e-6);
}

TEST_CASE("a long CumSum does not drift") {
  constexpr int64_t length = 200'000;
  const LayerCall sums = layer("CumSum", {all_of({length}, 0.7), fixed(longs({}, {0}))});
  layer("Gather", {sums, list({999, length - 1})}).gives(floats({2}, {700, 0.7 * length}));
}

}  // namespace hunch::test
