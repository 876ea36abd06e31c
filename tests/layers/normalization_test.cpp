#include <doctest/doctest.h>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

Operand pair(double first, double second) { return fixed(floats({2}, {first, second})); }

TEST_CASE("normalising by channel") {
  const Tensor x = floats({1, 2, 2}, {1, 3, 10, 30});
  const Attribute exact{"epsilon", 0.0f};
  layer("ScaleBias", {x, pair(2, 3), pair(0, 1)}).gives(floats({1, 2, 2}, {2, 6, 31, 91}));
  const std::vector<Operand> batch = {x, pair(2, 3), pair(0, 1), pair(1, 10), pair(4, 100)};
  layer("BatchNormalization", batch, {exact}).gives(floats({1, 2, 2}, {0, 2, 1, 7}));
  const Tensor own = floats({1, 2, 2}, {-2, 2, -2, 4});
  layer("BatchNormalization", batch, {exact, {"training_mode", 1}, {"momentum", 0.5f}}, 3)
      .gives({own, floats({2}, {1.5, 15}), floats({2}, {2.5, 100})});
  layer("InstanceNormalization", {x, pair(2, 3), pair(0, 1)}, {exact}).gives(own);
  layer("GroupNormalization", {floats({1, 2, 1}, {1, 5}), pair(2, 3), pair(0, 1)},
        {exact, {"num_groups", 1}})
      .gives(floats({1, 2, 1}, {-2, 4}));
  layer("LRN", {floats({1, 2, 1}, {1, 2})}, {{"size", 2}, {"alpha", 2.0f}, {"beta", 1.0f}})
      .gives(floats({1, 2, 1}, {1.0 / 6, 0.4}));
  layer("ScaleBias", {x, ramp({3}), pair(0, 1)}).fails_with("scale should have shape [2]");
  layer("GroupNormalization", {x, pair(2, 3), pair(0, 1)}, {{"num_groups", 3}})
      .fails_with("num_groups");
  layer("GroupNormalization", {dynamic("x", {"n", 2, "w"}), pair(2, 3), pair(0, 1)},
        {{"num_groups", 1}})
      .rebinds({{"n", {3, 1, 2}}, {"w", {7, 2, 1}}}, 1e-4);
}

TEST_CASE("normalising along axes") {
  const Tensor x = floats({1, 2}, {1, 7});
  const Attribute exact{"epsilon", 0.0f};
  layer("LayerNormalization", {x, pair(2, 3), pair(0, 1)}, {exact}, 3)
      .gives({floats({1, 2}, {-2, 4}), floats({1, 1}, {4}), floats({1, 1}, {1.0 / 3})});
  layer("RMSNormalization", {x, pair(5, 10)}, {exact}).gives(floats({1, 2}, {1, 14}));
  layer("LpNormalization", {floats({2, 2}, {3, -4, 0, 0})})
      .gives(floats({2, 2}, {0.6, -0.8, 0, 0}));
  layer("MeanVarianceNormalization", {x}, {{"axes", Ints{1}}}).gives(floats({1, 2}, {-1, 1}));
  layer("LpNormalization", {x}, {{"p", 3}}).fails_with("1 or 2");
  layer("LayerNormalization", {x, pair(2, 3)}, {{"axis", 2}}).fails_with("axis 2 is out of range");
  layer("LayerNormalization", {dynamic("x", {"n", 2}), pair(2, 3)})
      .rebinds({{"n", {5, 1, 0}}}, 1e-4);
}

}  // namespace
}  // namespace hunch::test
