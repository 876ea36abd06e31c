#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

LayerCall turned(const Operand& x, const Ints& order) {
  return layer("Transpose", {x}, {{"perm", order}});
}

TEST_CASE("Map reads contiguous, repeated and strided runs, and their tails") {
  for (const int64_t length : {1, 3, 8, 21}) {
    check_kernels("map", layer("Sub", {noise({2, length}), noise({2, 1})}));
    check_kernels("map", layer("Sub", {noise({3, length}), turned(noise({length, 3}), {1, 0})}));
  }
  check_kernels("map", layer("Sub", {noise({2, 3, 4, 5}), noise({3, 1, 5})}));
  check_kernels("map", layer("Sub", {noise({2, 3, 2, 3, 2, 3}), noise({3, 1, 3, 1, 3})}));
  check_rebinding("map", layer("Sub", {dynamic("a", {"n", "m"}), dynamic("b", {"m"})}),
                  {{"n", {3, 1, 0, 2}}, {"m", {19, 8, 5, 0}}});
}

TEST_CASE("Map takes constants of every kind, and stores 16-bit floats") {
  const auto as = [](const Operand& x, DataType type) {
    return layer("Cast", {x}, {{"to", static_cast<int64_t>(type)}});
  };
  const LayerCall whole =
      layer("Add", {whole_numbers({19}, -9, 9), fixed(longs({}, {-(int64_t{1} << 33)}))});
  const LayerCall wide =
      layer("Mul", {as(whole, DataType::float64), fixed(tensor(DataType::float64, {}, {1e-9}))});
  const LayerCall halves =
      as(whole_numbers({19}, -3000, 3000, DataType::float16), DataType::float32);
  const LayerCall sum =
      layer("Add", {as(wide, DataType::float32), layer("Div", {halves, fixed(floats({}, {3}))})});
  check_kernels("map", as(sum, DataType::bfloat16), 0);
}

TEST_CASE("a multiplication and an addition round separately") {
  const Tensor near_one = floats({2}, {1 + 0x1p-12, 1 + 0x1p-13});
  check_kernels("map", layer("Add", {layer("Mul", {near_one, near_one}), fixed(floats({}, {-1}))}),
                0);
}

TEST_CASE("copies, and transposes through local memory") {
  check_kernels("copy", turned(noise({2, 3, 5}), {2, 0, 1}));
  check_kernels("copy", layer("Expand", {noise({17, 1}), list({17, 18})}));
  check_kernels("copy",
                layer("Slice", {noise({20}), list({-1}), list({-21}), list({0}), list({-1})}));
  check_kernels("transpose", turned(noise({17, 2, 35}), {2, 1, 0}));
  check_rebinding("transpose", turned(dynamic("x", {"n", "m"}), {1, 0}),
                  {{"n", {33, 2, 0}}, {"m", {16, 7, 3}}});
}

TEST_CASE("iota follows a size") {
  const LayerCall size = layer("Size", {dynamic("x", {"n"})});
  check_rebinding("iota", layer("Range", {fixed(longs({}, {0})), size, fixed(longs({}, {1}))}),
                  {{"n", {140, 3, 0}}});
}

TEST_CASE("random numbers are the CPU's") {
  check_kernels("random", layer("RandomUniformLike", {noise({3, 50})}), 0);
  check_kernels("random", layer("RandomNormalLike", {noise({3, 50})}));
}

}  // namespace
}  // namespace hunch::test
