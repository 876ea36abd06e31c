// Older opsets and ONNX Runtime's operators, against values worked out from their definitions.
#include <cmath>
#include <limits>

#include "importing.h"

namespace hunch::test {
namespace {

/// A model of one node. Its first input is the model's; the others are constants, and one without
/// a type is left out.
OnnxModel single(int64_t opset, const std::string& type, const std::vector<Tensor>& inputs,
                 std::vector<OnnxAttribute> attributes = {}, int outputs = 1) {
  OnnxModel file = x_to_y({{type, {"x"}, {"y"}, std::move(attributes), "node"}}, opset);
  OnnxNode& node = file.graph.nodes[0];
  file.graph.inputs[0].descriptor.set_data_type(inputs[0].data_type());
  for (size_t i = 1; i < inputs.size(); ++i) {
    const bool given = inputs[i].data_type() != DataType::undefined;
    node.inputs.push_back(given ? text("w{}", i) : "");
    if (given) file.graph.initializers.push_back({node.inputs.back(), inputs[i]});
  }
  for (int i = 1; i < outputs; ++i) {
    node.outputs.push_back(text("y{}", i));
    file.graph.outputs.push_back({node.outputs.back()});
  }
  return file;
}

Tensor apply(int64_t opset, const std::string& type, const std::vector<Tensor>& inputs,
             std::vector<OnnxAttribute> attributes = {}) {
  return run(single(opset, type, inputs, std::move(attributes)), {inputs[0]})[0];
}

OnnxModel fused(const std::string& type, const std::vector<Tensor>& inputs,
                std::vector<OnnxAttribute> attributes) {
  OnnxModel file = single(13, type, inputs, std::move(attributes));
  file.graph.nodes[0].domain = "com.microsoft";
  return file;
}

Tensor apply_fused(const std::string& type, const std::vector<Tensor>& inputs,
                   std::vector<OnnxAttribute> attributes = {}) {
  return run(fused(type, inputs, std::move(attributes)), {inputs[0]})[0];
}

Tensor one_to_six() { return floats({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST_CASE("Slice, Squeeze, Unsqueeze, Split and TopK with attributes") {
  const Tensor x = one_to_six();
  check_floats(apply(9, "Slice", {x}, {{"starts", Ints{1}}, {"ends", Ints{9}}}), {1, 3}, {4, 5, 6});
  check_floats(apply(9, "Slice", {x}, {{"starts", Ints{0}}, {"ends", Ints{-2}}, {"axes", Ints{1}}}),
               {2, 1}, {1, 4});
  const Tensor padded = floats({1, 2, 1}, {1, 2});
  check_floats(apply(12, "Squeeze", {padded}, {{"axes", Ints{-1}}}), {1, 2}, {1, 2});
  check_floats(apply(12, "Squeeze", {padded}), {2}, {1, 2});
  check_floats(apply(12, "Unsqueeze", {padded}, {{"axes", Ints{1}}}), {1, 1, 2, 1}, {1, 2});
  check_floats(run(single(12, "Split", {x}, {{"axis", 1}, {"split", Ints{2, 1}}}, 2), {x})[1],
               {2, 1}, {3, 6});
  check_floats(run(single(12, "Split", {x}, {}, 2), {x})[1], {1, 3}, {4, 5, 6});
  check_floats(run(single(9, "TopK", {x}, {{"k", 2}}, 2), {x})[0], {2, 2}, {3, 2, 6, 5});
}

TEST_CASE("reductions with axes as an attribute") {
  const Tensor x = floats({1, 2}, {3, 4});
  const std::pair<const char*, float> cases[] = {
      {"ReduceL1", 7},
      {"ReduceL2", 5},
      {"ReduceLogSum", std::log(7.0F)},
      {"ReduceLogSumExp", 4 + std::log1p(std::exp(-1.0F))},
      {"ReduceMax", 4},
      {"ReduceMean", 3.5F},
      {"ReduceMin", 3},
      {"ReduceProd", 12},
      {"ReduceSumSquare", 25}};
  for (const auto& [type, expected] : cases) {
    check_floats(apply(17, type, {x}, {{"axes", Ints{1}}, {"keepdims", 0}}), {1}, {expected});
  }
  check_floats(apply(12, "ReduceSum", {one_to_six()}, {{"axes", Ints{0}}}), {1, 3}, {5, 7, 9});
  check_floats(apply(12, "ReduceSum", {one_to_six()}), {1, 1}, {21});
}

TEST_CASE("Clip's and Pad's float attributes suit any element type") {
  const Tensor x = floats({3}, {-5, 1, 9});
  check_floats(apply(10, "Clip", {x}, {{"min", 0.0F}, {"max", 6.0F}}), {3}, {0, 1, 6});
  check_floats(apply(10, "Clip", {x}, {{"max", 6.0F}}), {3}, {-5, 1, 6});
  CHECK(values_of<float>(apply(10, "Clip", {floats({2}, {-INFINITY, INFINITY})},
                               {{"min", 0.0F}})) == Floats{0, std::numeric_limits<float>::max()});
  check_floats(apply(10, "Pad", {x}, {{"pads", Ints{1, 0}}}), {4}, {0, -5, 1, 9});
  check_floats(apply(10, "Pad", {x}, {{"pads", Ints{1, 0}}, {"mode", "reflect"}}), {4},
               {1, -5, 1, 9});
  const double wide[] = {-5, 9};
  CHECK(values_of<double>(apply(10, "Clip", {unwrap(Tensor::copy_of({wide, {2}}))},
                                {{"min", 0.5F}})) == std::vector{0.5, 9.0});
  CHECK(values_of<int64_t>(apply(10, "Pad", {longs({1}, {4})},
                                 {{"pads", Ints{0, 1}}, {"value", 7.0F}})) == Ints{4, 7});
}

TEST_CASE("Dropout's mask was a number before opset 10") {
  const Tensor x = floats({2}, {3, 4});
  const std::vector<Tensor> old = run(single(7, "Dropout", {x}, {{"ratio", 0.9F}}, 2), {x});
  check_floats(old[0], {2}, {3, 4});
  check_floats(old[1], {2}, {1, 1});
  CHECK(run(single(11, "Dropout", {x}, {{"ratio", 0.9F}}, 2), {x})[1].data_type() ==
        DataType::boolean);
}

TEST_CASE("the Softmax family spanned all axes from `axis` on before opset 13") {
  const Tensor x = floats({1, 2, 2}, {0, std::log(2.0F), std::log(3.0F), std::log(4.0F)});
  check_floats(apply(12, "Softmax", {x}), {1, 2, 2}, {0.1F, 0.2F, 0.3F, 0.4F});
  check_floats(apply(12, "Softmax", {x}, {{"axis", -2}}), {1, 2, 2}, {0.1F, 0.2F, 0.3F, 0.4F});
  check_floats(apply(12, "LogSoftmax", {x}), {1, 2, 2},
               {std::log(0.1F), std::log(0.2F), std::log(0.3F), std::log(0.4F)});
  check_floats(apply(12, "Hardmax", {x}), {1, 2, 2}, {0, 0, 0, 1});
  check_floats(apply(12, "Hardmax", {x}, {{"axis", 2}}), {1, 2, 2}, {0, 1, 0, 1});
  check_floats(apply(13, "Hardmax", {x}, {{"axis", 1}}), {1, 2, 2}, {0, 0, 1, 1});
  check_floats(apply(12, "Softmax", {floats({0, 2, 2}, {})}), {0, 2, 2}, {});
  CHECK(imported(single(12, "Softmax", {x}, {{"axis", -1}})).layers().size() == 3);
}

TEST_CASE("Upsample and the older forms of Resize") {
  const Tensor x = floats({1, 2}, {1, 3});
  check_floats(apply(7, "Upsample", {x}, {{"scales", Floats{1, 3}}}), {1, 6}, {1, 1, 1, 3, 3, 3});
  const Tensor twice = floats({2}, {1, 2});
  check_floats(apply(9, "Upsample", {x, twice}, {{"mode", "linear"}}), {1, 4}, {1, 2, 3, 3});
  check_floats(apply(10, "Resize", {x, twice}, {{"mode", "linear"}}), {1, 4}, {1, 2, 3, 3});
  check_floats(apply(10, "Resize", {x, twice}), {1, 4}, {1, 1, 3, 3});
  check_floats(
      apply(10, "Resize", {floats({2, 4}, {1, 2, 3, 4, 5, 6, 7, 8}), floats({2}, {2, 0.6F})}),
      {4, 2}, {1, 3, 1, 3, 5, 7, 5, 7});
  const Tensor none = floats({0}, {});
  check_floats(apply(11, "Resize", {x, none, none, longs({2}, {1, 4})}), {1, 4}, {1, 1, 3, 3});
  check_floats(apply(11, "Resize", {x, none, twice},
                     {{"coordinate_transformation_mode", "tf_half_pixel_for_nn"}}),
               {1, 4}, {1, 3, 3, 3});
}

TEST_CASE("BatchNormalization with parameters for each position") {
  const Tensor x = floats({1, 2, 2}, {1, 2, 3, 4});
  const Tensor ones = floats({2, 2}, {1, 1, 1, 1});
  const std::vector<Tensor> inputs{x, floats({2, 2}, {1, 2, 3, 4}), ones, ones,
                                   floats({2, 2}, {1, 4, 4, 16})};
  check_floats(apply(7, "BatchNormalization", inputs, {{"spatial", 0}, {"epsilon", 0.0F}}),
               {1, 2, 2}, {1, 2, 4, 4});
  const Tensor channels = floats({2}, {1, 4});
  for (const int spatial : {0, 1}) {
    check_floats(apply(7, "BatchNormalization", {x, channels, channels, channels, channels},
                       {{"spatial", spatial}, {"epsilon", 0.0F}}),
                 {1, 2, 2}, {1, 2, 2, 4});
  }
  check_refused(single(9, "BatchNormalization", inputs, {}, 5), ErrorCode::unsupported,
                {"training"});
}

TEST_CASE("GroupNormalization had a scale and a bias for each group") {
  check_floats(apply(18, "GroupNormalization",
                     {floats({1, 4, 1}, {0, 2, 1, 7}), floats({2}, {2, 3}), floats({2}, {10, 20})},
                     {{"num_groups", 2}, {"epsilon", 0.0F}}),
               {1, 4, 1}, {8, 12, 17, 23});
}

TEST_CASE("Scatter is ScatterElements") {
  check_floats(apply(9, "Scatter", {one_to_six(), longs({2, 1}, {2, 0}), floats({2, 1}, {8, 9})},
                     {{"axis", 1}}),
               {2, 3}, {1, 2, 8, 9, 5, 6});
}

TEST_CASE("a negative index of OneHot selected nothing before opset 11") {
  const std::vector<Tensor> inputs{longs({2}, {-1, 0}), longs({}, {2}), floats({2}, {0, 1})};
  check_floats(apply(9, "OneHot", inputs), {2, 2}, {0, 0, 1, 0});
  check_floats(apply(11, "OneHot", inputs), {2, 2}, {0, 1, 1, 0});
}

TEST_CASE("DFT's axis was an attribute, and 1 by default") {
  const Tensor x = floats({1, 2, 1, 1}, {3, 1});
  check_floats(apply(17, "DFT", {x}), {1, 2, 1, 2}, {4, 0, 2, 0});
  check_floats(apply(17, "DFT", {x}, {{"axis", 2}}), {1, 2, 1, 2}, {3, 0, 1, 0});
}

TEST_CASE("GridSample's modes had other names") {
  const std::vector<Tensor> inputs{floats({1, 1, 1, 2}, {2, 4}), floats({1, 1, 1, 2}, {0, 0})};
  check_floats(apply(16, "GridSample", inputs, {{"mode", "bilinear"}}), {1, 1, 1, 1}, {3});
  const Model model = imported(single(16, "GridSample", inputs, {{"mode", "bicubic"}}));
  CHECK(*layer_of(model, "node").attribute<std::string>("mode") == "cubic");
}

TEST_CASE("RoiAlign did not shift by half a pixel before opset 16") {
  const std::vector<Tensor> inputs{floats({1, 1, 1, 4}, {0, 1, 2, 3}), floats({1, 4}, {1, 0, 3, 1}),
                                   longs({1}, {0})};
  check_floats(apply(10, "RoiAlign", inputs, {{"sampling_ratio", 1}}), {1, 1, 1, 1}, {2});
  check_floats(apply(16, "RoiAlign", inputs, {{"sampling_ratio", 1}}), {1, 1, 1, 1}, {1.5F});
}

TEST_CASE("a form of the wrong opset is refused, never ignored") {
  const Tensor x = one_to_six();
  check_refused(single(9, "Slice", {x}), invalid, {"Slice 'node'", "'starts' is missing"});
  check_refused(single(9, "TopK", {x}, {{"k", 1.0F}}), invalid, {"'k'", "an integer", "a float"});
  check_refused(single(10, "Clip", {x, x}), invalid, {"at most 1 inputs"});
  check_refused(single(10, "Resize", {x}), invalid, {"input 1 is missing"});
  check_refused(single(13, "Squeeze", {x}, {{"axes", Ints{0}}}), ErrorCode::unsupported,
                {"'axes'"});
}

TEST_CASE("FusedConv adds before it activates") {
  const Tensor x = floats({1, 1, 3}, {-4, 1, 4});
  const Tensor w = floats({1, 1, 1}, {2});
  check_floats(apply_fused("FusedConv", {x, w, floats({1}, {1})}, {{"activation", "Relu"}}),
               {1, 1, 3}, {0, 3, 9});
  check_floats(apply_fused("FusedConv", {x, w, Tensor(), x},
                           {{"activation", "Clip"}, {"activation_params", Floats{-1, 6}}}),
               {1, 1, 3}, {-1, 3, 6});
  check_floats(
      apply_fused("FusedConv", {x, w},
                  {{"activation", "HardSigmoid"}, {"activation_params", Floats{0.1F, 0.3F}}}),
      {1, 1, 3}, {0, 0.5F, 1});
  check_refused(fused("FusedConv", {x, w}, {{"activation", "Clip"}}), ErrorCode::invalid_model,
                {"2 activation_params"});
  check_refused(fused("FusedConv", {x, w}, {{"activation", "Odd"}}), ErrorCode::unsupported,
                {"'Odd'"});
}

TEST_CASE("FusedGemm") {
  const std::vector<Tensor> inputs{floats({1, 2}, {1, 2}), floats({2, 2}, {1, -1, 1, 1})};
  check_floats(
      apply_fused("FusedGemm", inputs,
                  {{"transB", 1}, {"activation", "LeakyRelu"}, {"activation_alpha", 0.5F}}),
      {1, 2}, {-0.5F, 3});
  check_floats(
      apply_fused(
          "FusedGemm", inputs,
          {{"activation", "ScaledTanh"}, {"activation_alpha", 2.0F}, {"activation_beta", 0.5F}}),
      {1, 2}, {2 * std::tanh(1.5F), 2 * std::tanh(0.5F)});
}

TEST_CASE("FusedMatMul") {
  const Tensor column = floats({2, 1}, {1, 10});
  check_floats(apply_fused("FusedMatMul", {one_to_six(), column}, {{"transA", 1}, {"alpha", 2.0F}}),
               {3, 1}, {82, 104, 126});
  const Tensor cube = floats({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Tensor row = floats({1, 2}, {1, 10});
  check_floats(apply_fused("FusedMatMul", {cube, row}, {{"transB", 1}}), {2, 2, 1},
               {21, 43, 65, 87});
  check_floats(apply_fused("FusedMatMul", {cube, column}, {{"transBatchA", 1}}), {2, 2, 1},
               {21, 65, 43, 87});
  check_floats(apply_fused("FusedMatMul", {cube, column}, {{"transBatchA", 1}, {"transA", 1}}),
               {2, 2, 1}, {51, 62, 73, 84});
}

TEST_CASE("ONNX Runtime's Gelu") {
  check_floats(apply_fused("Gelu", {floats({2}, {-1, 1})}), {2}, {-0.15865526F, 0.84134474F});
}

}  // namespace
}  // namespace hunch::test
