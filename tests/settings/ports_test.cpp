// The names, labels, texture options and state that settings give to ports.
#include <doctest/doctest.h>

#include "base/failure.h"
#include "hunch/import.h"
#include "hunch/import_settings.h"
#include "support/onnx_writer.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

using Codes = std::vector<double>;

Result<Model> edited(const Model& model, std::string_view json) {
  return guarded([&] {
    const Model result = unwrap(apply_settings(model, unwrap(ImportSettings::from_json(json))));
    return unwrap(Model::load_memory(unwrap(result.serialize())));
  });
}

template <class T>
void check_cause(const Result<T>& result, std::string_view part) {
  REQUIRE_MESSAGE(!result, std::string(part));
  CHECK_MESSAGE(result.error().message.find(part) != std::string::npos, result.error().message);
}

std::string both_names(const std::vector<Port>& ports) {
  return join(ports, " ", [](const Port& port) { return text("{}/{}", port.name, port.tensor); });
}

/// The first output for grey 64 beside white.
Codes for_greys(const Model& model, const TextureOptions& options = {}) {
  const uint8_t greys[] = {64, 255};
  Worker worker = unwrap(Context().make_worker(model));
  unwrap(worker.set_input("x", {greys, 2, 1, PixelFormat::r8}, options));
  return numbers(run(worker)[0]);
}

Codes two_pixels(double dark, double light) { return {dark, dark, dark, light, light, light}; }

Model identity_of(const TensorDescriptor& port) {
  Model model;
  unwrap(model.add_output("y", *unwrap(model.add_input("x", port))));
  return model;
}

const TensorDescriptor float_pixels =
    TensorDescriptor(DataType::float32, {1, 1, 2, 3}).set_layout(Layout::nhwc);
const TensorDescriptor int8_pixels = TensorDescriptor(float_pixels)
                                         .set_data_type(DataType::int8)
                                         .set_quantization({{1 / 128.0f}, {0}});

/// steer = -obs and brake = |obs|, with the tensors of a TFLite signature.
Model driver() {
  Net net;
  Slot obs = net.input("obs", {1, 2});
  unwrap(net.model.add_output("steer", *net.add("Neg", {obs})));
  unwrap(net.model.add_output("brake", *net.add("Abs", {obs})));
  unwrap(net.model.set_input_tensor_name("obs", "serving_default_obs:0"));
  unwrap(net.model.set_output_tensor_name("steer", "Call:2"));
  unwrap(net.model.set_output_tensor_name("brake", "Call:0"));
  return std::move(net.model);
}

TEST_CASE("a port is found by its tensor's name, unless another port is named so") {
  Model model = unwrap(edited(driver(), "{}"));
  CHECK(both_names(model.outputs()) == "steer/Call:2 brake/Call:0");
  const auto output = [&](const char* name) {
    Worker worker = unwrap(Context().make_worker(model));
    run(worker, {{"serving_default_obs:0", floats({1, 2}, {1, -2})}});
    return numbers(unwrap(worker.output(name)));
  };
  CHECK(output("Call:2") == Codes{-1, 2});
  unwrap(model.rename_output("brake", "Call:2"));
  CHECK(output("Call:2") == Codes{1, 2});
  unwrap(model.set_labels("Call:2", {"a", "b"}));
  CHECK(model.outputs()[1].labels.size() == 2);
  check_cause(model.rename_output("steer", "Call:2"), "the name is taken");
  check_cause(model.set_labels("", {}), "no output named ''");
}

TEST_CASE("settings name ports by their tensors, and rename any port") {
  const Model by_tensor = unwrap(edited(driver(), R"({"version": 1, "keep_outputs": ["Call:0"],
      "inputs": {"serving_default_obs:0": {"feed_back": {"output": "Call:2"}}},
      "outputs": {"Call:0": {"labels": ["a", "b"]}}})"));
  CHECK(both_names(by_tensor.outputs()) == "steer/Call:2 brake/Call:0");
  CHECK(by_tensor.outputs()[1].labels.size() == 2);
  CHECK(by_tensor.feed_backs().at(0).output == by_tensor.outputs()[0].id);

  CHECK(
      both_names(
          unwrap(edited(driver(),
                        R"({"outputs": {"steer": {"name": "brake"}, "brake": {"name": "steer"}}})"))
              .outputs()) == "brake/Call:2 steer/Call:0");
  const Model renamed = unwrap(edited(identity_of(float_pixels), R"({"keep_outputs": ["copy"],
      "inputs": {"x": {"name": "frame"}}, "outputs": {"y": {"name": "copy"}}})"));
  CHECK(both_names(renamed.inputs()) == "frame/x");
  CHECK(both_names(renamed.outputs()) == "copy/y");
  CHECK(for_greys(renamed)[3] == 1);
  check_cause(edited(driver(), R"({"outputs": {"steer": {"name": "brake"}}})"),
              "two outputs the name 'brake'");
  check_cause(edited(driver(), R"({"outputs": {"steer": {}, "Call:2": {}}})"),
              "for the same output");
}

