#include <doctest/doctest.h>

#include "kernels_of.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

TEST_CASE("MatMul and Gemm") {
  const Tensor a = floats({2, 2}, {1, 2, 3, 4});
  const Tensor v = floats({2}, {1, 10});
  layer("MatMul", {a, fixed(a)}).gives(floats({2, 2}, {7, 10, 15, 22}));
  layer("MatMul", {a, v}).gives(floats({2}, {21, 43}));
  layer("MatMul", {v, a}).gives(floats({2}, {31, 42}));
  layer("MatMul", {v, v}).gives(floats({}, {101}));
  layer("MatMul", {floats({}, {1}), v}).fails_with("rank 1 or more");
  layer("Gemm", {a, fixed(a), fixed(v)}, {{"transB", 1}, {"alpha", 2.0f}})
      .gives(floats({2, 2}, {11, 32, 23, 60}));
  layer("Gemm", {a, a, floats({2, 1}, {1, 2})}, {{"transA", 1}, {"beta", 10.0f}})
      .gives(floats({2, 2}, {20, 24, 34, 40}));
  layer("Gemm", {v, a}).fails_with("A should have rank 2");
  layer("Gemm", {dynamic("a", {"n", 2}), fixed(a), fixed(v)}).rebinds({{"n", {9, 2, 1, 0}}});
}

TEST_CASE("Det") {
  layer("Det", {floats({3, 2, 2}, {1, 2, 3, 4, 0, 1, 1, 0, 0, 1, 0, 2})})
      .gives(floats({3}, {-2, -1, 0}));
  layer("Det", {ramp({2, 3})}).fails_with("square");
}

LayerCall einsum(const char* equation, std::vector<Operand> operands) {
  return layer("Einsum", std::move(operands), {{"equation", equation}});
}

TEST_CASE("Einsum") {
  const Tensor a = floats({2, 2}, {1, 2, 3, 4});
  const Tensor v = floats({2}, {1, 10});
  einsum("ii", {a}).gives(floats({}, {5}));
  einsum("ji", {a}).gives(floats({2, 2}, {1, 3, 2, 4}));
  einsum("...i, i -> ...", {a, v}).gives(floats({2}, {21, 43}));
  einsum("i,j", {v, v}).gives(floats({2, 2}, {1, 10, 10, 100}));
  einsum("i,ij,j->", {v, a, v}).gives(floats({}, {451}));
  einsum("ijk", {a}).fails_with("does not fit");
  einsum("ij->k", {a}).fails_with("label 'k'");
  einsum("i,j", {v}).fails_with("a term for each");
  einsum("i.", {a}).fails_with("only letters");
  const Operand x = dynamic("x", {"n", "t", 3});
  einsum("bik,bjk->bij", {x, x}).rebinds({{"n", {3, 1, 2}}, {"t", {5, 4, 1}}});
}

Tensor bytes(const Shape& shape, const std::vector<double>& values) {
  return tensor(DataType::uint8, shape, values);
}

TEST_CASE("quantising") {
  const Tensor two = floats({}, {2});
  layer("QuantizeLinear", {floats({4}, {1, 3, -99, 999}), two, bytes({}, {10})})
      .gives(bytes({4}, {10, 12, 0, 255}));
  layer("QuantizeLinear", {floats({2, 1}, {8, 8}), floats({2}, {2, -4})},
        {{"axis", 0}, {"output_dtype", 3}})
      .gives(tensor(DataType::int8, {2, 1}, {4, -2}));
  layer("DequantizeLinear", {bytes({1, 3}, {1, 2, 3}), floats({1, 2}, {1, 10})},
        {{"block_size", 2}})
      .gives(floats({1, 3}, {1, 2, 30}));
  layer("DequantizeLinear", {bytes({2}, {0, 255}), two, bytes({}, {128})})
      .gives(floats({2}, {-256, 254}));
  layer("DequantizeLinear", {bytes({1, 3}, {1, 2, 3}), ramp({2})})
      .fails_with("x_scale should have shape [3]");
  layer("DynamicQuantizeLinear", {floats({3}, {-10, 0, 500})}, {}, 3)
      .gives({bytes({3}, {0, 5, 255}), two, bytes({}, {5})});
}

