#include <doctest/doctest.h>

#include <cmath>

#include "passes/optimizing.h"

namespace hunch::test {
namespace {

LayerCall conv(Operand x = noise({1, 2, 5, 5}), std::vector<Attribute> attributes = {}) {
  return layer("Conv", {std::move(x), weights({3, 2, 3, 3})}, std::move(attributes));
}

LayerCall batch_norm(const LayerCall& x, int64_t channels) {
  const Shape shape{channels};
  return layer("BatchNormalization",
               {x, weights(shape, 2), weights(shape), weights(shape, 1), weights(shape, 3)});
}

LayerCall pad(Operand x, const Integers& pads, double value = 0) {
  return layer("Pad", {std::move(x), list(pads), fixed(floats({}, {value}))});
}

LayerCall transpose(Operand x, const Integers& perm) {
  return layer("Transpose", {std::move(x)}, {{"perm", perm}});
}

TEST_CASE("constants fold, unless they would grow or the layer fails") {
  const LayerCall sum = layer("Add", {layer("Neg", {weights({2})}), weights({2}, 1)});
  becomes(layer("Mul", {noise({2}), sum}), {"Mul"});
  stays(layer("Expand", {weights({1}), list({200, 200})}));
  CHECK(types_of(optimized(layer("Add", {weights({2}), weights({3})}).model())) == Types{"Add"});
  const LayerCall dequantize =
      layer("DequantizeLinear", {fixed(tensor(DataType::int8, {2}, {1, 2})), weights({})});
  stays(dequantize);
}

TEST_CASE("dead and duplicate layers go, but not random or preserved ones") {
  Model model = layer("Relu", {noise({2})}).model();
  OutputSlot* x = &first_of(model, "Input").output();
  REQUIRE(model.add_layer("Neg", "", {&(*model.add_layer("Abs", "", {x}))->output()}));
  REQUIRE(model.add_output("twin", (*model.add_layer("Relu", "twin", {x}))->output()));
  becomes(model, {"Relu"});
  first_of(model, "Neg").set_flags(LayerFlags::preserve);
  becomes(model, {"Relu", "Abs", "Neg"});
  for (const float alpha : {0.1F, 0.2F}) {
    Layer& leaky = (*model.add_layer("LeakyRelu", "", {x}))->set_attribute("alpha", alpha);
    REQUIRE(model.add_output("leaky" + std::to_string(alpha), leaky.output()));
    Layer& random = **model.add_layer("RandomUniformLike", "", {x});
    REQUIRE(model.add_output("random" + std::to_string(alpha), random.output()));
  }
  becomes(model, {"Relu", "Abs", "Neg", "LeakyRelu", "RandomUniformLike", "LeakyRelu",
                  "RandomUniformLike"});
}

TEST_CASE("identities go") {
  becomes(layer("Identity", {layer("Dropout", {transpose(noise({2, 3}), {0, 1})})}), {});
  becomes(layer("Sum", {pad(noise({2}), {0, 0})}), {});
  stays(layer("Dropout", {noise({2})}, {}, 2));
  layer("Dropout", {noise({9}), fixed(floats({}, {0.5})), fixed(bools({}, {1}))})
      .fails_with("training mode");
  becomes(layer("Concat", {noise({2})}, {{"axis", int64_t{-1}}}), {});
  becomes(layer("Cast", {layer("Relu", {noise({2})})}, {{"to", int64_t{1}}}), {"Relu"});
  stays(layer("Cast", {layer("Cast", {noise({2})}, {{"to", int64_t{10}}})}, {{"to", int64_t{1}}}));
}

TEST_CASE("an identity that is valid only at some ranks stays until the rank is known") {
  // The passes do not know the rank of what Trilu makes.
  const LayerCall unknown = layer("Trilu", {noise({2, 3})});
  stays(transpose(unknown, {0, 1}));
  stays(pad(unknown, {0, 0, 0, 0}));
  becomes(transpose(transpose(unknown, {1, 0}), {1, 0}), {"Trilu", "Transpose"});
  for (const Operand& x : {Operand(unknown), Operand(noise({2, 3}))}) {
    transpose(x, {0, 1, 2}).fails_with("out of range");
    transpose(transpose(x, {0, 2, 1}), {0, 2, 1}).fails_with("out of range");
    pad(x, {0, 0}).fails_with("pads should have 4 elements");
    layer("Pad", {x, list({0, 0}), {}, list({2})}).fails_with("out of range");
    layer("Pad", {x, list({0, 0, 0, 0})}, {{"mode", std::string("odd")}}).fails_with("odd");
    layer("Pad", {x, list({0, 0, 0, 0}), list({0})}).fails_with("constant_value should be float32");
    layer("Concat", {x}, {{"axis", int64_t{2}}}).fails_with("out of range");
  }
}

TEST_CASE("a constant that is cast like the data still counts as a constant") {
  const Operand x = dynamic("x", {1, 2, 5, 5});
  const auto like = [](double value, const Operand& data) {
    return layer("CastLike", {fixed(floats({}, {value})), data});
  };
  const auto pooled = [&](double fill, const Operand& data) {
    return layer("MaxPool",
                 {layer("Pad", {data, list({0, 0, 1, 0, 0, 0, 2, 1}), like(fill, data)})},
                 {{"kernel_shape", Integers{3, 3}}});
  };
  becomes(layer("Clip", {x, like(0, x), like(0.5, x)}), {"Clip"});
  const Operand doubles = dynamic("x", {3}, DataType::float64);
  becomes(layer("Clip", {doubles, like(0, doubles)}), {"Clip"});
  becomes(pooled(-HUGE_VAL, x), {"MaxPool"});
  // The passes do not know the type of what a sequence holds.
  const LayerCall unknown =
      layer("SequenceAt", {layer("SequenceConstruct", {x}), fixed(longs({}, {0}))});
  becomes(pooled(-HUGE_VAL, unknown), {"SequenceConstruct", "SequenceAt", "MaxPool"});
  becomes(pooled(2, unknown), {"SequenceConstruct", "SequenceAt", "CastLike", "Pad", "MaxPool"});
}

TEST_CASE("scales and biases fold into convolutions") {
  const LayerCall scaled = layer("Mul", {weights({3, 1, 1}), batch_norm(conv(), 3)});
  becomes(layer("Sub", {weights({1, 3, 1, 1}), layer("Div", {scaled, weights({}, 2)})}), {"Conv"});
  becomes(batch_norm(layer("ConvTranspose", {noise({1, 4, 3}), weights({4, 3, 2}), weights({6})},
                           {{"group", int64_t{2}}}),
                     6),
          {"ConvTranspose"});
  stays(layer("Add", {conv(), weights({3})}));  // along the width
  stays(layer("Add", {conv(), weights({1, 1, 3, 1, 1})}));
  stays(layer("Div", {weights({}),
                      layer("Conv", {noise({1, 1, 4}), weights({1, 1, 2}), weights({1}, 5)})}));
  stays(layer("Div", {conv(), fixed(floats({}, {0}))}));
  stays(layer("Mul", {layer("Conv", {noise({1, 1, 4}), weights({1, 1, 2})}), weights({5, 1})}));

  Model shared = batch_norm(conv(), 3).model();
  Model preserved = shared.clone();
  REQUIRE(shared.add_output("raw", first_of(shared, "Conv").output()));
  stays(shared);
  first_of(preserved, "Conv").set_flags(LayerFlags::preserve);
  stays(preserved);
}

TEST_CASE("scales and biases fold into matrix products") {
  const auto matmul = [](const Shape& x) { return layer("MatMul", {noise(x), weights({4, 3})}); };
  becomes(batch_norm(matmul({2, 4}), 3), {"Gemm"});
  becomes(layer("Mul", {matmul({2, 3, 4}), weights({3})}), {"MatMul"});
  becomes(batch_norm(layer("Gemm", {noise({2, 4}), weights({3, 4}), weights({1, 3})},
                           {{"transB", int64_t{1}}, {"alpha", 2.0F}, {"beta", 0.5F}}),
                     3),
          {"Gemm"});
  stays(batch_norm(matmul({2, 3, 4}), 3));
  stays(layer("Add", {matmul({2, 3, 4}), weights({3})}));
  stays(layer("Mul", {matmul({4}), weights({1, 3})}));
  stays(batch_norm(layer("Gemm", {noise({3, 4}), weights({4, 3}), weights({3, 1})}), 3));
}

TEST_CASE("Pad folds where that is exact") {
  const Tensor x = noise({1, 2, 5, 5});
  const Integers border{0, 0, 1, 0, 0, 0, 2, 1};
  becomes(conv(pad(x, border), {{"pads", Integers{0, 1, 0, 1}}}), {"Conv"});
  becomes(conv(layer("Pad", {x, list({1, 2}), {}, list({-1})})), {"Conv"});
  stays(conv(pad(x, border, 1)));
  stays(conv(pad(x, {1, 0, 0, 0, 0, 0, 0, 0})));
  stays(conv(pad(x, {0, 0, -1, 0, 0, 0, 0, 0})));
  stays(conv(pad(x, border), {{"auto_pad", std::string("SAME_UPPER")}}));
  stays(conv(layer("Pad", {x, list(border)}, {{"mode", std::string("reflect")}})));

  const Attribute kernel{"kernel_shape", Integers{3, 3}};
  becomes(layer("AveragePool", {pad(x, border)}, {kernel}), {"AveragePool"});
  becomes(layer("LpPool", {pad(x, border)}, {kernel}), {"LpPool"});
  becomes(layer("MaxPool", {pad(x, border, -HUGE_VAL)}, {kernel}), {"MaxPool"});
  becomes(layer("MaxPool", {pad(layer("Relu", {x}), border)}, {kernel}), {"Relu", "MaxPool"});
  stays(layer("MaxPool", {pad(x, border)}, {kernel}));
  stays(layer("MaxPool", {pad(x, border, -HUGE_VAL)}, {kernel}, 2));
  stays(layer("AveragePool", {pad(x, border)}, {kernel, {"pads", Integers{1, 1, 0, 0}}}));
  stays(layer("AveragePool", {pad(x, border)}, {kernel, {"ceil_mode", int64_t{1}}}));
}

TEST_CASE("chains of reshapes and transposes shorten") {
  const Tensor x = noise({2, 3, 4});
  const LayerCall reshape = layer("Reshape", {x, list({4, 6})});
  becomes(layer("Reshape", {layer("Flatten", {reshape}), list({-1, 2})}), {"Reshape"});
  stays(layer("Reshape", {reshape, list({0, 2, 3})}));
  becomes(layer("Squeeze", {layer("Unsqueeze", {x, list({-1})}), list({-1})}), {});
  becomes(transpose(transpose(x, {1, 2, 0}), {0, 2, 1}), {"Transpose"});
  becomes(transpose(transpose(x, {1, 2, 0}), {2, 0, 1}), {});
  becomes(layer("Transpose", {transpose(x, {1, 2, 0})}), {"Transpose"});
}

TEST_CASE("subgraphs are optimised, and the original is left alone") {
  const Subgraph branch =
      std::make_shared<const Model>(layer("Neg", {layer("Identity", {noise({2})})}).model());
  const LayerCall call = layer("If", {fixed(bools({}, {1})), noise({2})},
                               {{"then_branch", branch}, {"else_branch", branch}});
  stays(call);
  Model model = optimized(call.model());
  CHECK(types_of(**first_of(model, "If").attribute<Subgraph>("else_branch")) == Types{"Neg"});
  CHECK(types_of(*branch).size() == 2);
}

TEST_CASE("malformed constants and attributes are left for the planner to refuse") {
  for (const LayerCall& call :
       {batch_norm(conv(), 2), conv(pad(noise({1, 2, 5, 5}), {1, 1})),
        conv(layer("Pad", {noise({2}), list({1, 1}), {}, list({INT64_MIN})})),
        transpose(transpose(noise({2, 2}), {1, 0}), {7, -1}),
        batch_norm(
            layer("ConvTranspose", {noise({2}), weights({2, 1, 1})}, {{"group", int64_t{0}}}),
            2)}) {
    CHECK(types_of(optimized(call.model())) == types_of(call.model()));
  }
  Model broken = conv().model();
  first_of(broken, "Conv").input(1).disconnect();
  CHECK(!optimize(broken));
}

TEST_CASE("a chain of 100,000 layers becomes one that remembers them") {
  Model model;
  OutputSlot* at = *model.add_input("x", {DataType::float32, {4}});
  for (int i = 0; i < 100000; ++i) {
    OutputSlot* shape = &model.add_constant("", longs({2}, {2, 2}));
    at = &(*model.add_layer("Reshape", std::to_string(i), {at, shape}))->output();
  }
  REQUIRE(model.add_output("y", *at));
  REQUIRE(optimize(model));
  CHECK(model.layers().size() == 4);
  CHECK(first_of(model, "Reshape").absorbed().size() == 99999);
}

}  // namespace
}  // namespace hunch::test
