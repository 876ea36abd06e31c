#include <cmath>

#include "editor/app/preferences.h"
#include "opened.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

using namespace editor;

TEST_CASE("typed values that do not fit are refused with the cause") {
  Opened file(loop_model());
  const auto error = [&](size_t input, const char* values) {
    file.type(input, values);
    return file.project.values()[input].error;
  };
  CHECK(error(0, "1 two") == "'two' is not a number");
  CHECK(!file.document.can_run());
  CHECK(error(0, "1 2 3") == "3 numbers do not evenly fill its 2 elements");
  CHECK(error(0, " ") == "type at least one number");
  CHECK(error(1, "1.5") == "'1.5' is not a whole number");
  CHECK(error(0, "NaN -inf").empty());
  CHECK(std::isnan(file.project.values()[0].tensor.as<float>()[0]));
  CHECK(file.project.values()[0].tensor.as<float>()[1] == -INFINITY);
  CHECK(error(0, "[1.5, -2e3]").empty());
  CHECK(error(1, "1").empty());
  CHECK(file.values("repeat") == std::vector<float>{2.5f, -1999});
}

TEST_CASE("an absurd extent is refused before any memory is taken") {
  Opened file(root_model(0));
  for (const int64_t extent : {int64_t{1} << 40, INT64_MAX}) {
    file.project.extents["batch"] = extent;
    file.project.apply_inputs();
    file.finish();
    CHECK(!file.project.values()[0].error.empty());
  }
}

TEST_CASE("a dropped tensor goes to the input that it names, and sets the others' extents") {
  const TensorDescriptor rows(DataType::float32, {"batch", 1});
  Opened file(encode({.graph = {.inputs = {{"a", rows}, {"b", rows}},
                                .nodes = {{"Add", {"a", "b"}, {"y"}}},
                                .outputs = {{"y"}}}}));
  write(file.folder.path("t.PB"), encode_tensor("b", floats({3, 1}, {1, 2, 3})));
  file.project.drop({file.folder.path("t.PB")});
  file.finish();
  CHECK(file.values("b") == std::vector<float>{1, 2, 3});
  CHECK(file.values("a").size() == 3);

  write_file_atomically(file.folder.path("wide.npy"), io::encode_npy(floats({1, 2}, {1, 2})));
  file.project.drop({file.folder.path("wide.npy")});
  file.finish();
  CHECK(contains(file.project.error, "wrong shape"));

  write(file.folder.path("other"), root_model(0));
  file.project.drop({file.folder.path("other")});
  file.finish();
  CHECK(io::name_of(file.project.path()) == "other");
}

TEST_CASE("dropped files are told apart by their content") {
  const std::string model = encode({.graph = {.inputs = {{"x", {DataType::float32, {1, 1, 2, 6}}}},
                                              .nodes = {{"Relu", {"x"}, {"y"}}},
                                              .outputs = {{"y"}}}});
  Opened file(model);
  const auto drop = [&](const std::string& name, std::string_view content) {
    write(file.folder.path(name), content);
    file.project.drop({file.folder.path(name)});
    file.finish();
    return file.project.error;
  };
  const Tensor tensor = floats({1, 1, 2, 6}, std::vector<float>(12, 5));
  CHECK(drop("photo", as_text(read_file("tests/cli/files/turned6.jpg").bytes)).empty());
  const std::vector<float> greys = file.values("x");
  CHECK(std::ranges::is_sorted(greys));
  CHECK(greys.back() == doctest::Approx(1));
  CHECK(drop("array.dat", as_text(io::encode_npy(tensor))).empty());
  CHECK(file.values("x") == floats_of(tensor));
  CHECK(drop("proto", encode_tensor("", floats({1, 1, 2, 6}, std::vector<float>(12, 7)))).empty());
  CHECK(file.values("x") == std::vector<float>(12, 7));
  CHECK(contains(drop("frozen.pb", "\n\x20\n\1x\x12\x0bPlaceholder"), "TensorFlow graph"));
  CHECK(drop("model.pb", model).empty());
  CHECK(io::name_of(file.project.path()) == "model.pb");
}

TEST_CASE(
    "a changed file reloads with its inputs and selection, and a broken one changes nothing") {
  Opened file(root_model(0));
  file.type(0, "9");
  file.view("root");
  const auto rewrite = [&](std::string_view content) {
    write(file.path, content);
    CHECK(!file.project.follow_files());  // it may still be being written
    CHECK(file.project.follow_files());
    file.finish();
    CHECK(!file.project.follow_files());
  };
  rewrite("half a file");
  CHECK(contains(file.project.error, "modèl.onnx"));
  CHECK(file.values("root") == std::vector<float>{3, 3, 3, 3});
  rewrite(root_model(5));
  CHECK(file.project.error.empty());
  CHECK(file.document.selection().layer == &file.layer("root"));
  CHECK(file.values("root") == std::vector<float>{3, 3, 2, 3});
}

TEST_CASE("saving never replaces the source, or settings that it has not read") {
  Opened file(dense_model());
  const auto refusal = [&](const std::string& target) {
    file.project.save_asset(target);
    file.finish();
    CHECK(file.document.notice.tone == Notice::Tone::bad);
    return file.document.notice.text;
  };
  CHECK(contains(refusal(file.path), "choose another name"));
  CHECK(as_text(read_file(file.path).bytes) == dense_model());

  const std::string settings = ImportSettings::path_for(file.path);
  file.project.settings.weights = WeightFormat::int8;
  write(settings, R"({"weights": "f16"})");
  CHECK(contains(refusal(file.folder.path("a.hunch")), "has changed"));
  write(settings, "{ broken");
  CHECK(contains(refusal(file.folder.path("a.hunch")), "import.json"));
  CHECK(as_text(read_file(settings).bytes) == "{ broken");
  CHECK(!io::path_exists(file.folder.path("a.hunch")));
}

TEST_CASE("preferences come back as they were saved, and damaged ones are passed over") {
  const TemporaryFolder folder;
  const std::string path = folder.path("new/editor.ini");
  Preferences saved{.zoom = 1.25f, .graph_width = 0.3f};
  for (const char* file : {"a=b.onnx", "é.hunch", "a=b.onnx"}) saved.add_recent(file);
  saved.save(path);
  CHECK(Preferences::load(path) == saved);
  CHECK(saved.recent == std::vector<std::string>{"a=b.onnx", "é.hunch"});
  write(path, "zoom=nan\r\nwidth=-5\r\n\xff\r\nheight=500\r\nrecent");
  CHECK(Preferences::load(path) == Preferences{.height = 500});
  write(path, "\xef\xbb\xbfheight=500");
  CHECK(Preferences::load(path) == Preferences{.height = 500});
}

}  // namespace
}  // namespace hunch::test
