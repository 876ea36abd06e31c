// float16 and int8 weights.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "hunch/import_settings.h"
#include "support/net.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

Model stored_as(const Model& model, WeightFormat format) {
  return unwrap(
      Model::load_memory(unwrap(unwrap(apply_settings(model, {.weights = format})).serialize())));
}

/// Of the largest constant.
DataType weight_type(const Model& model) {
  Tensor largest;
  for (const Layer* layer : model.layers()) {
    if (layer->constant() && layer->constant()->count() > largest.count())
      largest = *layer->constant();
  }
  return largest.data_type();
}

/// Channels along `axis` differ in size by powers of two, and each is whole multiples of its
/// largest value over 127. So int8 holds them exactly if its scales run along that axis, and not
/// otherwise.
Tensor channel_weights(Dice& dice, const Shape& shape, int axis) {
  int64_t inner = 1;
  for (int i = axis + 1; i < shape.rank(); ++i) inner *= shape[i];
  Tensor weights = unwrap(Tensor::zeros(DataType::float32, shape));
  for (int64_t i = 0; float& value : weights.as_mutable<float>()) {
    const bool is_first = i % inner == 0 && i < inner * shape[axis];
    value = std::ldexp(static_cast<float>(is_first ? 127 : dice.between(-127, 127)),
                       -7 - static_cast<int>(i / inner % shape[axis] % 6));
    ++i;
  }
  return weights;
}

TEST_CASE("weights are stored by output channel, and stay small through optimising") {
  struct Case {
    const char* type;
    Shape input;
    Shape weights;
    int axis;
    std::vector<Attribute> attributes{};
  };
  for (const Case& c :
       std::vector<Case>{{"Conv", {1, 4, 5, 5}, {8, 4, 3, 3}, 0},
                         {"ConvTranspose", {1, 4, 5, 5}, {4, 8, 3, 3}, 1},
                         {"Gemm", {2, 20}, {20, 17}, 1},
                         {"Gemm", {2, 20}, {17, 20}, 0, {{"transB", 1}}},
                         {"MatMul", {2, 2, 20}, {2, 20, 17}, 2},
                         {"RNN", {3, 1, 16}, {1, 16, 16}, 1, {{"hidden_size", 16}}}}) {
    INFO(c.type, " ", to_string(c.weights));
    Net net;
    std::vector<Slot> sources{net.input(net.noise(c.input)),
                              net.constant(channel_weights(net, c.weights, c.axis))};
    if (c.type == std::string_view("RNN")) sources.push_back(sources[1]);
    net.output(net.add(c.type, sources, c.attributes));
    Worker exact = net.worker({.backend = Backend::reference});
    const Tensor expected = run(exact)[0];
    for (const auto& [format, type] :
         {std::pair(WeightFormat::f16, DataType::float16), {WeightFormat::int8, DataType::int8}}) {
      Model small = stored_as(net.model, format);
      unwrap(optimize(small));
      CHECK(weight_type(small) == type);
      for (const Backend backend : {Backend::cpu, Backend::reference}) {
        Worker worker = unwrap(Context().make_worker(small, {.backend = backend}));
        CHECK(difference(run(worker, net.inputs)[0], expected, {1e-5}) == "");
      }
    }
  }
}

TEST_CASE("a model that is mostly weights shrinks to 0.55 and 0.3, within the rounding error") {
  Net net;
  Slot x = net.input(net.noise({1, 256}));
  x = net.add("MatMul", {x, net.constant(net.noise({256, 128}, 0.013F))});
  net.output(net.add("Mul", {x, net.constant(net.noise({128}, 0.1F))}));
  Worker exact = net.worker();
  const Tensor expected = run(exact)[0];
  const auto size_of_asset = [](const Model& model) {
    return static_cast<double>(unwrap(model.serialize()).size());
  };
  // The outputs have a spread of 2, and each weight a relative error of 2^-11, or 1/254 of the
  // largest.
  for (const auto& [format, share, error, kernel] :
       {std::tuple(WeightFormat::f16, 0.55, 4e-3, "gemv f16 weights"),
        {WeightFormat::int8, 0.3, 6e-2, "gemv int8 weights"}}) {
    const Model small = stored_as(net.model, format);
    CHECK(size_of_asset(small) <= share * size_of_asset(stored_as(net.model, WeightFormat::f32)));
    CHECK(small.find_layer("Mul0") == nullptr);
    Worker worker = unwrap(Context().make_worker(small));
    CHECK(difference(run(worker, net.inputs)[0], expected, {error}) == "");
    CHECK(kernels_of(worker) == kernel);
    CHECK(weight_type(stored_as(small, WeightFormat::int8)) == DataType::int8);
  }
}

