// The listed values come from the equations of docs/operators.md, evaluated in float64 by NumPy.
#include <doctest/doctest.h>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

/// Uneven whole numbers from -20 to 20, times `unit`.
Tensor uneven(const Shape& shape, int seed, DataType type = DataType::float32,
              double unit = 1.0 / 16, int shift = 0) {
  std::vector<double> values;
  values.reserve(static_cast<size_t>(shape.count()));
  for (int i = 0; i < shape.count(); ++i)
    values.push_back(((i * 37 + seed * 11) % 41 - 20 + shift) * unit);
  return tensor(type, shape, values);
}

Operand learned(const Shape& shape, int seed) { return fixed(uneven(shape, seed)); }

/// 2 inputs and 3 cells, projected to 2, with every option.
LayerCall full_lstm() {
  return layer("ExtendedLSTM",
               {uneven({2, 2, 2}, 0), learned({12, 2}, 1), learned({12, 2}, 2), learned({12}, 3),
                uneven({2, 2}, 4), uneven({2, 3}, 5), learned({9}, 6), learned({12}, 7),
                learned({2, 3}, 8), learned({2}, 9)},
               {{"cell_clip", 0.75F}, {"projection_clip", 0.875F}}, 3);
}

/// The same with integers. For uint8, each stored number and zero point is 128 higher.
LayerCall quantized_lstm(DataType type) {
  const int shift = type == DataType::uint8 ? 128 : 0;
  const auto bytes = [&](const Shape& shape, int seed) {
    return uneven(shape, seed, type, 1, shift);
  };
  std::vector<double> row_scales(12);
  for (int row = 0; row < 12; ++row) row_scales[row] = (row + 1) / 128.0;
  return layer(
      "QuantizedLSTM",
      {bytes({3, 1, 2}, 0), fixed(bytes({12, 2}, 1)), fixed(bytes({12, 2}, 2)), learned({12}, 3),
       bytes({1, 2}, 4), uneven({1, 3}, 5, DataType::int16, 1), learned({9}, 6), learned({12}, 7),
       fixed(bytes({2, 3}, 8)), learned({2}, 9), fixed(floats({12}, row_scales)),
       fixed(floats({}, {1.0 / 16})), fixed(floats({1}, {1.0 / 8}))},
      {{"x_scale", 1.0F / 16},
       {"x_zero_point", 3 + shift},
       {"h_scale", 1.0F / 128},
       {"h_zero_point", shift - 60},
       {"c_scale", 1.0F / 256},
       {"hidden_scale", 1.0F / 64},
       {"hidden_zero_point", 5 + shift},
       {"weight_zero_point", shift}},
      3);
}

LayerCall with_operand(LayerCall call, size_t index, Operand operand) {
  call.operands[index] = std::move(operand);
  return call;
}

LayerCall with_attribute(LayerCall call, Attribute attribute) {
  call.attributes.push_back(std::move(attribute));
  return call;
}

TEST_CASE("ExtendedLSTM with peepholes, normalisation, clipping and a projection") {
  full_lstm().gives(
      {floats({2, 2, 2}, {-0.2167951, -0.8195752, -0.1890753, -0.6620211, 0.04272367, -0.875,
                          0.373137, -0.875}),
       floats({2, 2}, {0.04272367, -0.875, 0.373137, -0.875}),
       floats({2, 3}, {-0.5172063, -0.6473233, -0.2387007, -0.75, -0.2810283, 0.004002576})});
  with_operand(full_lstm(), 0, ramp({0, 2, 2}))
      .gives({ramp({0, 2, 2}), uneven({2, 2}, 4), uneven({2, 3}, 5)});
  LayerCall batched = with_operand(full_lstm(), 0, dynamic("x", {3, "n", 2}));
  batched.operands[4] = {};
  batched.operands[5] = dynamic("c", {"n", 3});
  batched.rebinds({{"n", {5, 1, 3}}});
}

TEST_CASE("ExtendedLSTM with coupled gates, batch first and backwards") {
  layer("ExtendedLSTM",
        {uneven({1, 3, 2}, 0),
         learned({6, 2}, 1),
         learned({6, 2}, 2),
         learned({6}, 3),
         {},
         {},
         learned({4}, 6)},
        {{"coupled_gates", 1}, {"layout", 1}, {"reverse", 1}, {"activation", "sigmoid"}})
      .gives(floats({1, 3, 2}, {0.2620384, 0.1948183, 0.2840243, 0.118178, 0.2450413, 0.1800094}));
}

TEST_CASE("ExtendedLSTM's linear activations") {
  // The three sigmoids are 1/2, so h is activation(activation(x) / 2) / 2.
  const auto step = [](const char* activation) {
    return layer(
        "ExtendedLSTM",
        {floats({1, 2, 1}, {16, -8}), fixed(floats({4, 1}, {0, 0, 1, 0})), learned({4, 1}, 0)},
        {{"activation", activation}});
  };
  step("none").gives(floats({1, 2, 1}, {4, -2}));
  step("relu").gives(floats({1, 2, 1}, {4, 0}));
  step("relu6").gives(floats({1, 2, 1}, {1.5, 0}));
}

TEST_CASE("QuantizedLSTM rounds its state at every step") {
  const Tensor c = tensor(DataType::int16, {1, 3}, {-124, -207, -7});
  std::vector<double> y = {-103, -128, -37, -128, 28, -128};
  for (const DataType type : {DataType::int8, DataType::uint8}) {
    quantized_lstm(type).gives({tensor(type, {3, 1, 2}, y), tensor(type, {1, 2}, {y[4], y[5]}), c});
    for (double& value : y) value += 128;
  }
}

TEST_CASE("the LSTM variants refuse what does not fit") {
  const LayerCall real = full_lstm();
  with_operand(real, 1, learned({10, 2}, 0))
      .fails_with("W should have rows for 4 gates, but has 10");
  with_operand(real, 2, learned({12, 3}, 0)).fails_with("R should have shape [12, 2]");
  with_operand(real, 5, uneven({2, 2}, 0)).fails_with("initial_c should have shape [2, 3]");
  with_operand(real, 8, {}).fails_with("has projection_bias, but no projection");
  with_operand(real, 0, ramp({4097, 2, 2})).fails_with("the limit is 4096");
  with_attribute(real, {"cell_clip", -1.0F}).fails_with("should not be negative");
  const LayerCall quantized = quantized_lstm(DataType::int8);
  with_operand(quantized, 0, ramp({3, 1, 2})).fails_with("X should be int8 or uint8");
  with_operand(quantized, 5, ramp({1, 3})).fails_with("initial_c should be int16");
  with_operand(quantized, 12, {}).fails_with("projection_scale should be float32");
  with_attribute(quantized, {"c_scale", 0.0F}).fails_with("'c_scale' should be positive");
  with_attribute(quantized, {"h_zero_point", 128}).fails_with("should fit int8");
}

}  // namespace
}  // namespace hunch::test
