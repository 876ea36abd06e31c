#include <doctest/doctest.h>

#include <algorithm>

#include "hunch/layer_types.h"
#include "passes/optimizing.h"

namespace hunch::test {
namespace {

Operand k(double value, const Shape& shape = {}) { return fixed(floats(shape, {value})); }
Operand of(const char* type, const Operand& a) { return layer(type, {a}); }
Operand operator+(const Operand& a, const Operand& b) { return layer("Add", {a, b}); }
Operand operator-(const Operand& a, const Operand& b) { return layer("Sub", {a, b}); }
Operand operator*(const Operand& a, const Operand& b) { return layer("Mul", {a, b}); }
Operand operator/(const Operand& a, const Operand& b) { return layer("Div", {a, b}); }
Operand power(const Operand& a, double exponent) { return layer("Pow", {a, k(exponent)}); }
Operand matmul(const Operand& a, const Operand& b) { return layer("MatMul", {a, b}); }

Operand mean(const Operand& x, const Integers& axes, int64_t keep = 1) {
  return layer("ReduceMean", {x, list(axes)}, {{"keepdims", keep}});
}

Operand rms_norm(const Operand& x, const Integers& axes = {-1}) {
  return x / of("Sqrt", mean(power(x, 2), axes) + k(0.01));
}

Operand layer_norm(const Operand& x, const Integers& axes = {-1}) {
  return rms_norm(x - mean(x, axes), axes);
}

Operand input() { return dynamic("x", {3, 3, 3}); }

void fuses(const Operand& y, const Types& expected) { becomes(*y.producer, expected); }

void never(const Model& model, const char* type) {
  const Types left = types_of(optimized(model.clone()));
  CHECK_MESSAGE(std::ranges::count(left, type) == 0, std::string(type));
  becomes(model, left);
}

void never(const Operand& y, const char* type) { never(y.producer->model(), type); }

TEST_CASE("LayerNormalization is recognised") {
  const Operand x = input();
  const Types norm{"LayerNormalization"};
  fuses(layer_norm(x), norm);
  fuses(layer_norm(x, {2, -2}), norm);
  for (const int64_t axis : {0, 1, -2})
    fuses(layer_norm(x, {axis}), {"Transpose", "LayerNormalization", "Transpose"});
  fuses(weights({3}) + layer_norm(x) * weights({3}, 2), norm);
  fuses(layer_norm(x) + weights({3}), norm);
  const Operand centered = x - mean(x, {-1});
  const Operand variance = k(0.01, {1, 1}) + mean(centered * centered, {2});
  fuses(of("Rsqrt", variance) * centered, norm);
  const Operand cast = layer("Cast", {centered}, {{"to", int64_t{1}}});
  fuses(centered / of("Sqrt", mean(power(cast, 2), {-1}) + k(0.01)), norm);

  const Operand stream = x + matmul(x, weights({3, 3}));
  fuses(layer_norm(stream) * weights({3}) + weights({3}), {"MatMul", "Add", "LayerNormalization"});
  fuses((layer_norm(x) + weights({3})) * weights({3}), {"LayerNormalization", "Mul"});
  fuses(layer_norm(dynamic("x", {2, 1})) * weights({3}), {"LayerNormalization", "Mul"});
  fuses(layer_norm(x) * weights({3, 1}), {"LayerNormalization", "Mul"});
}

/// A float32 result of a layer of `type` that reads `x`. Nothing if it takes none of the types
/// tried.
std::optional<Operand> result_of(const LayerTypeInfo& type, const Operand& x) {
  const auto cast = [](const Operand& from, DataType to) -> Operand {
    return layer("Cast", {from}, {{"to", static_cast<int64_t>(to)}});
  };
  std::vector<Attribute> attributes;
  for (const AttributeInfo& attribute : type.attributes) {
    if (attribute.name == "to") attributes.push_back({"to", int64_t{1}});
    if (attribute.name == "direction") attributes.push_back({"direction", std::string("LEFT")});
  }
  for (const DataType operand_type : {DataType::float32, DataType::uint32, DataType::boolean}) {
    const auto apply_to = [&](const Operand& source) {
      std::vector<Operand> operands;
      for (const OperandInfo& operand : type.inputs) {
        if (operand.optional) continue;
        operands.push_back(
            cast(source, operand.name == "condition" ? DataType::boolean : operand_type));
      }
      return layer(type.name, operands, attributes);
    };
    const auto sample = apply_to(noise({2})).run({.backend = Backend::reference});
    if (!sample) continue;
    // A Cast would tell the optimiser the type, so there is none where the type is right already.
    const Operand y = apply_to(x);
    return sample->at(0).data_type() == DataType::float32 ? y : cast(y, DataType::float32);
  }
  return std::nullopt;
}

TEST_CASE("normalisations and activations are recognised after every elementwise layer") {
  int tried = 0;
  for (const LayerTypeInfo* type : layer_types()) {
    if (type->family != "activation" && type->family != "arithmetic") continue;
    INFO(type->name);
    const std::optional<Operand> x = result_of(*type, dynamic("x", {2, 3, 4}));
    REQUIRE(x);
    ++tried;
    const auto last_of = [](const Operand& y) {
      return types_of(optimized(y.producer->model())).back();
    };
    // Axis 2 takes the rank to recognise, the scale takes the last extent, and all take the type.
    CHECK(last_of(layer_norm(*x, {2}) * weights({4}) + weights({4})) == "LayerNormalization");
    CHECK(last_of(rms_norm(*x, {2}) * weights({4})) == "RMSNormalization");
    CHECK(last_of(*x * (of("Erf", *x / k(1.4142135)) + k(1)) * k(0.5, {1, 1, 1})) == "Gelu");
    CHECK(last_of(*x * Operand(layer("Clip", {*x + k(3), k(0), k(6)})) / k(6)) == "HardSwish");
  }
  CHECK(tried > 0);
}

TEST_CASE("a type and a shape are known at the end of a chain of 50,000 layers") {
  Model model = (layer_norm(input(), {2}) * weights({3})).producer->model();
  OutputSlot& x = first_of(model, "Input").output();
  Layer& first = **model.add_layer("Mish", "", {nullptr});
  OutputSlot* last = &first.output();
  for (int i = 1; i < 50000; ++i) last = &(*model.add_layer("Mish", "", {last}))->output();
  REQUIRE(x.move_readers_to(*last));
  REQUIRE(x.connect(first.input(0)));
  CHECK(types_of(optimized(std::move(model))).back() == "LayerNormalization");
}

TEST_CASE("a normalisation that is found without a scale is one step") {
  for (const char* type : {"LayerNormalization", "RMSNormalization"}) {
    CHECK(layer(type, {noise({2, 3}), k(1)}).steps() == 1);
  }
}

TEST_CASE("what only looks like a normalisation is left") {
  const Operand x = input();
  const char* type = "LayerNormalization";
  never(rms_norm(x - mean(x, {0}), {1}), type);
  never(layer_norm(x, {0, 2}), type);
  never(rms_norm(x - mean(x, {-1}), {-2, -1}), type);
  never(rms_norm(x - mean(x, {-1}, 0)), type);
  never(rms_norm(mean(x, {-1}) - x), type);
  never(rms_norm(x - mean(dynamic("y", {3, 1, 3}), {-1})), type);
  never(layer_norm(of("Trilu", x) + k(1), {2}), type);  // the rank is not known
  const Operand centered = x - mean(x, {-1});
  never(centered / (of("Sqrt", mean(power(centered, 2), {-1})) + k(0.01)), type);

  type = "RMSNormalization";
  never(x / of("Sqrt", mean(power(x, 4), {-1}) + k(0.01)), type);
  never(x / of("Sqrt", mean(power(x, 2), {-1}) + k(0.01, {1, 1, 1, 1})), type);
  never(x / of("Sqrt", mean(power(x, 2), {-1}) + weights({3}, 2)), type);
  never(rms_norm(x, {}), type);
}

TEST_CASE("RMSNormalization is recognised") {
  const Operand x = input();
  const Operand variance = mean(layer("Pow", {x, fixed(longs({}, {2}))}), {-1}) + k(0.01);
  const Operand root = of("Sqrt", variance);
  for (const Operand& y :
       {rms_norm(x), x * of("Reciprocal", root), k(1) / root * x, x * power(variance, -0.5)}) {
    fuses(weights({3}) * y, {"RMSNormalization"});
  }
  fuses(rms_norm(x) + weights({3}), {"RMSNormalization", "Add"});
}

TEST_CASE("a fusion spares what is exposed or preserved, and remembers what it took") {
  for (const char* type : {"ReduceMean", "Sub", "Pow", "Add", "Sqrt"}) {
    Model exposed = layer_norm(input()).producer->model();
    Model preserved = exposed.clone();
    REQUIRE(exposed.add_output("inner", first_of(exposed, type).output()));
    never(exposed, "LayerNormalization");
    first_of(preserved, type).set_flags(LayerFlags::preserve);
    never(preserved, "LayerNormalization");
  }

  Model model = (input() * of("Sigmoid", input())).producer->model();
  const Types gate{first_of(model, "Sigmoid").name()};
  first_of(model, "Mul").set_name("product");
  first_of(model, "Mul").output().set_name("y");
  REQUIRE(optimize(model));
  const Layer& swish = first_of(model, "Swish");
  CHECK(swish.name() == "product");
  CHECK(swish.output().name() == "y");
  CHECK(std::ranges::equal(swish.absorbed(), gate));
}

TEST_CASE("Gelu is recognised") {
  const Operand x = input();
  const Operand root = k(0.7978845608);
  const Operand weight = k(0.044715);
  for (const Operand& odd :
       {of("Erf", x / k(1.4142135)), of("Erf", k(0.70710678) * x),
        of("Tanh", root * (x + weight * power(x, 3))), of("Tanh", (x + x * x * x * weight) * root),
        of("Tanh", x * root * (k(1) + weight * x * x))}) {
    fuses(x * (odd + k(1)) * k(0.5), {"Gelu"});
    fuses(k(0.5) * x * (k(1) + odd), {"Gelu"});
    fuses(x * ((odd + k(1)) / k(2)), {"Gelu"});
    never(x * (odd + k(1)) * k(0.501), "Gelu");
    never(x * (odd + k(1)) * k(0.5, {1, 1, 1, 1}), "Gelu");
    never(dynamic("y", {3}) * (odd + k(1)) * k(0.5), "Gelu");
  }
  never(x * (of("Erf", x / k(1.414)) + k(1)) * k(0.5), "Gelu");
  const Operand wide = dynamic("x", {3}, DataType::float64);
  const Model mixed = (wide * (of("Erf", wide / k(1.4142135)) + k(1)) * k(0.5)).producer->model();
  CHECK(types_of(optimized(mixed.clone())) == types_of(mixed));
}

TEST_CASE("Swish and HardSwish are recognised") {
  const Operand x = input();
  fuses(of("Sigmoid", x) * x, {"Swish"});
  fuses(x * of("Sigmoid", k(1.702) * x), {"Swish"});
  never(dynamic("y", {3}) * of("Sigmoid", x), "Swish");
  never(x * of("Sigmoid", weights({3}) * x), "Swish");

  // Wide enough to reach both ends of the ramp.
  const Operand z = x * k(5);
  const auto ramp = [&](float alpha, float beta) -> Operand {
    return layer("HardSigmoid", {z}, {{"alpha", alpha}, {"beta", beta}});
  };
  const auto clip = [&](double high) -> Operand {
    return layer("Clip", {z + k(3), k(0), k(high)});
  };
  for (const Operand& y :
       {z * ramp(1.0F / 6, 0.5F), z * clip(6) / k(6), clip(6) * k(1.0 / 6) * z}) {
    fuses(y, {"Mul", "HardSwish"});
  }
  for (const Operand& y : {z * of("HardSigmoid", z), z * ramp(1.0F / 6, 0.4F), z * clip(5) / k(6),
                           z * Operand(layer("Clip", {z + k(3), k(0)})) / k(6)}) {
    never(y, "HardSwish");
  }
}

Operand shuffle(const Operand& x, const Integers& split, const Integers& perm,
                const Integers& joined) {
  return layer(
      "Reshape",
      {layer("Transpose", {layer("Reshape", {x, list(split)})}, {{"perm", perm}}), list(joined)});
}

TEST_CASE("a channel shuffle is recognised") {
  const Operand x = dynamic("x", {2, 6, 2, 3});
  const Integers swap{0, 2, 1, 3, 4};
  const Types fused{"Reshape", "ChannelShuffle"};
  fuses(shuffle(x, {2, 2, 3, 2, 3}, swap, {2, -1, 2, 3}), fused);
  fuses(shuffle(x, {-1, 3, 2, 2, 3}, swap, {-1, 6, 2, 3}), fused);
  fuses(shuffle(x, {0, 2, -1, 2, 3}, swap, {0, -1, 2, 3}), fused);
  fuses(shuffle(x, {1, 3, 4, 3, 2}, swap, {1, 12, 3, 2}), fused);
  fuses(shuffle(dynamic("x", {1, 2, 2, 6}), {1, 2, 2, 2, 3}, {0, 1, 2, 4, 3}, {1, 2, 2, 6}), fused);
  for (const Operand& y : {shuffle(x, {2, 2, 3, 2, 3}, swap, {2, 6, 3, 2}),
                           shuffle(x, {2, 2, 3, 2, 3}, swap, {2, 0, -1, 3}),
                           shuffle(x, {2, 2, 3, 2, 3}, {0, 2, 1, 4, 3}, {2, 6, 2, 3}),
                           shuffle(x, {-1, 2, 3, 2, 3}, swap, {1, -1, 2, 3})}) {
    never(y, "ChannelShuffle");
  }
}

TEST_CASE("attention is recognised") {
  const char* type = "ScaledDotProductAttention";
  const Operand scores = matmul(dynamic("q", {2, 3, 4, 5}), dynamic("k", {1, 3, 5, 4}));
  const auto attend = [](const Operand& logits, int64_t axis = -1) {
    return matmul(layer("Softmax", {logits}, {{"axis", axis}}), dynamic("v", {4, 6}));
  };
  fuses(attend(scores), {type});
  fuses(attend(k(0.3) * scores, 3), {type});
  fuses(attend(scores / k(3) + dynamic("mask", {2, 1, 1, 4})), {type});
  fuses(attend(dynamic("mask", {2, 1, 1, 4, 1}) + scores, 4), {type});
  never(attend(scores, 2), type);
  never(attend(scores + dynamic("mask", {2, 1, 1, 1, 4}), 3), type);
  never(attend(scores * weights({4})), type);
  Model doubled = attend(scores + scores).producer->model();
  Layer& sum = first_of(doubled, "Add");
  sum.input(1).disconnect();
  REQUIRE(sum.input(0).source()->connect(sum.input(1)));
  never(doubled, type);
  never(attend(scores * k(2, {1, 1, 1, 1, 1})), type);
  Model exposed = attend(scores).producer->model();
  REQUIRE(exposed.add_output("weights", first_of(exposed, "Softmax").output()));
  never(exposed, type);
}

}  // namespace
}  // namespace hunch::test
