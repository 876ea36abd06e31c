// What an imported model looks like, and what is refused.
#include <doctest/doctest.h>

#include <algorithm>

#include "base/failure.h"
#include "fixtures.h"
#include "hunch/context.h"
#include "hunch/custom_layer.h"
#include "support/net.h"

namespace hunch::test {
namespace {

Model import_fixture(std::string_view name, const ImportOptions& options = {}) {
  return unwrap(import_model_memory(tflite_fixture(name).file, options));
}

std::string port_names(const std::vector<Port>& ports) {
  return join(ports, " ", [](const Port& port) { return port.name; });
}

std::string types_in(const Model& model) {
  std::vector<std::string> types;
  for (const Layer* layer : model.layers()) {
    if (layer->input_count() > 0 && layer->type() != "Output") types.push_back(layer->type());
  }
  return join(types, " ");
}

size_t constant_bytes(const Model& model, DataType type) {
  size_t bytes = 0;
  for (const Layer* layer : model.layers()) {
    const Tensor* value = layer->constant();
    if (value && value->data_type() == type) bytes += value->bytes().size();
  }
  return bytes;
}

TEST_CASE("ports keep their type, shape, layout and quantisation") {
  const Model model = import_fixture("CONV_2D int8");
  CHECK(model.inputs()[0].descriptor == TensorDescriptor(DataType::int8, {1, 4, 4, 2})
                                            .set_layout(Layout::nhwc)
                                            .set_quantization({{0.02F}, {-9}}));
  CHECK(model.outputs()[0].descriptor == TensorDescriptor(DataType::int8, {1, 4, 4, 4})
                                             .set_layout(Layout::nhwc)
                                             .set_quantization({{0.06F}, {11}}));
  CHECK(to_string(import_fixture("CONV_2D dynamic").inputs()[0].descriptor) ==
        "float32 [?, ?, ?, 2] NHWC");
  CHECK(import_fixture("BATCH_MATMUL").inputs()[0].descriptor.layout() == Layout::unspecified);
}

TEST_CASE("ports get names that tell them apart") {
  const Model model = import_fixture("repeated and empty names");
  CHECK(port_names(model.inputs()) == "same same_2 input_2");
  CHECK(port_names(model.outputs()) == "same output_1 same_2");
}

TEST_CASE("an image is transposed only where convolutions start and end") {
  CHECK(types_in(import_fixture("CONV_2D after PAD")) == "Transpose Conv Pad Conv Transpose");
  CHECK(types_in(import_fixture("an atrous convolution")) ==
        "Transpose Conv SpaceToBatchNd Conv BatchToSpaceNd Transpose");
}

TEST_CASE("weights stay as small as the file has them") {
  const Model quantized = import_fixture("CONV_2D int8");
  CHECK(types_in(quantized) ==
        "Transpose DequantizeLinear DequantizeLinear DequantizeLinear Conv Relu QuantizeLinear "
        "Transpose");
  CHECK(constant_bytes(quantized, DataType::int8) == 4 * 3 * 3 * 2 + 2);
  CHECK(constant_bytes(import_fixture("CONV_2D float16"), DataType::float16) == 2 * 3 * 3 * 4 * 2);
}

TEST_CASE("a variable that changes is state, and one that does not is a constant") {
  const Fixture& fixture = tflite_fixture("variables");
  const Model model = import_fixture("variables");
  CHECK(port_names(model.inputs()) == "t0 history");
  CHECK(model.outputs().back().name == "history/next");
  Context context;
  Worker worker = unwrap(context.make_worker(model));
  const Inputs inputs = {{model.inputs()[0].name, fixture.runs[0].inputs[0]}};
  const Tensor& first = fixture.runs[0].outputs[0];
  CHECK(difference(run(worker, inputs)[0], first) == "");
  CHECK(difference(run(worker, inputs)[0], first) != "");
  unwrap(worker.reset_state());
  CHECK(difference(run(worker, inputs)[0], first) == "");
}

TEST_CASE("what cannot be imported is refused by name") {
  const auto refusal = [](std::string_view name, ErrorCode code) {
    const Result<Model> result = import_model_memory(tflite_fixture(name).file);
    REQUIRE(!result);
    CHECK(result.error().code == code);
    return result.error().message;
  };
  using enum ErrorCode;
  CHECK(refusal("unsupported operators", unsupported) ==
        "unsupported operators: Boost (custom, 1 node), LSH_PROJECTION (2 nodes)");
  CHECK(refusal("strings", unsupported) ==
        "tensor 0 't0': the element type 'strings' is not supported");
  CHECK(refusal("quant_spec", unsupported).ends_with("the option quant_spec is not supported"));
  CHECK(refusal("short constant", invalid_model)
            .ends_with("'bias': float32 [4] should have 4 elements, but has 3"));
  CHECK(refusal("unwritten tensor", invalid_model)
            .starts_with("NEG (operator 0, t1): tensor 0 'ghost': it is no input or constant"));
  CHECK(
      refusal("wrong scales", invalid_model).ends_with("2 scales for axis 1 of the shape [2, 3]"));
  CHECK(refusal("enormous state", limit_exceeded).find("raise tensor_bytes") != std::string::npos);
  CHECK(refusal("recursion", limit_exceeded).find("nested 65 deep") != std::string::npos);
}

TEST_CASE("an unknown operator can become a StandIn with its options") {
  const Model model = import_fixture("custom operator", {.stand_ins = true});
  REQUIRE(types_in(model) == "StandIn Neg");
  const Layer& layer = *model.find_layer("t1/StandIn");
  CHECK(*layer.attribute<std::string>(stand_in_type) == "Boost");
  CHECK(*layer.attribute<std::string>(stand_in_domain) == "tflite.custom");
  CHECK(*layer.attribute<float>("gain") == 2.5F);
  CHECK(*layer.attribute<int64_t>("taps") == 3);
  CHECK(*layer.attribute<std::string>("mode") == "wide");
  CHECK(layer.attribute<Tensor>("custom_options")->count() > 0);
  CHECK(import_model_memory(tflite_fixture("unsupported operators").file, {.stand_ins = true}));
}

TEST_CASE("a file may lie at any address") {
  std::vector<std::byte> shifted = tflite_fixture("CONV_2D int8").file;
  shifted.insert(shifted.begin(), std::byte{});
  const Model model = unwrap(import_model_memory(std::span(shifted).subspan(1)));
  CHECK(unwrap(model.serialize()) == unwrap(import_fixture("CONV_2D int8").serialize()));
}

TEST_CASE("a truncated file is refused") {
  for (const char* name : {"CONV_2D", "weights after the flatbuffer"}) {
    const std::vector<std::byte>& whole = tflite_fixture(name).file;
    // The last few bytes of a flatbuffer may be padding.
    for (auto end = whole.begin(); end < whole.end() - 4; ++end) {
      CHECK(!import_model_memory(std::vector(whole.begin(), end)));
    }
  }
}

TEST_CASE("a damaged file gives a model or an error of its own") {
  Dice dice;
  int refused = 0;
  for (const Fixture& fixture : tflite_fixtures()) {
    for (int attempt = 0; attempt < 40; ++attempt) {
      std::vector<std::byte> file = fixture.file;
      // Most of a file is small 32-bit numbers.
      const int64_t at = dice.between(8, std::ssize(file) - 1) & (dice.one_in(4) ? -1 : -4);
      file[at] = static_cast<std::byte>(dice.between(0, dice.one_in(2) ? 8 : 255));
      const Result<Model> model = import_model_memory(file, {.stand_ins = true});
      if (model) continue;
      ++refused;
      INFO(fixture.name, ": ", model.error().message);
      CHECK(model.error().code != ErrorCode::internal);
    }
  }
  CHECK(refused > std::ssize(tflite_fixtures()));
}

}  // namespace
}  // namespace hunch::test
