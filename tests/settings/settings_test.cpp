// The settings file, and the edits that it asks for.
#include <doctest/doctest.h>

#include <clocale>
#include <cmath>

#include "base/failure.h"
#include "hunch/import_settings.h"
#include "support/net.h"
#include "support/run_layer.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

template <class T>
void check_refusal(const Result<T>& result, std::string_view part) {
  INFO("expected: ", std::string(part));
  REQUIRE(!result);
  CHECK_MESSAGE(result.error().message.find(part) != std::string::npos, result.error().message);
}

Result<Model> with_json(const Model& model, std::string_view json) {
  return apply_settings(model, unwrap(ImportSettings::from_json(json)));
}

TEST_CASE("settings survive saving, and only what was set is written") {
  const ImportSettings all = unwrap(ImportSettings::load_for("tests/asset/format1/agent.onnx"));
  const TemporaryFolder folder;
  const std::string source = folder.path("caf\xc3\xa9 1.onnx");
  CHECK(unwrap(ImportSettings::load_for(source)) == ImportSettings());
  check_refusal(ImportSettings::load(source), source);
  unwrap(all.save(ImportSettings::path_for(source)));
  CHECK(unwrap(ImportSettings::load_for(source)) == all);
  CHECK(unwrap(all.to_json()).find("0.485\n") != std::string::npos);
  CHECK(unwrap(ImportSettings().to_json()) == "{\n  \"version\": 1\n}\n");

  const ImportSettings nan{.inputs = {{"x", {.texture = TextureOptions{.scale = NAN}}}}};
  check_refusal(nan.save(ImportSettings::path_for(source)), "'scale'");
  check_refusal(ImportSettings{.metadata = {{"a", "\xff"}}}.to_json(), "UTF-8");
  CHECK(unwrap(ImportSettings::load_for(source)) == all);
}

TEST_CASE("a byte-order mark, CRLF, UTF-16 and the locale change nothing") {
  const std::u16string wide =
      u"\uFEFF{\r\n\"inputs\": {\"\u00e9\": {\"texture\": {\"scale\": 0.5}}}}\r\n";
  std::string little;
  std::string big;
  for (const char16_t unit : wide) {
    little += {static_cast<char>(unit & 0xFFU), static_cast<char>(unit >> 8U)};
    big += {static_cast<char>(unit >> 8U), static_cast<char>(unit & 0xFFU)};
  }
  const std::string utf8 =
      "\xEF\xBB\xBF{\r\n\"inputs\": {\"\xc3\xa9\": {\"texture\": {\"scale\": 0.5}}}}\r\n";
  const ImportSettings expected{
      .inputs = {{"\xc3\xa9", {.texture = TextureOptions{.scale = 0.5F}}}}};
  // Those with a decimal comma are tried where they are installed.
  for (const char* locale : {"de_DE.UTF-8", "de-DE", "C"}) {
    (void)std::setlocale(LC_ALL, locale);  // NOLINT(concurrency-mt-unsafe)
    for (const std::string& json : {utf8, little, big, unwrap(expected.to_json())}) {
      CHECK(unwrap(ImportSettings::from_json(json)) == expected);
    }
  }
}