TEST_CASE("only settings that use a new key are written as version 2") {
  for (const auto& [json, version] :
       {std::pair(R"({"signature": "drive"})", 2),
        {R"({"inputs": {"x": {"name": "a"}}})", 2},
        {R"({"outputs": {"y": {"texture": {"raw": false}}}})", 2},
        {R"({"inputs": {"x": {"texture": {"flip_y": false, "mean": 0, "crop": {}, "fill": [1]}}}})",
         1}}) {
    const ImportSettings settings = unwrap(ImportSettings::from_json(json));
    const std::string written = unwrap(settings.to_json());
    CHECK(written.starts_with(text("{{\n  \"version\": {},", version)));
    CHECK(unwrap(ImportSettings::from_json(written)) == settings);
  }
}

TEST_CASE("settings override the source's texture options, and one value is for all channels") {
  Model source = identity_of(float_pixels);
  const auto white_with = [&](std::string_view texture, bool bake = false) {
    const Codes all = for_greys(unwrap(
        edited(source, text(R"({{"inputs": {{"x": {{"texture": {}, "bake_normalization": {}}}}}}})",
                            texture, bake ? "true" : "false"))));
    CHECK(all[3] == all[5]);
    return all[5];
  };
  CHECK(white_with(R"({"mean": [0.5], "deviation": [0.25]})") == 2);
  unwrap(source.set_input_texture("x", TextureOptions{.mean = {0.5f}, .deviation = {0.25f}}));
  CHECK(white_with(R"({"flip_y": true})") == 2);
  CHECK(white_with(R"({"flip_y": true})", true) == 2);
  CHECK(white_with(R"({"mean": [0]})") == 4);
  CHECK(white_with(R"({"scale": 255})") == 255);
  check_cause(edited(source, R"({"inputs": {"x": {"texture": {"mean": [1, 2]}}}})"),
              "the mean has 2 values");
}

TEST_CASE("settings normalise and then quantise, as for the float twin") {
  const Model model = unwrap(edited(
      identity_of(int8_pixels),
      R"({"version": 1, "inputs": {"x": {"texture": {"mean": [0.5], "deviation": [0.5]}}}})"));
  CHECK(for_greys(model) == two_pixels(-64, 127));
  const Model coarse =
      unwrap(edited(identity_of(TensorDescriptor(int8_pixels).set_quantization({{0.1f}, {0}})),
                    R"({"inputs": {"x": {"texture": {"mean": [0.5], "deviation": [0.5]}}}})"));
  CHECK(for_greys(coarse) == two_pixels(-5, 10));
}

// The release's `hunch import` wrote both files, for a model with the ports `int8_pixels`.
TEST_CASE("released assets and settings that normalise into bytes keep their meaning") {
  const std::string path = "tests/asset/format1/bytes.hunch";
  const Model released = unwrap(Model::load(path));
  const Model saved_again = unwrap(Model::load_memory(unwrap(released.serialize())));
  const Model imported =
      unwrap(apply_settings(identity_of(int8_pixels),
                            unwrap(ImportSettings::load("tests/asset/format1/bytes.import.json"))));
  for (const Model* model : {&released, &saved_again, &imported}) {
    const Codes bytes = two_pixels((64 - 10) / 2.0F - 128, 122 - 128);
    CHECK(for_greys(*model) == bytes);
    CHECK(for_greys(*model, {.flip_y = true}) == bytes);
    CHECK(for_greys(*model, *model->inputs()[0].texture) == bytes);
    CHECK(for_greys(*model, {.mean = {0.5f}}) == two_pixels(-32, 64));
    std::array<uint8_t, 2> pixels{};
    unwrap(tensor_to_image(tensor(DataType::int8, {1, 1, 2, 3}, two_pixels(-88, 72)),
                           model->outputs()[0], {pixels.data(), 2, 1, PixelFormat::r8}));
    CHECK(pixels == std::array<uint8_t, 2>{51, 255});
  }
  CHECK(released.outputs()[0].labels.size() == 7);  // which fits none of its axes
}

