// Signatures, metadata and quantised ports. tests/tflite/files/make.py describes the models.
#include <nlohmann/json.hpp>

#include "hunch/import.h"
#include "platform/file.h"
#include "sandbox.h"
#include "tools/io/image.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

struct LiteFiles : Sandbox {
  LiteFiles() {
    for (const char* name : {"two_signatures.tflite", "colours.tflite", "colours_int8.tflite"}) {
      write(name, as_text(read_file(text("tests/tflite/files/{}", name)).bytes));
    }
    write("grey.png", as_text(io::encode_png({2, 2, 3, std::vector<uint16_t>(12, 64 * 257)})));
    write("5.npy", npy(tensor_of<float>({1}, {5})));
    write("3.npy", npy(tensor_of<float>({1}, {3})));
  }

  nlohmann::json json_of(Words arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(succeeds(arguments));
  }
  std::vector<float> written(const char* name) const {
    return values_of<float>(io::decode_npy(bytes_of(read(text("out/{}.npy", name)))));
  }
  void check_scores(Words arguments, const std::vector<float>& expected) const {
    arguments.insert(arguments.begin(), "run");
    arguments.insert(arguments.end(), {"-o", "out", "--floats"});
    succeeds(arguments);
    const std::vector<float> found = written("scores");
    REQUIRE(found.size() == expected.size());
    for (size_t i = 0; i < found.size(); ++i) CHECK(found[i] == doctest::Approx(expected[i]));
  }
};

TEST_CASE_FIXTURE(LiteFiles, "a signature gives the ports their names and order") {
  const auto json = json_of({"inspect", "two_signatures.tflite", "--signature", "drive"});
  CHECK(json["signatures"].dump() == R"(["drive","rest"])");
  CHECK(json["inputs"][0]["name"] == "own");
  CHECK(json["outputs"][0].dump() ==
        R"({"dtype":"float32","name":"brake","shape":[1],"tensor":"PartitionedCall:1"})");
  const auto report = json_of({"run", "two_signatures.tflite", "--signature", "drive", "-i",
                               "own=5.npy", "-i", "drive_rival:0=3.npy", "-o", "out"});
  CHECK(report["outputs"][1]["tensor"] == "PartitionedCall:0");
  CHECK(written("steer") == std::vector<float>{2});
  CHECK(written("brake") == std::vector<float>{8});
}

TEST_CASE_FIXTURE(LiteFiles, "of several signatures, one must be chosen") {
  const std::string file = "two_signatures.tflite";
  for (const Words& command : {Words{"inspect", file}, Words{"run", file}, Words{"bench", file},
                               Words{"import", file, "-o", "a.hunch"}}) {
    fails(1, command, {"'drive', 'rest'", "--signature"});
    Words wrong = command;
    wrong.insert(wrong.end(), {"--signature", "walk"});
    fails(1, wrong, {"no signature 'walk'", "'drive', 'rest'"});
  }
  write("sum.onnx", sum_model());
  fails(1, {"inspect", "sum.onnx", "--signature", "rest"}, {"no signature 'rest'"});

  write("case/model.tflite", read(file));
  write("case/test_data_set_0/input_0.pb", encode_tensor("x", tensor_of<float>({1}, {3})));
  write("case/test_data_set_0/output_0.pb", encode_tensor("y", tensor_of<float>({1}, {-3})));
  succeeds({"verify", "case", "--signature", "rest"});
  write("case/case.json", R"({"signature": "rest"})");
  succeeds({"verify", "case", "--via-asset"});

  succeeds({"import", file, "-o", "a.hunch", "--signature", "rest", "--save-settings"});
  for (const std::string& model : {file, std::string("a.hunch")}) {
    succeeds({"run", model, "-i", "5.npy", "-o", "out"});
    CHECK(written("y") == std::vector<float>{-5});
  }
  CHECK(json_of({"inspect", file, "--signature", "drive"})["inputs"].size() == 2);
}

TEST_CASE_FIXTURE(LiteFiles, "settings that name tensors and no signature are for the first") {
  write("two_signatures.tflite.import.json",
        R"({"version": 1, "keep_outputs": ["PartitionedCall:0"],
            "inputs": {"drive_own:0": {"shape": [1]}}})");
  succeeds({"import", "two_signatures.tflite", "-o", "a.hunch", "--shape", "own=1"});
  const std::vector<Port> outputs = unwrap(Model::load(path("a.hunch"))).outputs();
  REQUIRE(outputs.size() == 1);
  CHECK(outputs[0].name == "steer");
  CHECK(outputs[0].tensor == "PartitionedCall:0");
}

