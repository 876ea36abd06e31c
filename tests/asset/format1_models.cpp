#include "format1_models.h"

#include <doctest/doctest.h>

namespace hunch::test {
namespace {

const TensorDescriptor quantized_image = TensorDescriptor(DataType::int8, {"batch", 2, Dimension()})
                                             .set_layout(Layout::nhwc)
                                             .set_target(Target::gpu)
                                             .set_quantization({{0.5F, 2}, {-1, 3}, 0});

Tensor weights() {
  const float values[] = {1, 2, 3};
  return *Tensor::copy_of({values, {3}});
}

TextureOptions unusual_texture() {
  return {.layout = Layout::nhwc,
          .width = 2,
          .height = 1,
          .channels = 3,
          .swizzle = {Channel::blue, Channel::green, Channel::red},
          .flip_y = true,
          .image_space = ColorSpace::linear,
          .tensor_space = ColorSpace::linear,
          .scale = 255,
          .mean = {1, 2, 3, 0.485F},
          .deviation = {1, 2, 4, 1},
          .crop = {1, 2, 3, 4, 0.5F},
          .fit = Fit::letterbox,
          .fill = {1, 0.5F, 0, 1}};
}

}  // namespace

Model everything() {
  Model inner;
  REQUIRE(inner.add_output("out", inner.add_constant("twin", weights())));
  Model model;
  model.set_name("all");
  REQUIRE(model.remove((*model.add_input("gone", {}))->layer()));
  OutputSlot* x = *model.add_input("x", quantized_image);
  Layer& layer =
      **model.add_layer("Custom", "custom", {x, nullptr, &model.add_constant("w", weights())}, 2);
  layer.set_attribute("integer", int64_t{-7})
      .set_attribute("real", -0.0F)
      .set_attribute("text", std::string("a\0b", 3))
      .set_attribute("integers", std::vector<int64_t>{1, INT64_MIN})
      .set_attribute("reals", std::vector<float>{0.25F})
      .set_attribute("texts", std::vector<std::string>{"", "b"})
      .set_attribute("mask", *Tensor::zeros(DataType::boolean, {2}))
      .set_attribute("empty", *Tensor::zeros(DataType::float16, {0, 2}))
      .set_attribute("body", std::make_shared<const Model>(std::move(inner)));
  layer.set_flags(LayerFlags::preserve);
  layer.absorb(x->layer());
  layer.output(1).set_name("second");
  layer.output(1).set_descriptor({DataType::float32, {}});
  layer.input(2).override_descriptor(TensorDescriptor());
  REQUIRE(model.add_output("y", layer.output(1)));

  model.metadata() = {{"", ""}, {"licence", "MIT"}};
  REQUIRE(model.set_labels("y", {"cat", ""}));
  TextureOptions in_bytes = unusual_texture();
  in_bytes.raw = true;
  REQUIRE(model.set_input_texture("x", in_bytes));
  REQUIRE(model.add_output("next", **model.add_input("memory", {DataType::float32, {3}})));
  REQUIRE(model.feed_back("next", "memory", weights()));
  return model;
}

ImportSettings agent_settings() {
  const FeedBackSettings state{"next", std::vector<int64_t>{1, 16}, {0.5F}};
  return {.weights = WeightFormat::int8,
          .stand_ins = true,
          .dimensions = {{"batch", 1}},
          .keep_outputs = {"action"},
          .metadata = {{"licence", "MIT"}},
          .inputs = {{"eye", {{1, 1, 2, -1}, unusual_texture(), true}},
                     {"memory", {.feed_back = state}}},
          .outputs = {{"action", {{"left", "right"}, TextureOptions()}}}};
}

}  // namespace hunch::test
