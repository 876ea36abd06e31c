#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Integers = std::vector<int64_t>;
using Types = std::vector<std::string>;

// Uneven values between `middle` - 1 and `middle` + 1.
Tensor noise(const Shape& shape, double middle = 0) {
  std::vector<double> values(static_cast<size_t>(shape.count()));
  for (size_t i = 0; i < values.size(); ++i) values[i] = middle + std::sin(1.7 * (i + 1.0));
  return floats(shape, values);
}

Operand weights(const Shape& shape, double middle = 0) { return fixed(noise(shape, middle)); }

Types types_of(const Model& model) {
  Types types;
  for (const Layer* each : *model.sorted_layers()) {
    if (each->type() != "Input" && each->type() != "Output" && each->type() != "Constant") {
      types.push_back(each->type());
    }
  }
  return types;
}

// The reference back end runs a model as it is.
std::vector<Tensor> results_of(const Model& model) {
  auto worker = Context().make_worker(model, {.backend = Backend::reference});
  REQUIRE_MESSAGE(worker, worker.error().message);
  for (const Port& port : model.inputs()) {
    REQUIRE(worker->set_input(port.id, noise(*port.descriptor.fixed_shape())));
  }
  const Status ran = worker->run();
  REQUIRE_MESSAGE(ran, ran.error().message);
  std::vector<Tensor> results;
  for (const Port& port : model.outputs()) {
    results.push_back(*Tensor::copy_of(*worker->output(port.id)));
  }
  return results;
}

Model optimized(Model model) {
  const Status status = optimize(model);
  REQUIRE_MESSAGE(status, status.error().message);
  return model;
}

// Checks which layers are left, and that the ports and results are as before.
void becomes(const Model& model, const Types& expected) {
  const Model after = optimized(model.clone());
  std::string found;
  for (const Layer* each : after.layers()) found += each->to_string() + "\n";
  INFO(found);
  CHECK(types_of(after) == expected);
  CHECK(after.inputs().size() == model.inputs().size());
  const std::vector<Tensor> old_results = results_of(model);
  const std::vector<Tensor> new_results = results_of(after);
  REQUIRE(new_results.size() == old_results.size());
  for (size_t i = 0; i < old_results.size(); ++i) {
    CHECK(after.outputs()[i].name == model.outputs()[i].name);
    CHECK(after.outputs()[i].id == model.outputs()[i].id);
    REQUIRE(new_results[i].shape() == old_results[i].shape());
    CHECK(std::ranges::equal(
        numbers(old_results[i]), numbers(new_results[i]), [](double a, double b) {
          return a == b || std::abs(a - b) <= 1e-5 * std::max(1.0, std::abs(a));
        }));
  }
}

void becomes(const LayerCall& call, const Types& expected) { becomes(call.model(), expected); }
void stays(const Model& model) { becomes(model, types_of(model)); }
void stays(const LayerCall& call) { stays(call.model()); }

Layer& first_of(Model& model, std::string_view type) {
  const std::vector<Layer*> layers = model.layers();
  return **std::ranges::find(layers, type, &Layer::type);
}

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
  stays(layer("Dropout", {noise({9}), fixed(floats({}, {0.5})), fixed(bools({}, {1}))}));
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
  stays(layer("Div", {weights({}), conv()}));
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