TEST_CASE("an asset keeps second names, given defaults and quantised normalisation") {
  const Model model = unwrap(Model::load("tests/asset/format1/quantized.hunch"));
  CHECK(both_names(model.inputs()) == "frame/x");
  CHECK(model.inputs()[0].texture ==
        TextureOptions{.flip_y = false, .mean = {0.5f}, .deviation = {0.5f}});
  CHECK(for_greys(model) == two_pixels(-64, 127));
}

TEST_CASE("the integer ports of an ONNX model show the quantisation of the layers beside them") {
  const TensorDescriptor bytes(DataType::uint8, {1, 1, 2, 3});
  const OnnxModel file{.graph = {.inputs = {{"x", bytes}, {"mixed", bytes}},
                                 .initializers = {{"s", floats({}, {1 / 64.0})},
                                                  {"z", tensor(DataType::uint8, {}, {100})},
                                                  {"t", floats({}, {0.125})}},
                                 .nodes = {{"Identity", {"x"}, {"moved"}},
                                           {"DequantizeLinear", {"moved", "s", "z"}, {"real"}},
                                           {"QuantizeLinear", {"real", "t"}, {"y"}},
                                           {"DequantizeLinear", {"mixed", "s"}, {"a"}},
                                           {"DequantizeLinear", {"mixed", "t"}, {"b"}}},
                                 .outputs = {{"real"}, {"y", bytes}, {"a"}, {"b"}}}};
  const Model model = unwrap(edited(unwrap(import_model_memory(bytes_of(encode(file)))),
                                    R"({"keep_outputs": ["real", "y"]})"));
  CHECK(model.inputs()[0].descriptor.quantization() == Quantization{{1 / 64.0f}, {100}});
  CHECK(model.outputs()[1].descriptor.quantization() == Quantization{{0.125f}, {0}});
  CHECK(for_greys(model, {.layout = Layout::nhwc, .mean = {0.5f}, .deviation = {0.5f}}) ==
        two_pixels(-0.5, 1));
  CHECK(unwrap(import_model_memory(bytes_of(encode(file)))).inputs()[1].descriptor == bytes);
}

TEST_CASE("labels must fit an output of scores") {
  const auto fits = [](std::vector<Dimension> shape, size_t count) {
    return identity_of({DataType::float32, std::move(shape)})
        .set_labels("y", std::vector<std::string>(count))
        .ok();
  };
  CHECK((fits({"n", 10}, 10) && fits({10}, 10) && fits({1, 21, "h", "w"}, 21) &&
         fits({1, "classes"}, 7)));
  CHECK((fits({1, 1}, 2) && fits({1, 84, 8400}, 80) && fits({1, 100, 85}, 80) && fits({1, 3}, 0)));
  CHECK((!fits({"n", 10}, 11) && !fits({1, 1001}, 1000) && !fits({1, 10}, 1) && !fits({1, 10}, 6)));
  CHECK((!fits({1, "time", 29}, 28) && !fits({1, 1000, 1, 1}, 996) && !fits({1, 1}, 3) &&
         !fits({10}, 2)));
  CHECK((fits({1, 85, 22, 22}, 80) && fits({1, 255, 13, 13}, 80) && fits({1, 116, 8400}, 80) &&
         fits({1, 56, 8400}, 1) && fits({1, 256, 256, 1}, 2) && fits({1, 2016, 1}, 1)));
  CHECK((!fits({1, 84, 8400}, 1) && !fits({1, 21, 64, 64}, 1) && !fits({1, 1000, 1, 1}, 1) &&
         !fits({1, 85, 22, 22}, 91)));
  check_cause(edited(driver(), R"({"outputs": {"steer": {"labels": ["a", "b", "c"]}}})"),
              "3 labels for output 'steer', but it is");

  Net net;
  Slot best = net.add("Cast", {net.add("ArgMax", {net.input("x", {5})})}, {{"to", int64_t{1}}});
  best->set_descriptor({DataType::float32, {1}});
  net.output(best);
  CHECK(net.model.set_labels("0", std::vector<std::string>(5)));
}

