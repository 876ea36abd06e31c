#include <doctest/doctest.h>

#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

using enum DataType;

TEST_CASE("arithmetic broadcasts") {
  const Tensor column = floats({2, 1}, {6, -3});
  const Tensor row = floats({2}, {2, 4});
  layer("Add", {column, row}).gives(floats({2, 2}, {8, 10, -1, 1}));
  layer("Sub", {column, row}).gives(floats({2, 2}, {4, 2, -5, -7}));
  layer("Mul", {column, row}).gives(floats({2, 2}, {12, 24, -6, -12}));
  layer("Div", {column, row}).gives(floats({2, 2}, {3, 1.5, -1.5, -0.75}));
  layer("Max", {column, row, floats({}, {3})}).gives(floats({2, 2}, {6, 6, 3, 4}));
  layer("Min", {column, row}).gives(floats({2, 2}, {2, 4, -3, -3}));
  layer("Sum", {row}).gives(row);
  layer("Mean", {column, row}).gives(floats({2, 2}, {4, 5, -0.5, 0.5}));
  layer("Add", {ramp({2}), ramp({3})}).fails_with("[3]");
  layer("Add", {ramp({2}), ramp({2}, int64)}).fails_with("int64");
  layer("Add", {bools({}, {1}), bools({}, {1})}).fails_with("numeric type, but is bool");
  layer("Sqrt", {ramp({2}, int32)}).fails_with("floating-point type, but is int32");
}

TEST_CASE("integer arithmetic is exact and defined") {
  const int64_t big = (int64_t{1} << 53) + 1;
  layer("Add", {longs({}, {big}), longs({}, {2})}).gives(longs({}, {big + 2}));
  layer("Div", {longs({3}, {-7, 7, 1}), longs({3}, {2, 2, 0})}).gives(longs({3}, {-3, 3, 0}));
  layer("Mod", {longs({2}, {-7, 7}), longs({2}, {3, -3})}).gives(longs({2}, {2, -2}));
  layer("Mod", {longs({2}, {-7, 7}), longs({2}, {3, -3})}, {{"fmod", 1}})
      .gives(longs({2}, {-1, 1}));
  layer("Mul", {tensor(uint8, {}, {200}), tensor(uint8, {}, {2})}).gives(tensor(uint8, {}, {144}));
}

TEST_CASE("functions of one number") {
  const std::pair<const char*, double> at_half[] = {
      {"Abs", 0.5},        {"Acos", 1.0471976},  {"Asin", 0.5235988}, {"Asinh", 0.4812118},
      {"Atan", 0.4636476}, {"Atanh", 0.5493061}, {"Ceil", 1},         {"Cos", 0.8775826},
      {"Cosh", 1.127626},  {"Erf", 0.5204999},   {"Exp", 1.6487213},  {"Floor", 0},
      {"Log", -0.6931472}, {"Neg", -0.5},        {"Reciprocal", 2},   {"Round", 0},
      {"Sign", 1},         {"Sin", 0.4794255},   {"Sinh", 0.5210953}, {"Sqrt", 0.7071068},
      {"Tan", 0.5463025}};
  for (const auto& [type, value] : at_half)
    layer(type, {floats({}, {0.5})}).gives(floats({}, {value}));
  layer("Acosh", {floats({}, {2})}).gives(floats({}, {1.3169579}));
}

TEST_CASE("Pow agrees for constant and variable exponents") {
  const Tensor x = floats({2}, {4, 0.25});
  for (const double power : {1.0, 2.0, 3.0, 0.5, -0.5, -1.0, 1.5}) {
    const Tensor expected = floats({1, 2}, {std::pow(4, power), std::pow(0.25, power)});
    layer("Pow", {x, floats({1, 1}, {power})}).gives(expected);
    layer("Pow", {x, fixed(floats({1, 1}, {power}))}).gives(expected);
  }
  layer("Pow", {floats({}, {-2}), longs({}, {5})}).gives(floats({}, {-32}));
  layer("Pow", {longs({}, {9}), floats({}, {0.5})}).gives(longs({}, {3}));
  layer("Pow", {longs({}, {3}), tensor(uint8, {}, {39})}).gives(longs({}, {4052555153018976267}));
}