TEST_CASE("int8 rounding errors do not add up over a flat image") {
  // To the nearest, all but one of these 288 weights would be 0, and their sum 127 instead of
  // 213.1.
  Tensor weights = floats({1, 32, 3, 3}, std::vector<double>(288, 0.3));
  weights.as_mutable<float>()[0] = 127;
  Net net;
  net.output(net.add("Conv", {net.input(floats({1, 32, 3, 3}, std::vector<double>(288, 1))),
                              net.constant(weights)}));
  Worker worker = unwrap(Context().make_worker(stored_as(net.model, WeightFormat::int8)));
  CHECK(numbers(run(worker, net.inputs)[0])[0] == 213);
}

TEST_CASE("what a smaller type would spoil is left as it is") {
  const auto type_for = [](const char* reader, const Shape& shape, float odd_one,
                           WeightFormat format) {
    Net net;
    Tensor constant = net.noise(shape, 0.01F);
    constant.as_mutable<float>()[5] = odd_one;
    net.output(
        net.add(reader, {net.input("x", {16, shape[shape.rank() - 1]}), net.constant(constant)}));
    return weight_type(stored_as(net.model, format));
  };
  CHECK(type_for("MatMul", {16, 16}, 1e5F, WeightFormat::f16) == DataType::float32);
  CHECK(type_for("MatMul", {16, 16}, INFINITY, WeightFormat::int8) == DataType::float16);
  CHECK(type_for("Sub", {300}, 1, WeightFormat::int8) == DataType::float32);
  CHECK(type_for("Add", {16, 16}, 640.1F, WeightFormat::int8) == DataType::float32);
  CHECK(type_for("Mul", {16, 16}, 1, WeightFormat::int8) == DataType::float16);
  CHECK(type_for("Add", {16, 16}, 1, WeightFormat::f16) == DataType::float16);
  CHECK(type_for("Add", {16, 16}, 1, WeightFormat::int8) == DataType::int8);
}

TEST_CASE("a table of few values takes a byte for each element, and stays exact") {
  for (const int distinct : {256, 257}) {
    std::vector<double> anchors(4000);
    for (size_t i = 0; i < anchors.size(); ++i)
      anchors[i] = 100.1 * (static_cast<int>(i) % distinct);
    Net net;
    net.output(net.add(
        "Add", {net.input(net.noise({2000, 2})), net.constant(floats({2000, 2}, anchors))}));
    Worker exact = net.worker();
    const Model small = stored_as(stored_as(net.model, WeightFormat::f16), WeightFormat::int8);
    CHECK(weight_type(small) == (distinct == 256 ? DataType::uint8 : DataType::float32));
    Worker worker = unwrap(Context().make_worker(small));
    CHECK(numbers(run(worker, net.inputs)[0]) == numbers(run(exact, net.inputs)[0]));
    CHECK(kernels_of(worker) == kernels_of(exact));
  }
}

TEST_CASE("many narrow layers with biases also shrink to 0.3, and run the same kernels") {
  Net net;
  Slot x = net.input(net.noise({1, 96, 4, 4}));
  for (int i = 0; i < 8; ++i) {
    x = net.add(
        "Conv",
        {x, net.constant(net.noise({96, 1, 3, 3}, 0.01F)), net.constant(net.noise({96}, 0.01F))},
        {{"group", 96}, {"pads", std::vector<int64_t>{1, 1, 1, 1}}});
    x = net.add("Conv", {x, net.constant(net.noise({96, 96, 1, 1}, 0.01F)),
                         net.constant(net.noise({96}, 0.01F))});
    x = net.add("Relu", {x});
  }
  net.output(x);
  const Model small = stored_as(net.model, WeightFormat::int8);
  CHECK(unwrap(small.serialize()).size() * 10 <=
        unwrap(stored_as(net.model, WeightFormat::f32).serialize()).size() * 3);
  Worker exact = net.worker();
  Worker worker = unwrap(Context().make_worker(small));
  run(exact, net.inputs);
  run(worker, net.inputs);
  CHECK(kernels_of(worker) == kernels_of(exact));
}

TEST_CASE("weights in subgraphs, of zeros and of float16 models become int8 too") {
  Net inner;
  inner.output(
      inner.add("MatMul", {inner.input("x", {1, 16}, DataType::float16),
                           inner.constant(unwrap(Tensor::zeros(DataType::float16, {16, 16})))}));
  const Subgraph branch = std::make_shared<const Model>(std::move(inner.model));
  Net net;
  net.output(net.add("If", {net.input(bools({}, {1})), net.input(ramp({1, 16}, DataType::float16))},
                     {{"then_branch", branch}, {"else_branch", branch}}));
  const Model small = stored_as(net.model, WeightFormat::int8);
  CHECK(weight_type(**small.find_layer("If0")->attribute<Subgraph>("else_branch")) ==
        DataType::int8);
  Worker worker = unwrap(Context().make_worker(small));
  CHECK(difference(run(worker, net.inputs)[0], unwrap(Tensor::zeros(DataType::float16, {1, 16}))) ==
        "");
}

}  // namespace
}  // namespace hunch::test