TEST_CASE("a quantised state starts at the real value 0") {
  const Model model =
      identity_of(TensorDescriptor(DataType::int8, {"n", 2}).set_quantization({{0.5f}, {-100}}));
  for (const char* json :
       {R"({"inputs": {"x": {"feed_back": {"output": "y"}}}})",
        R"({"inputs": {"x": {"feed_back": {"output": "y", "shape": [1, 2]}}}})"}) {
    Worker worker = unwrap(Context().make_worker(unwrap(edited(model, json))));
    CHECK(numbers(run(worker)[0]) == Codes{-100, -100});
  }
}

/// The shape of the state after one run, in which `append` has joined a token to it.
template <class Append>
Shape after_one_token(std::vector<Dimension> state, const Shape& token, const Append& append) {
  Net net;
  Slot past = net.input("past", std::move(state));
  net.output(append(net, past, net.constant(net.noise(token))));
  Worker worker = unwrap(Context().make_worker(
      unwrap(edited(net.model, R"({"inputs": {"past": {"feed_back": {"output": "0"}}}})"))));
  const Shape first = run(worker)[0].shape();
  run(worker);
  unwrap(worker.reset_state());
  CHECK(run(worker)[0].shape() == first);
  return first;
}

TEST_CASE("a state that grows starts empty, and its batch at 1") {
  const Dimension any;
  const auto concat = [](Net& net, Slot a, Slot b, int64_t axis) {
    return net.add("Concat", {a, b}, {{"axis", axis}});
  };
  CHECK(after_one_token({any, 2, any, 4}, {1, 2, 1, 4}, [&](Net& net, Slot past, Slot token) {
          return concat(net, past, token, -2);
        }) == Shape{1, 2, 1, 4});
  // A window of the last 8, appended to in another layout.
  CHECK(after_one_token({any, any, 4}, {1, 1, 4}, [&](Net& net, Slot past, Slot token) {
          return net.slice(
              net.transpose(concat(net, net.transpose(past, {1, 0, 2}), token, 0), {1, 0, 2}), 1,
              -8, INT32_MAX);
        }) == Shape{1, 1, 4});
  // Keys and values stacked in one tensor.
  CHECK(after_one_token({2, "batch", "length", 4}, {1, 1, 4}, [&](Net& net, Slot past, Slot token) {
          const auto half = [&](int64_t index) {
            Slot part = net.add("Gather", {past, net.constant(longs({}, {index}))});
            return net.add("Unsqueeze", {concat(net, part, token, 1), net.list({0})});
          };
          return concat(net, half(0), half(1), 0);
        }) == Shape{2, 1, 1, 4});
  CHECK(after_one_token({any, 2, any, 4}, {1, 2, 1, 4}, [&](Net& net, Slot past, Slot token) {
          return &net.add("Attention", {token, token, token, nullptr, past, past}, {}, 3)
                      ->layer()
                      .output(1);
        }) == Shape{1, 2, 1, 4});
  // Only the names of the dimensions tell.
  CHECK(
      after_one_token({"batch", "past_length", 4}, {1, 1, 4}, [&](Net& net, Slot past, Slot token) {
        Slot next = net.add("Tanh", {concat(net, past, token, 1)});
        next->set_descriptor({DataType::float32, {"Tanh_dim_0", "total_length", 4}});
        return next;
      }) == Shape{1, 1, 4});
  // Only a trial tells.
  CHECK(after_one_token({any, any, 4}, {1, 1, 4}, [&](Net& net, Slot past, Slot token) {
          Slot batch = net.add("Add", {net.add("ReduceSum", {past, net.list({1})}), token});
          return net.add("Tanh", {concat(net, net.add("Neg", {past}), batch, 1)});
        }) == Shape{1, 1, 4});
  // The length has one name, although it grows.
  CHECK(after_one_token({1, "length", 4}, {1, 1, 4}, [&](Net& net, Slot past, Slot token) {
          Slot next = net.add("Tanh", {concat(net, past, token, 1)});
          next->set_descriptor({DataType::float32, {1, "length", 4}});
          return next;
        }) == Shape{1, 1, 4});
  // A delay line of fixed length.
  CHECK(after_one_token({"batch", 3}, {1, 1}, [&](Net& net, Slot past, Slot token) {
          return net.slice(concat(net, past, token, 1), 1, 1, 4);
        }) == Shape{1, 3});
}

}  // namespace
}  // namespace hunch::test
