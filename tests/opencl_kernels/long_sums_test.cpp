// A running float32 sum of equal values drifts by a percent over a million of them.
#include <algorithm>

#include "base/failure.h"
#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

Tensor flat(const Shape& shape, float value) {
  Tensor tensor = unwrap(Tensor::zeros(DataType::float32, shape));
  std::ranges::fill(tensor.as_mutable<float>(), value);
  return tensor;
}

TEST_CASE("long sums do not drift") {
  const int64_t length = is_simulated() ? 64 : 1 << 19;
  Tensor alternating = flat({1, length, 16}, 0.7f);
  for (int64_t i = 0; i < alternating.count(); ++i) {
    if (i / 16 % 1024 < 512) alternating.as_mutable<float>()[static_cast<size_t>(i)] = -0.3f;
  }
  Net net;
  Slot x = net.transpose(net.input(alternating), {0, 2, 1});
  net.output(net.add("AveragePool", {x}, {{"kernel_shape", Ints{length - 1}}}));
  net.output(net.add("Mul", {net.add("Softmax", {x}), net.scalar(static_cast<double>(length))}));
  net.output(net.add("InstanceNormalization",
                     {x, net.constant(flat({16}, 1)), net.constant(flat({16}, 0))}));
  net.output(net.add("CumSum", {net.add("Abs", {x}), net.list({2})}));
  check_on_opencl(net, {2e-6});
}

TEST_CASE("a long sum that meets an infinity is infinite") {
  Tensor x = flat({1, 1, 40}, 1);
  x.as_mutable<float>()[3] = static_cast<float>(infinity);
  check_kernels("pool", layer("AveragePool", {x}, {{"kernel_shape", Ints{20}}}));
  check_kernels("scan", layer("CumSum", {x, fixed(longs({}, {2}))}));
}

}  // namespace
}  // namespace hunch::test
