// Writes the small assets that the C, Lua and C# tests run into the folder that it is given.
#include <cstdio>

#include "base/failure.h"
#include "hunch/model.h"

using namespace hunch;

namespace {

void add_result(Model& model, const char* type, const std::vector<OutputSlot*>& sources,
                const char* name, const TensorDescriptor& descriptor) {
  OutputSlot& result = unwrap(model.add_layer(type, "only", sources))->output();
  result.set_descriptor(descriptor);
  unwrap(model.add_output(name, result));
}

/// y = TYPE(x, memory), all float32 [batch, 2].
Model binary(const char* type) {
  Model model;
  const TensorDescriptor rows(DataType::float32, {"batch", 2});
  add_result(model, type,
             {unwrap(model.add_input("x", rows)), unwrap(model.add_input("memory", rows))}, "y",
             rows);
  unwrap(model.set_labels("y", {type, "\303\251t\303\251"}));
  model.metadata()["licence"] = "MIT";
  return model;
}

/// picked = values[index]; a run fails if that is out of range.
Model picker() {
  Model model;
  add_result(model, "Gather",
             {unwrap(model.add_input("values", {DataType::float16, {3}})),
              unwrap(model.add_input("index", {DataType::int64, {1}}))},
             "picked", {DataType::float16, {1}});
  return model;
}

/// Copies an image, but its input's own options turn it upside down.
Model flipper() {
  Model model;
  const TensorDescriptor image(DataType::float32, {1, 3, "height", "width"});
  add_result(model, "Relu", {unwrap(model.add_input("in", image))}, "out", image);
  unwrap(model.set_input_texture("in", TextureOptions{.layout = Layout::nchw, .flip_y = true}));
  return model;
}

/// out = in
Model passing(const TensorDescriptor& descriptor) {
  Model model;
  add_result(model, "Identity", {unwrap(model.add_input("in", descriptor))}, "out", descriptor);
  return model;
}

/// Its input's own options take grey 64 to (-1, -2, -4), and turn the image upside down.
Model normalizer() {
  Model model = passing({DataType::float32, {1, 3, "height", "width"}});
  unwrap(model.set_input_texture(
      "in",
      TextureOptions{.flip_y = true, .scale = 255, .mean = {128}, .deviation = {64, 32, 16}}));
  return model;
}

/// Passes int8 [batch, 2] on. Its ports have second names, as those of a TFLite signature do.
Model quantized(float scale, int64_t zero_point) {
  Model model = passing(
      TensorDescriptor(DataType::int8, {"batch", 2}).set_quantization({{scale}, {zero_point}}));
  unwrap(model.set_input_tensor_name("in", "serving_default_in:0"));
  unwrap(model.set_output_tensor_name("out", "PartitionedCall:0"));
  return model;
}

Model quantized_image(TextureOptions options) {
  Model model =
      passing(TensorDescriptor(DataType::int8, {1, 1, 1, 3}).set_quantization({{0.25F}, {10}}));
  options.layout = Layout::nhwc;
  unwrap(model.set_input_texture("in", options));
  return model;
}

Model noise() {
  Model model;
  const TensorDescriptor row(DataType::float32, {1, 2});
  add_result(model, "RandomUniformLike", {unwrap(model.add_input("in", row))}, "out", row);
  return model;
}

/// Has the ports of the manual's first programs, with a dynamic batch, and sees a ward in any ink.
Model batched_runes() {
  constexpr int64_t side = 32;
  std::vector<float> weights(2 * side * side);
  for (size_t i = 1; i < weights.size(); i += 2) weights[i] = 1;
  Model model;
  OutputSlot* ink = unwrap(model.add_input("ink", {DataType::float32, {"batch", 1, side, side}}));
  OutputSlot* flat = &unwrap(model.add_layer("Flatten", "flat", {ink}))->output();
  OutputSlot* matrix = &model.add_constant(
      "weights", unwrap(Tensor::copy_of({DataType::float32, {side * side, 2}, weights.data()})));
  OutputSlot* scores = &unwrap(model.add_layer("MatMul", "scores", {flat, matrix}))->output();
  add_result(model, "Softmax", {scores}, "spell", {DataType::float32, {"batch", 2}});
  unwrap(model.set_labels("spell", {"none", "ward"}));
  return model;
}

}  // namespace

int main(int argc, char** argv) {
  const Status status = guarded([&] {
    if (argc != 2) fail(ErrorCode::invalid_argument, "usage: make_binding_models FOLDER");
    const std::string folder = argv[1];
    unwrap(binary("Add").save(folder + "/sum.hunch"));
    unwrap(binary("Mul").save(folder + "/product.hunch"));
    unwrap(picker().save(folder + "/picker.hunch"));
    unwrap(flipper().save(folder + "/flipper.hunch"));
    unwrap(normalizer().save(folder + "/normalizer.hunch"));
    unwrap(quantized(0.5F, 3).save(folder + "/quantized.hunch"));
    unwrap(quantized(0.25F, -8).save(folder + "/requantized.hunch"));
    unwrap(quantized_image({}).save(folder + "/quantized_image.hunch"));
    unwrap(quantized_image({.scale = 100, .raw = true}).save(folder + "/raw_image.hunch"));
    const auto per_column =
        TensorDescriptor(DataType::uint8, {1, 2}).set_quantization({{0.5F, 4}, {1, 100}, -1});
    unwrap(passing(per_column).save(folder + "/per_column.hunch"));
    unwrap(noise().save(folder + "/noise.hunch"));
    unwrap(batched_runes().save(folder + "/batched_runes.hunch"));
  });
  if (!status) std::puts(status.error().message.c_str());
  return status ? 0 : 1;
}
