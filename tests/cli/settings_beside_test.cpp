// Whatever opens a source by its path applies the settings beside it, and only once.
#include <nlohmann/json.hpp>

#include "hunch/import.h"
#include "sandbox.h"
#include "tools/io/image.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

struct Beside : Sandbox {
  Beside() {
    write("m.onnx", relu_model({DataType::float32, {"n", 1, "h", "w"}}));
    write("white.png", as_text(io::encode_png({1, 1, 1, {io::Image::white}})));
    write("m.onnx.import.json", R"({"inputs": {"x": {"shape": [1, 1, 1, 2],
        "texture": {"scale": 10, "mean": [4]}, "bake_normalization": true}}})");
  }

  Model bare(std::string_view name) const {
    return unwrap(import_model_memory(bytes_of(read(name)), {.weights_folder = path("")}));
  }
  static std::vector<std::byte> asset_of(const Model& source, const ImportSettings& settings) {
    return unwrap(unwrap(apply_settings(source, settings)).serialize());
  }
};

TEST_CASE_FIXTURE(Beside, "run, bench, inspect and verify apply the settings beside a source") {
  succeeds({"run", "m.onnx", "-i", "white.png", "-o", "out"});
  CHECK(values_of<float>(io::decode_npy(bytes_of(read("out/y.npy")))) == std::vector<float>{6, 6});
  check_contains(succeeds({"bench", "m.onnx", "--seconds", "0"}), {"float32 [1, 1, 1, 2]"});
  const auto json = nlohmann::json::parse(succeeds({"inspect", "m.onnx", "--json"}));
  CHECK(json["inputs"][0]["shape"].dump() == "[1,1,1,2]");

  write("case/model.onnx", read("m.onnx"));
  write("case/model.onnx.import.json", read("m.onnx.import.json"));
  write("case/test_data_set_0/input_0.pb",
        encode_tensor("x", tensor_of<float>({1, 1, 1, 2}, {1, 0.5F})));
  write("case/test_data_set_0/output_0.pb",
        encode_tensor("y", tensor_of<float>({1, 1, 1, 2}, {6, 1})));
  succeeds({"verify", "case"});

  write("m.onnx.import.json", R"({"inputs": {"z": {"shape": [1]}}})");
  fails(1, {"run", "m.onnx", "-i", "white.png"}, {"m.onnx: its import settings", "'z'"});
  write("m.onnx.import.json", "{ broken");
  fails(1, {"inspect", "m.onnx"}, {"m.onnx.import.json"});
}

TEST_CASE_FIXTURE(Beside,
                  "import_model takes other settings in their place, and none for an asset") {
  CHECK(unwrap(import_model(path("m.onnx"))).inputs()[0].descriptor.fixed_shape() ==
        Shape{1, 1, 1, 2});
  const Model plain = unwrap(import_model(path("m.onnx"), {.settings = ImportSettings()}));
  CHECK(unwrap(plain.serialize()) == unwrap(bare("m.onnx").serialize()));
  unwrap(plain.save(path("m.onnx")));
  CHECK(!unwrap(import_model(path("m.onnx"))).inputs()[0].descriptor.fixed_shape());
}

TEST_CASE_FIXTURE(Beside, "apply_settings replaces what import_model has applied") {
  ImportSettings settings = unwrap(ImportSettings::load_for(path("m.onnx")));
  Model imported = unwrap(import_model(path("m.onnx")));
  CHECK(asset_of(imported, settings) == asset_of(bare("m.onnx"), settings));

  const Model from_memory =
      unwrap(import_model_memory(bytes_of(read("m.onnx")), {.settings = settings}));
  CHECK(asset_of(from_memory, settings) == asset_of(imported, settings));

  imported.set_name("edited");
  CHECK(unwrap(apply_settings(imported, settings)).name() == "edited");
  settings.inputs["x"].texture->scale = 2;
  settings.inputs["x"].shape = {1, 1, 3, 3};
  check_contains(error_of([&] { asset_of(imported, settings); }), {"ImportOptions::settings"});
  CHECK(asset_of(unwrap(import_model(path("m.onnx"))), settings) ==
        asset_of(bare("m.onnx"), settings));

  write("net.onnx", external_model());
  write("weights.bin", diagonal_weights(0.1F));
  write("net.onnx.import.json", R"({"weights": "int8"})");
  for (const WeightFormat weights : {WeightFormat::int8, WeightFormat::f16, WeightFormat::f32}) {
    CHECK(asset_of(unwrap(import_model(path("net.onnx"))), {.weights = weights}) ==
          asset_of(bare("net.onnx"), {.weights = weights}));
  }
}

TEST_CASE_FIXTURE(Beside, "run: --png uses the output's texture options") {
  write("rgb.onnx", relu_model({DataType::float32, {1, 3, 2, 2}}));
  write("rgb.onnx.import.json",
        R"({"outputs": {"y": {"texture": {"scale": 255, "swizzle": ["blue", "green", "red"]}}}})");
  write("x.npy", npy(tensor_of<float>({1, 3, 2, 2}, {1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3})));
  succeeds({"run", "rgb.onnx", "-i", "x.npy", "-o", "out", "--png"});
  std::vector<uint16_t> first = io::decode_image(bytes_of(read("out/y.png"))).samples;
  first.resize(3);
  CHECK(first == std::vector<uint16_t>{3 * 257, 2 * 257, 257});
}

}  // namespace
}  // namespace hunch::test
