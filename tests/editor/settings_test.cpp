// What the editor runs with is what it saves, and what the command would run with.
#include "opened.h"
#include "tools/io/files.h"
#include "tools/io/image.h"

namespace hunch::test {
namespace {

struct WithImage : Opened {
  explicit WithImage(std::string_view model = relu()) : Opened(model) {
    write_file_atomically(image, io::encode_png({2, 2, 3, std::vector<uint16_t>(12, 64 * 257)}));
    project.drop({image});
    finish();
  }

  static std::string relu() {
    return encode({.graph = {.inputs = {{"x", {DataType::float32, {1, 3, "h", "w"}}}},
                             .nodes = {{"Relu", {"x"}, {"out"}, {}, "clamp"}},
                             .outputs = {{"out", {DataType::float32, {1, 3, "h", "w"}}}}}});
  }
  void change_settings(std::string_view json) {
    write(ImportSettings::path_for(path), json);
    project.follow_files();
    CHECK(project.follow_files());
    finish();
  }
  Model saved() {
    project.save_asset(folder.path("a.hunch"));
    finish();
    return unwrap(Model::load(folder.path("a.hunch")));
  }

  std::string image = folder.path("grey.png");
};

std::string lite_file(const char* name) {
  return std::string(as_text(read_file(text("tests/tflite/files/{}", name)).bytes));
}

TEST_CASE_FIXTURE(WithImage, "Save keeps the image options in use") {
  saved();
  CHECK(!io::path_exists(ImportSettings::path_for(path)));
  project.sources[0].texture.scale = 255;
  project.sources[0].texture.fit = Fit::letterbox;
  project.apply_inputs();
  finish();
  CHECK(values("clamp")[0] == doctest::Approx(64));
  CHECK(saved().inputs()[0].texture == TextureOptions{.scale = 255, .fit = Fit::letterbox});
  CHECK(unwrap(ImportSettings::load_for(path)).inputs.at("x").texture.value().scale == 255);
  CHECK(!project.follow_files());
  CHECK(!project.follow_files());
}

TEST_CASE_FIXTURE(WithImage, "the settings beside the model apply, and are followed") {
  change_settings(R"({"dimensions": {"h": 1}, "outputs": {"out": {"name": "result"}}, "inputs":
      {"x": {"shape": [1, 3, -1, 1], "texture": {"scale": 510}, "bake_normalization": true}}})");
  CHECK(project.error == "");
  CHECK(document.outline()->outputs[0].name == "result");
  CHECK(values("clamp").size() == 3);
  CHECK(values("clamp")[0] == doctest::Approx(128));
  project.sources[0].texture.scale = 255;
  project.apply_inputs();
  finish();
  CHECK(values("clamp")[0] == doctest::Approx(64));
  type(0, "2");
  CHECK(values("clamp")[0] == doctest::Approx(510));

  change_settings(R"({"inputs": {"z": {"shape": [1]}}})");
  CHECK(contains(project.error, "'z'"));
}

TEST_CASE_FIXTURE(WithImage, "labels are read as the command reads them") {
  const auto read = [&](std::string_view content) {
    write(folder.path("labels.csv"), content);
    project.read_labels(0, folder.path("labels.csv"));
    finish();
  };
  read("id,name\r\n0,a\r\n1,b\r\n2,c\r\n");
  read("1 a\n2 b\n3 c\n");
  CHECK(contains(document.notice.text, "start at 1"));
  CHECK(saved().outputs()[0].labels == std::vector<std::string>{"a", "b", "c"});
}

TEST_CASE_FIXTURE(WithImage, "neither Save nor Export replaces an input") {
  project.write_file(image, [] { return std::vector<std::byte>(1); });
  finish();
  CHECK(contains(document.notice.text, "would replace"));
  project.save_asset(image);
  finish();
  CHECK(io::decode_image(read_file(image).bytes).width == 2);
}

TEST_CASE("a float model is compared with its int8 twin, from either side") {
  for (const auto& [own, other] : {std::pair("colours.tflite", "colours_int8.tflite"),
                                   std::pair("colours_int8.tflite", "colours.tflite")}) {
    WithImage file(lite_file(own));
    file.project.sources[0].texture.mean = 0.5F;
    file.project.apply_inputs();
    file.finish();
    file.project.compare_with(text("tests/tflite/files/{}", other));
    file.finish();
    REQUIRE_MESSAGE(file.document.comparison(), file.document.comparison_error());
    const std::vector<editor::Difference>& rows = file.document.comparison()->rows;
    CHECK(rows.size() >= 2);
    // -1.27 lies between two of the twin's steps of 0.02.
    const bool is_float = std::string_view(own) == "colours.tflite";
    for (const editor::Difference& row : rows) {
      CHECK(row.largest == doctest::Approx(is_float ? 0.01 : 0).epsilon(1e-4));
    }
  }
}

TEST_CASE("a file with several signatures says so, and Save keeps the choice") {
  Opened file(lite_file("two_signatures.tflite"));
  CHECK(contains(file.project.error, "drive, rest"));
  file.project.open(file.path, {}, "rest");
  file.finish();
  CHECK(file.project.error == "");
  file.project.save_asset(file.folder.path("a.hunch"));
  file.finish();
  CHECK(unwrap(Model::load(file.folder.path("a.hunch"))).outputs()[0].name == "y");
  CHECK(unwrap(ImportSettings::load_for(file.path)).signature == "rest");
}

}  // namespace
}  // namespace hunch::test