TEST_CASE("Clip") {
  const Tensor x = floats({4}, {-2, 0.5, 3, NAN});
  layer("Clip", {x, fixed(floats({}, {0})), fixed(floats({}, {1}))})
      .gives(floats({4}, {0, 0.5, 1, NAN}));
  layer("Clip", {x, {}, floats({}, {1})}).gives(floats({4}, {-2, 0.5, 1, NAN}));
  layer("Clip", {x, floats({}, {2}), floats({}, {1})}).gives(floats({4}, {1, 1, 1, NAN}));
  layer("Clip", {x}).gives(x);
  layer("Clip", {x, ramp({4})}).fails_with("min should have one element");
}

TEST_CASE("comparisons and logic") {
  const Tensor x = floats({4}, {1, 2, 3, NAN});
  const Tensor two = floats({}, {2});
  layer("Equal", {x, two}).gives(bools({4}, {0, 1, 0, 0}));
  layer("Less", {x, two}).gives(bools({4}, {1, 0, 0, 0}));
  layer("LessOrEqual", {x, two}).gives(bools({4}, {1, 1, 0, 0}));
  layer("Greater", {x, two}).gives(bools({4}, {0, 0, 1, 0}));
  layer("GreaterOrEqual", {x, two}).gives(bools({4}, {0, 1, 1, 0}));
  const Tensor a = bools({4}, {0, 0, 1, 1});
  const Tensor b = bools({4}, {0, 1, 0, 1});
  layer("And", {a, b}).gives(bools({4}, {0, 0, 0, 1}));
  layer("Or", {a, b}).gives(bools({4}, {0, 1, 1, 1}));
  layer("Xor", {a, b}).gives(bools({4}, {0, 1, 1, 0}));
  layer("Not", {a}).gives(bools({4}, {1, 1, 0, 0}));
  layer("Where", {b, two, x}).gives(floats({4}, {1, 2, 3, 2}));
  layer("Where", {x, x, x}).fails_with("condition should be bool");

  const Tensor odd = floats({4}, {-INFINITY, 0, INFINITY, NAN});
  layer("IsNaN", {odd}).gives(bools({4}, {0, 0, 0, 1}));
  for (const int negative : {0, 1}) {
    for (const int positive : {0, 1}) {
      layer("IsInf", {odd}, {{"detect_negative", negative}, {"detect_positive", positive}})
          .gives(bools({4}, {1.0 * negative, 0, 1.0 * positive, 0}));
    }
  }
}

TEST_CASE("bit operations") {
  const auto byte = [](double value) { return tensor(uint8, {}, {value}); };
  layer("BitwiseAnd", {byte(12), byte(10)}).gives(byte(8));
  layer("BitwiseOr", {byte(12), byte(10)}).gives(byte(14));
  layer("BitwiseXor", {byte(12), byte(10)}).gives(byte(6));
  layer("BitwiseNot", {byte(12)}).gives(byte(243));
  layer("BitShift", {byte(129), byte(1)}, {{"direction", "LEFT"}}).gives(byte(2));
  layer("BitShift", {byte(129), byte(200)}, {{"direction", "RIGHT"}}).gives(byte(0));
  layer("BitShift", {byte(1), byte(1)}, {{"direction", "UP"}}).fails_with("LEFT, RIGHT");
}

TEST_CASE("casts") {
  const auto to = [](DataType type) { return Attribute{"to", static_cast<int64_t>(type)}; };
  const Tensor x = floats({3}, {-1.7, 0, 2049});
  layer("Cast", {x}, {to(int32)}).gives(tensor(int32, {3}, {-1, 0, 2049}));
  layer("Cast", {x}, {to(boolean)}).gives(bools({3}, {1, 0, 1}));
  layer("CastLike", {layer("Cast", {x}, {to(float16)}), x})
      .gives(floats({3}, {-1.7001953125, 0, 2048}), 0);
  layer("Cast", {x}, {{"to", 8}}).fails_with("element type 8");
  layer("BitCast", {floats({}, {1})}, {to(int32)}).gives(tensor(int32, {}, {0x3f800000}));
  layer("BitCast", {tensor(float16, {}, {1})}, {to(uint16)}).gives(tensor(uint16, {}, {0x3c00}));
  layer("BitCast", {tensor(uint8, {2}, {0, 7})}, {to(boolean)}).gives(bools({2}, {0, 1}));
  layer("BitCast", {x}, {to(int64)}).fails_with("another size");
}