TEST_CASE("products of quantised tensors") {
  const Tensor one = floats({}, {1});
  const Tensor zero = bytes({}, {0});
  const Tensor a = bytes({2, 2}, {1, 2, 3, 4});
  layer("MatMulInteger", {a, a, bytes({2}, {1, 3}), bytes({2}, {0, 4})})
      .gives(tensor(DataType::int32, {2, 2}, {3, 0, 3, 0}));
  layer("QLinearMatMul",
        {a, one, zero, a, floats({2}, {1, 2}), zero, floats({}, {2}), bytes({}, {1})})
      .gives(bytes({2, 2}, {5, 11, 9, 23}));
  const Tensor x = bytes({1, 1, 2}, {11, 12});
  const Tensor w = bytes({1, 1, 2}, {1, 10});
  layer("ConvInteger", {x, w, bytes({}, {10})}, {{"pads", Ints{1, 0}}})
      .gives(tensor(DataType::int32, {1, 1, 2}, {10, 21}));
  layer("QLinearConv", {x, one, bytes({}, {10}), w, one, zero, floats({}, {4}), zero,
                        fixed(tensor(DataType::int32, {1}, {7}))})
      .gives(bytes({1, 1, 1}, {7}));
  layer("MatMulInteger", {ramp({2, 2}), a}).fails_with("int8 or uint8");
}

TEST_CASE("integer sums stay exact beyond the digits of float32") {
  for (const int64_t depth : {257, 258, 259, 1001}) {
    const Tensor full = bytes({depth}, std::vector<double>(static_cast<size_t>(depth), 255));
    layer("MatMulInteger", {full, fixed(full)})
        .gives(tensor(DataType::int32, {}, {65025.0 * static_cast<double>(depth)}), 0);
  }
}

TEST_CASE("long integer sums are exact in parts") {
  const auto filled = [](DataType type, const Shape& shape, double value) {
    return tensor(type, shape, std::vector<double>(static_cast<size_t>(shape.count()), value));
  };
  const auto sums = [](const Shape& shape, const std::vector<double>& values) {
    return tensor(DataType::int32, shape, values);
  };
  // The zero points decide how long a part may be.
  const Tensor a = filled(DataType::uint8, {1, 1001}, 255);
  const Tensor b = filled(DataType::int8, {1001, 2}, -128);
  layer("MatMulInteger", {a, fixed(b), {}, fixed(tensor(DataType::int8, {2}, {-1, 127}))})
      .gives(sums({1, 2}, {-255 * 127 * 1001, -255 * 255 * 1001}), 0);
  layer("MatMulInteger", {a, filled(DataType::int8, {1002, 2}, 1)}).fails_with("1001 rows");

  // Two groups, of 255s and of 3s.
  std::vector<double> pixels(size_t{2} * 201 * 4, 255);
  std::fill(pixels.begin() + std::ssize(pixels) / 2, pixels.end(), 3);
  const Tensor x = bytes({1, 402, 4}, pixels);
  const Operand w = fixed(filled(DataType::uint8, {2, 201, 3}, 255));
  constexpr double high = 255 * 255 * 603;
  constexpr double low = 3 * 255 * 603;
  layer("ConvInteger", {x, w}, {{"group", 2}}).gives(sums({1, 2, 2}, {high, high, low, low}), 0);
  const Tensor one = floats({}, {1});
  const Tensor zero = bytes({}, {0});
  layer("QLinearConv",
        {x, one, zero, w, one, zero, one, zero, fixed(sums({2}, {7 - high, 9 - low}))},
        {{"group", 2}})
      .gives(bytes({1, 2, 2}, {7, 7, 9, 9}), 0);
  // One channel alone is too long for float32.
  const Tensor wide = filled(DataType::uint8, {1, 1, 301}, 255);
  layer("ConvInteger", {wide, wide}).gives(sums({1, 1, 1}, {255 * 255 * 301}), 0);

  const Operand rows = dynamic("rows", {"n", "k"}, DataType::uint8);
  layer("MatMulInteger", {rows, layer("Transpose", {rows})})
      .rebinds({{"n", {3, 1, 2}}, {"k", {600, 259, 1}}}, 0);
}

TEST_CASE("long integer sums run on the vector kernels") {
  const Operand a = fixed(ramp({1, 600}, DataType::uint8));
  const LayerCall call = layer("MatMulInteger", {a, ramp({600, 2}, DataType::uint8)});
  for (const std::string& kernel : kernels_of(call)) {
    CHECK(kernel != "reference matmul");
    CHECK(kernel != "reference map");
  }
}

}  // namespace
}  // namespace hunch::test