TEST_CASE("a wrong settings file is refused with the place and the cause") {
  const std::string deep(100'000, '[');
  std::string wide = R"({"metadata": {)";
  for (int i = 0; i <= 10'000; ++i) wide += text(R"("{}": "",)", i);
  for (const auto& [json, cause] : std::initializer_list<std::pair<std::string_view, const char*>>{
           {"", "end of input"},
           {"[]", "expected an object"},
           {"{\n\"weights\" 1}", "line 2"},
           {deep, "nests"},
           {wide, "more than 10000 keys"},
           {R"({"weigths": "f16"})", "unknown key 'weigths'; the keys here are weights,"},
           {R"({"inputs": {"x": {"texture": {"men": [1]}}}})",
            "'inputs': 'x': 'texture': unknown key 'men'"},
           {R"({"weights": "f16", "weights": "int8"})", "'weights' is repeated"},
           {R"({"weights": "int4"})", "expected one of f32, f16, int8, found \"int4\""},
           {R"({"dimensions": {"n": 1.5}})", "'n': expected a whole number"},
           {R"({"dimensions": {"n": 9223372036854775808}})", "a whole number of 64 bits"},
           {R"({"inputs": {"x": {"texture": {"width": 4294967296}}}})",
            "a whole number of 32 bits"},
           {R"({"inputs": {"x": {"texture": {"scale": 1e99}}}})", "1e99"},
           {R"({"inputs": {"x": {"texture": {"mean": [1, 2, 3, 4, 5]}}}})", "at most 4"},
           {R"({"keep_outputs": ["a", 2]})", "item 1: expected a string, found 2"},
           {R"({"version": 3, "new": true})", "newer Hunch, and has version 3"}}) {
    check_refusal(ImportSettings::from_json(json), cause);
  }
}

/// "0" = relu(x + memory), "1" = memory + 1, "2" = -other.
Model recurrent_model() {
  Net net;
  Slot memory = net.input("memory", {"n", 2});
  net.output(net.add("Relu", {net.add("Add", {net.input("x", {"n", Dimension()}), memory})}));
  net.output(net.add("Add", {memory, net.scalar(1)}));
  net.output(net.add("Neg", {net.input("other", {1}, DataType::int32)}));
  return std::move(net.model);
}

TEST_CASE("settings fix dimensions, and keep chosen outputs with the state that they need") {
  const Model model = unwrap(with_json(recurrent_model(), R"({
      "dimensions": {"n": 1}, "keep_outputs": ["Add0"], "metadata": {"run": "7"},
      "inputs": {"x": {"shape": [-1, 2]}, "memory": {"feed_back": {"output": "1", "values": [3, 4]}}},
      "outputs": {"Add0": {"labels": ["a", "b"]}}})"));
  CHECK(join(model.inputs(), " ", [](const Port& port) { return to_string(port.descriptor); }) ==
        "float32 [1, 2] float32 [1, 2]");
  CHECK(join(model.outputs(), " ", [](const Port& port) { return port.name; }) == "1 Add0");
  CHECK(model.outputs()[1].labels.size() == 2);
  CHECK(model.metadata().at("run") == "7");
  Worker worker = unwrap(Context().make_worker(model));
  CHECK(numbers(run(worker, {{"x", floats({1, 2}, {-10, 10})}})[1]) == std::vector<double>{-7, 14});
  CHECK(numbers(run(worker)[1]) == std::vector<double>{-6, 15});
}

TEST_CASE("settings that the model does not fit are refused") {
  const Model model = recurrent_model();
  for (const auto& [json, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"({"dimensions": {"m": 1}})", "no input has a dimension named 'm'"},
           {R"({"keep_outputs": ["z"]})", "named 'z'"},
           {R"({"inputs": {"z": {}}})", "no input named 'z'"},
           {R"({"outputs": {"z": {}}})", "no output named 'z'"},
           {R"({"inputs": {"memory": {"shape": [1, 3]}}})", "cannot have the shape [1, 3]"},
           {R"({"inputs": {"x": {"shape": [1]}}})", "cannot have the shape [1]"},
           {R"({"inputs": {"x": {"texture": {}}}})", "input 'x': an image cannot become"},
           {R"({"inputs": {"x": {"bake_normalization": true}}})", "no texture options"},
           {R"({"inputs": {"other": {"feed_back": {"output": "2", "values": [0.5]}}}})",
            "fit int32"},
           {R"({"inputs": {"memory": {"feed_back": {"output": "1", "values": [1, 2, 3]}}}})",
            "needs 1 or 2 values"},
           {R"({"inputs": {"memory": {"feed_back": {"output": "1", "shape": [99999999999, 2]}}}})",
            "raise tensor_bytes"}}) {
    check_refusal(with_json(model, json), cause);
  }
}

TEST_CASE("baked normalisation gives what the texture options did") {
  const std::array<uint8_t, 18> pixels{0,  10, 20, 255, 128, 1, 9,  8, 7,
                                       50, 60, 70, 1,   2,   3, 99, 0, 200};
  const ImageView image{pixels.data(), 3, 2, PixelFormat::rgb8};
  for (const std::vector<Dimension>& shape :
       {std::vector<Dimension>{"n", 3, "h", "w"}, {"h", "w", 3}}) {
    Net net;
    net.output(net.add("Abs", {net.input("x", shape)}));
    ImportSettings settings;
    settings.inputs["x"].texture = {.swizzle = {Channel::blue, Channel::green, Channel::red},
                                    .scale = 255,
                                    .mean = {100, 110, 120},
                                    .deviation = {50, 60, 70, 1}};
    const auto result_of = [&](const Model& model) {
      Worker worker = unwrap(Context().make_worker(model));
      unwrap(worker.set_input("x", image));
      return run(worker)[0];
    };
    const Tensor expected = result_of(unwrap(apply_settings(net.model, settings)));
    CHECK(numbers(expected)[0] == doctest::Approx(80.0 / 50));
    settings.inputs["x"].bake_normalization = true;
    const Model baked = unwrap(apply_settings(net.model, settings));
    CHECK(baked.inputs()[0].texture ==
          TextureOptions{.swizzle = {Channel::blue, Channel::green, Channel::red}});
    CHECK(difference(result_of(baked), expected, {1e-6}) == "");
  }
}

}  // namespace
}  // namespace hunch::test
