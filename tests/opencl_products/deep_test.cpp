// A running float32 sum of a million equal terms drifts by a percent.
#include <algorithm>

#include "base/failure.h"
#include "devices.h"

namespace hunch::test {
namespace {

Tensor all_equal(const Shape& shape, float value) {
  Tensor tensor = unwrap(Tensor::zeros(DataType::float32, shape));
  std::ranges::fill(tensor.as_mutable<float>(), value);
  return tensor;
}

TEST_CASE("very deep products do not drift") {
  const int64_t depth = is_simulated() ? 4200 : 1 << 19;
  Net net;
  const auto product = [&](const char* type, const Shape& data, const Shape& weights,
                           const std::vector<Attribute>& attributes = {}) {
    net.output(net.add(
        type, {net.input(all_equal(data, 0.7f)), net.constant(all_equal(weights, 1))}, attributes));
  };
  product("MatMul", {is_simulated() ? 1 : 9, depth}, {depth, 5});
  product("Conv", {1, 2, 2, depth / 2}, {2, 1, 2, depth / 2}, {{"group", 2}});
  product("Conv", {1, 1, 2, 2, depth / 4}, {1, 1, 2, 2, depth / 4});
  for (const Pose pose : variant_poses()) {
    check_products(net, {.pose = pose, .every_variant = !is_simulated(), .tolerance = {1e-4}});
  }
}

}  // namespace
}  // namespace hunch::test