TEST_CASE_FIXTURE(LiteFiles, "the metadata's normalisation and labels become the asset's") {
  for (const char* model : {"colours.tflite", "colours_int8.tflite"}) {
    CAPTURE(model);
    succeeds({"import", model, "-o", "a.hunch"});
    CHECK(unwrap(Model::load(path("a.hunch"))).outputs()[1].labels ==
          Words{"red", "gr\xC3\xBCn", "blue, or nearly"});
    check_scores({"a.hunch", "-i", "grey.png", "--flip-y", "--png"}, {-1.2F, -1, -0.8F});
    CHECK(io::decode_image(bytes_of(read("out/copy.png"))).samples ==
          std::vector<uint16_t>(12, 64 * 257));
    check_scores({model, "-i", "grey.png", "--scale", "255", "--mean", "14", "--deviation", "100"},
                 {0.5F, 0.5F, 0.5F});
  }
  write("colours.tflite.import.json", R"({"inputs": {"input": {"texture": {"scale": 255}}}})");
  check_scores({"colours.tflite", "-i", "grey.png"}, {64, 64, 64});
}

TEST_CASE_FIXTURE(LiteFiles, "image options override a normalisation that the settings bake") {
  write("colours.tflite.import.json", R"({"inputs": {"image": {"bake_normalization": true}}})");
  check_scores({"colours.tflite", "-i", "grey.png"}, {-1.2F, -1, -0.8F});
  check_scores({"colours.tflite", "-i", "grey.png", "--mean", "0"}, {1.28F, 1.28F, 1.28F});
}

TEST_CASE_FIXTURE(LiteFiles, "labels that are cut off or damaged are an error, unless replaced") {
  std::string content = read("colours.tflite");
  write("cut.tflite", content.substr(0, content.find("PK\3\4")));
  fails(1, {"inspect", "cut.tflite"}, {"'labels.txt'", "truncated"});
  content[content.find("nearly")] = 'd';
  write("changed.tflite", content);
  fails(1, {"inspect", "changed.tflite"}, {"'labels.txt'", "damaged"});
  write("cut.tflite.import.json", R"({"outputs": {"scores": {"labels": ["a", "b", "c"]}}})");
  CHECK(json_of({"inspect", "cut.tflite"})["outputs"][1]["labels"][2] == "c");
}

TEST_CASE_FIXTURE(LiteFiles, "labels that the metadata lists for the wrong output become a text") {
  const Model model = unwrap(import_model("tests/tflite/files/misplaced_labels.tflite"));
  for (const Port& output : model.outputs()) CHECK(output.labels.empty());
  CHECK(model.metadata().at("labels.txt") == "red\ngr\xC3\xBCn\nblue, or nearly");
}

TEST_CASE_FIXTURE(LiteFiles, "any change of one byte of a file with metadata is survived") {
  const std::string whole = read("colours_int8.tflite");
  size_t refused = 0;
  for (size_t i = 0; i < whole.size(); ++i) {
    std::string changed = whole;
    changed[i] = static_cast<char>(~changed[i]);
    refused += import_model_memory(bytes_of(changed)).ok() ? 0 : 1;
  }
  CHECK(refused > whole.size() / 4);
}

TEST_CASE_FIXTURE(LiteFiles, "a quantised port shows its scale, and takes floats") {
  const auto json = json_of({"inspect", "colours_int8.tflite"});
  CHECK(json["inputs"][0]["scale"].get<float>() == 0.02F);
  CHECK(json["inputs"][0]["zero_point"] == -10);
  CHECK(json["outputs"][1]["zero_point"] == 5);
  const std::string shown = succeeds({"inspect", "colours_int8.tflite"});
  const size_t scale = shown.find("scale 0.02, zero point -10");
  REQUIRE(scale != std::string::npos);
  const std::string rest_of_line = shown.substr(scale, shown.find('\n', scale) - scale);
  CHECK(rest_of_line.rfind("zero point") == rest_of_line.find("zero point"));

  const Shape shape{1, 2, 2, 3};
  write("single.npy", npy(tensor_of(shape, std::vector<float>(12, 0.507F))));
  write("double.npy", npy(tensor_of(shape, std::vector<double>(12, 2))));
  write("proto.pb", encode_tensor("", tensor_of(shape, std::vector<float>(12, -1))));
  write("stored.npy", npy(tensor_of(shape, std::vector<int8_t>(12, 40))));
  for (const auto& [file, value] : {std::pair("single.npy", 0.5F), std::pair("double.npy", 2.0F),
                                    std::pair("proto.pb", -1.0F), std::pair("stored.npy", 1.0F)}) {
    check_scores({"colours_int8.tflite", "-i", file}, {value, value, value});
  }
  check_contains(succeeds({"run", "colours_int8.tflite", "-i", "single.npy", "-o", "out"}),
                 {"0.5 0.5 0.5"});
  CHECK(values_of<int8_t>(io::decode_npy(bytes_of(read("out/scores.npy"))))[0] == 30);
}

}  // namespace
}  // namespace hunch::test
