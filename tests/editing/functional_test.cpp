// The functional builder, and eager layers.
#include "hunch/functional.h"

#include <cmath>

#include "editing/models.h"
#include "hunch/eager.h"

namespace {

using namespace hunch::functional;
using hunch::DataType;
using hunch::Model;
using hunch::unwrap;
using hunch::test::check_fails;
using hunch::test::floats;
using hunch::test::floats_of;
using hunch::test::Names;
using hunch::test::Numbers;
using hunch::test::results;

TEST_CASE("operators and named functions compute what they say") {
  const Expr x = input("x", floats_of({2, 2}));
  const auto gives = [&](const Expr& y, const Numbers& expected) {
    const Numbers found = results(unwrap(build({x}, {{"y", y}})), {floats({2, 2}, {1, -4, 9, 2})});
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) CHECK(found[i] == doctest::Approx(expected[i]));
  };
  gives(-(2 * x + 1) / 0.5 - floats({2}, {1, 2}), {-7, 12, -39, -12});
  gives(concat({x<2, x <= 2, x> 2, x >= 2, equal(x, 2)}, 0),
        {1, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1});
  gives(where(x > 1, 1, 0.5) + where(x < 0, x, 0), {0.5, -3.5, 1, 1});
  gives(sqrt(abs(x)) + log(exp(x)), {2, -2, 12, 2 + std::sqrt(2)});
  gives(pow(x, 2) + minimum(x, 1) + maximum(3, x), {5, 15, 91, 8});
  gives(clip(x, {}, 2) + relu(x), {2, -4, 11, 4});
  gives(2 * sigmoid(2 * x) - tanh(x), {1, 1, 1, 1});
  gives(softmax(x * 0, 0), {0.5, 0.5, 0.5, 0.5});
  gives(matmul(transpose(x, {1, 0}), constant({1, 2}, {2})), {19, 0});
  gives(concat({reduce_sum(x, {0}), reduce_mean(x, {1}), reshape(reduce_max(x, {}), {1})}, 0),
        {10, -2, -1.5, 5.5, 9});
  gives(argmax(x, 0) + 1, {2, 2});
  gives(slice(reshape(x, {-1}), 0, 1, -1), {-4, 9});
  gives(cast(x, DataType::int32) / 2, {0, -2, 4, 1});
  gives(cast(x, DataType::float64) / 8, {0.125, -0.5, 1.125, 0.25});
  gives(call("Gather", {x, 1}), {9, 2});
  gives(call_many(2, "TopK", {x, integers({1})})[1], {0, 0});
}

TEST_CASE("a number that does not fit is refused, also where only the plan knows the type") {
  const Expr x = input("x", floats_of({2}));
  const Expr best = call("SequenceAt", {call("SequenceConstruct", {argmax(x, 0)}), 0});
  const Model model = unwrap(build({x}, {{"y", best * 0.5}}));
  const hunch::Status status = unwrap(hunch::Context().make_worker(model)).prepare();
  REQUIRE(!status);
  CHECK(status.error().message.find("0.5 does not fit int64") != std::string::npos);
}

TEST_CASE("forward copies a model, as often as it is used") {
  const Expr x = input("pixels", {DataType::uint8, {"n", 3}});
  const Expr unused = input("unused", floats_of({}));
  Expr y;
  {
    const Model model = hunch::test::dense_relu();
    const Expr real = cast(x, DataType::float32);
    y = forward(model, real)[0] + forward(model, -real)["y"];
  }
  const Model built = unwrap(build({unused, x}, {{"y", y}, {"again", y}}));
  CHECK(hunch::test::names_of(built.inputs()) == Names{"unused", "pixels"});
  CHECK(built.find_layer("model_2/dense") != nullptr);
  CHECK(built.find_layer("Cast_2") == nullptr);
  const hunch::Tensor pixels = hunch::test::tensor(DataType::uint8, {1, 3}, {1, 2, 3});
  CHECK(results(built, {floats({}, {0}), pixels}) == Numbers{4, 1, 4, 1});
}

TEST_CASE("errors are carried to build") {
  const Model model = hunch::test::dense_relu();
  const Expr x = input("x", floats_of({1, 3}));
  const Expr bytes = input("bytes", {DataType::uint8, {1, 3}});
  const auto fails = [&](const Expr& y, const Names& parts) {
    check_fails(build({x, bytes}, {{"y", relu(y)}}), parts);
  };
  fails(forward(model, x)[1], {"output 'y'", "output 1", "that has 1"});
  fails(forward(model, x)["z"], {"no output named 'z'"});
  fails(forward(model, {x, x})[0], {"2 inputs", "has 1"});
  fails(forward(model, Expr())[0], {"nothing for input 'x'"});
  fails(forward(model, bytes)[0], {"should be float32", "uint8"});
  fails(call_many(2, "Split", {x})["left"], {"'left'"});
  fails(x + constant({1, 2}, {3}), {"[3]", "2 elements"});
  fails(x + hunch::Tensor(), {"empty Tensor"});
  fails(x + input("other", {}), {"'other'"});
  fails(x + Expr(), {"Add", "not connected"});
  fails(transpose(bytes, {1, 0}) * 0.5, {"Mul", "0.5", "uint8"});
  fails(bytes > 256, {"256", "uint8"});
  fails(call("Frobnicate", {x}), {"Frobnicate"});
  fails(call("Relu", {x}, {{"alpha", 1}}), {"unknown attribute 'alpha'"});
  check_fails(build({x + 1}, {{"y", x}}), {"input 0"});
  check_fails(build({x, x}, {{"y", x}}), {"already has an input"});
  check_fails(build({x}, {{"y", {}}}), {"empty"});
  check_fails(build({x}, {}), {"needs an output"});
}

TEST_CASE("a long chain of expressions needs no deep stack") {
  constexpr size_t length = 50'000;
  const Expr x = input("x", floats_of({1}));
  Expr y = x;
  for (size_t i = 0; i < length; ++i) y = y + y;
  CHECK(unwrap(build({x}, {{"y", y}})).layers().size() == length + 2);
}

TEST_CASE("a layer is executed eagerly") {
  const hunch::Context context;
  const hunch::Tensor x = floats({2, 2}, {1, -4, 9, 2});
  for (const auto backend : {hunch::Backend::cpu, hunch::Backend::reference}) {
    const auto product =
        unwrap(execute_layer(context, "Gemm", {x, x}, {{"transB", 1}}, {1, backend}));
    CHECK(product.at(0).shape() == hunch::Shape{2, 2});
    CHECK(hunch::test::numbers(product[0]) == Numbers{17, 1, 1, 85});
  }
  const auto clipped = unwrap(execute_layer(context, "Clip", {x, {}, floats({}, {2})}));
  CHECK(hunch::test::numbers(clipped.at(0)) == Numbers{1, -4, 2, 2});

  const auto noise = [&](uint64_t seed) {
    return hunch::test::numbers(
        unwrap(execute_layer(context, "RandomUniformLike", {x}, {}, {.seed = seed})).at(0));
  };
  CHECK(noise(1) == noise(1));
  CHECK(noise(1) != noise(2));

  check_fails(execute_layer(context, "Add", {x, floats({3}, {1, 2, 3})}), {"Add", "[3]"});
  check_fails(execute_layer(context, "Frobnicate", {x}), {"Frobnicate"});
  check_fails(execute_layer(context, "Relu", {{DataType::float32, {2}, nullptr}}), {"null"});
  check_fails(execute_layer(context, "Relu", {x}, {}, {.output_count = -1}), {"-1 outputs"});
}

}  // namespace