TEST_CASE("activations") {
  const auto check = [](const char* type, double at_minus_one, double at_two,
                        std::vector<Attribute> attributes = {}) {
    layer(type, {floats({2}, {-1, 2})}, std::move(attributes))
        .gives(floats({2}, {at_minus_one, at_two}));
  };
  check("Celu", -0.7869387, 2, {{"alpha", 2.0f}});
  check("Elu", -1.2642411, 2, {{"alpha", 2.0f}});
  check("Gelu", -0.1586553, 1.9544997);
  check("Gelu", -0.158808, 1.9545977, {{"approximate", "tanh"}});
  check("HardSigmoid", 0.3, 0.9);
  check("HardSwish", -1.0 / 3, 5.0 / 3);
  check("LeakyRelu", -0.01, 2);
  check("Mish", -0.3034015, 1.943959);
  check("Relu", 0, 2);
  check("Selu", -1.1113307, 2.101402);
  check("Shrink", 0, 1.5, {{"bias", 0.5f}, {"lambd", 1.0f}});
  check("Sigmoid", 0.2689414, 0.8807971);
  check("Softplus", 0.3132617, 2.126928);
  check("Softsign", -0.5, 2.0 / 3);
  check("Swish", -0.1192029, 1.9640276, {{"alpha", 2.0f}});
  check("Tanh", -0.7615942, 0.9640276);
  check("ThresholdedRelu", 0, 2);
  layer("PRelu", {floats({2, 2}, {-1, -2, 3, -4}), floats({2}, {0.5, 2})})
      .gives(floats({2, 2}, {-0.5, -4, 3, -8}));
  layer("PRelu", {ramp({2}), ramp({3, 2})}).fails_with("[3, 2]");
  layer("Celu", {ramp({2})}, {{"alpha", 0.0f}}).fails_with("alpha should not be zero");
}

TEST_CASE("activations stay finite far from zero") {
  const Tensor x = floats({2}, {-1000, 1000});
  for (const char* type : {"Gelu", "HardSwish", "Mish", "Softplus", "Swish"}) {
    layer(type, {x}).gives(floats({2}, {0, 1000}));
  }
  layer("Gelu", {x}, {{"approximate", "tanh"}}).gives(floats({2}, {0, 1000}));
  layer("Elu", {x}).gives(floats({2}, {-1, 1000}));
}

TEST_CASE("Dropout passes its input on, and refuses to train") {
  const Tensor x = ramp({2});
  const Tensor yes = bools({}, {1});
  layer("Dropout", {x, floats({}, {0.9})}, {}, 2).gives({x, bools({2}, {1, 1})});
  layer("Dropout", {x, floats({}, {0}), yes}).gives(x);
  layer("Dropout", {x, {}, yes}).fails_with("training mode");
}

TEST_CASE("elementwise layers rebind") {
  const std::vector<Sizes> sizes = {{"n", {9, 4, 1, 0, 2}}, {"t", {7, 1, 3, 2, 0}}};
  const Operand x = dynamic("x", {"n", "t", 3});
  layer("Add", {x, dynamic("y", {"t", 1})}).rebinds(sizes);
  layer("Gelu", {x}).rebinds(sizes);
  layer("PRelu", {x, fixed(ramp({3}))}).rebinds(sizes);
  layer("Pow", {x, fixed(floats({1}, {2}))}).rebinds(sizes);
  layer("Where", {dynamic("c", {"n", 1, 1}, boolean), x, ramp({3})}).rebinds(sizes);
}

}  // namespace
}  // namespace hunch::test
