// What users do with the editor, through the real window.
#include <doctest/doctest.h>

#include <cstdlib>

#include "driver.h"
#include "hunch/import.h"
#include "hunch/opencl.h"
#include "support/temporary_folder.h"
#include "tests/editor/models.h"
#include "tools/io/amounts.h"
#include "tools/io/files.h"
#include "tools/io/npy.h"

namespace hunch::test {
namespace {

struct Desk {
  Desk() {
    REQUIRE_MESSAGE(Driver::is_possible(), "run this through tests/editor/window/own_display.sh");
  }

  std::string file(std::string_view name, std::string_view content) const {
    write(folder.path(name), content);
    return folder.path(name);
  }

  TemporaryFolder folder;
};

std::string selected_name(const Driver& user) {
  const Layer* layer = user.document.selection().layer;
  return layer ? layer->name() : "";
}

void choose(Driver& user, const char* list, const std::string& option) {
  user.click(list);
  user.click("option " + option);
}

TEST_CASE_FIXTURE(Desk, "open, search, select, and read a value that equals the reference") {
  file("dense.onnx", dense_model());
  std::vector<float> x(2 * 64);
  for (size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 7) / 4 - 1;
  write_file_atomically(folder.path("x.npy"), io::encode_npy(floats({2, 64}, x)));

  Driver user;
  user.click("Open...");
  user.choose_file(folder.path(""));
  user.click(user.middle_of("file", "dense.onnx"), 1, 2);
  REQUIRE(user.document.outline());
  choose(user, "##source", "File");
  user.click("file", "x.npy");
  user.click("Open");
  user.select("MatMul");
  CHECK(user.text_of("layer name") == "dense");
  CHECK(user.text_of("tensor form") == "float32 [2, 64]");

  const std::vector<float> weights =
      floats_of(*user.document.outline()->find_layer("w")->constant());
  double expected = 0;
  for (size_t k = 0; k < 64; ++k)
    expected += std::abs(x[64 + k]) * static_cast<double>(weights[k * 64 + 2]);
  user.click("Table");
  CHECK(user.text_of("cell [1, 2]") == io::number_text(expected));
  user.move_to(user.middle_of("cell [1, 2]"));
  const std::string tip = user.text_of("tooltip");
  REQUIRE(tip.starts_with("[1, 2] = "));
  CHECK(std::stod(tip.substr(9)) == doctest::Approx(expected).epsilon(1e-6));

  user.click("Export");
  user.click("export npy");
  user.press("Return");
  CHECK(floats_of(io::decode_npy(read_file(folder.path("sums.npy")).bytes))[66] ==
        std::stof(tip.substr(9)));
  user.click("Export");
  user.click("export png");
  user.press("Return");
  CHECK(io::decode_image(read_file(folder.path("sums.png")).bytes).width == 64);

  // The panels share one selection.
  user.click(user.layer_point("size"));
  CHECK(user.text_of("tensor name") == "sizes");
  CHECK(user.text_of("cell [0, 1]") == "0.75");
  user.press("ctrl+2");
  user.click("heading", "#");
  user.click("step 1", "dense");
  CHECK(user.application.workspace.graph.view.selection().layer_id ==
        user.document.outline()->find_layer("dense")->id());
  user.press("F10");
  CHECK(user.text_of("tensor name") == "y");
}

TEST_CASE_FIXTURE(Desk, "a real model's output equals the expected one") {
  const std::string folder = HUNCH_TEST_DATA "/models/mnist_cntk/";
  if (!io::path_exists(folder)) {
    const char* ci = std::getenv("CI");
    REQUIRE_MESSAGE(!(ci && std::string_view(ci) == "true"), "the test data is missing");
    MESSAGE("skipped: the test data is missing");
    return;
  }
  const Tensor expected =
      unwrap(import_tensor_proto(read_file(folder + "test_data_set_0/output_0.pb").bytes)).tensor;
  Driver user;
  user.application.project.open(folder + "model.onnx", {folder + "test_data_set_0/input_0.pb"});
  user.settle();
  user.select("Plus214");
  for (int i = 0; const float value : expected.as<float>()) {
    CHECK(std::stod(user.text_of(text("cell [0, {}]", i++))) ==
          doctest::Approx(value).epsilon(1e-3));
  }
}

TEST_CASE_FIXTURE(Desk, "find a planted NaN, and see it go when the file is put right") {
  const std::string path = file("root.onnx", root_model(2));
  Driver user;
  user.open(path);
  user.click("Find the first NaN");
  CHECK(selected_name(user) == "root");
  CHECK(user.text_of("cell [0, 2]") == "NaN");
  CHECK(user.text_of("NaN") == "1");
  CHECK(user.text_of("notice").starts_with("The first NaN is in 'root'"));

  user.drag(user.graph_point("canvas"),
            {user.graph_point("canvas").x + 30, user.graph_point("canvas").y + 20});
  const ImVec2 place = user.layer_point("root");
  const auto before = user.document.outline();
  write(path,
        root_model(0) + std::string("\x32\x01.", 3));  // a doc string, so that the size differs
  user.until("the reload", [&] { return user.document.outline() != before; });
  user.settle();
  CHECK(selected_name(user) == "root");
  CHECK(user.layer_point("root").x == doctest::Approx(place.x));
  CHECK(user.layer_point("root").y == doctest::Approx(place.y));
  CHECK(user.text_of("NaN") == "0");

  choose(user, "##source", "Typed");
  user.fill("##values", "1 4 9 -16");
  user.press("F8");
  CHECK(user.text_of("cell [0, 2]") == "3");
  CHECK(user.text_of("cell [0, 3]") == "NaN");
  user.press("F10");
  CHECK(user.text_of("layer name") == "100%s##twice");
}

TEST_CASE_FIXTURE(Desk, "compare back ends, and float with quantised weights") {
  Driver user;
  user.open(file("dense.onnx", dense_model()));
  user.click("tab Compare");
  user.click("Compare");
  CHECK(user.text_of("verdict").starts_with("The reference back end: all 3 tensors agree"));
  CHECK(user.document.comparison()->rival.settings.backend == Backend::reference);

  choose(user, "##against", "The OpenCL back end");
  const char* ci = std::getenv("CI");
  if (Context().opencl_device() || (ci && std::string_view(ci) == "true")) {
    CHECK(user.text_of("verdict").starts_with("The OpenCL back end: all 3 tensors agree"));
  } else {
    CHECK(user.text_of("placeholder").starts_with("The OpenCL back end: "));
  }

  choose(user, "##against", "int8 weights");
  CHECK(user.text_of("verdict") == "int8 weights: 2 of 3 tensors diverge, first at dense.");
  user.click("First divergence");
  CHECK(selected_name(user) == "dense");
  CHECK(user.application.workspace.graph.view.color_mode() == editor::ColorMode::error);
  user.fill("tolerance", "0.1");
  CHECK(user.text_of("verdict").starts_with("int8 weights: all 3 tensors agree"));
}

TEST_CASE_FIXTURE(Desk, "change settings, and save an asset that loads") {
  const std::string path = file("dense.onnx", dense_model());
  Driver user;
  user.open(path);
  user.select("dense");
  user.click("tab Import settings");
  user.click("float16");
  user.fill("fixed extent", "3", "batch");
  user.click("checkbox", "sums");
  user.press("ctrl+s");
  user.press("Return");
  CHECK(user.text_of("notice").starts_with("Saved"));

  const Model asset = unwrap(Model::load(folder.path("dense.hunch")));
  CHECK(asset.inputs()[0].descriptor.fixed_shape() == Shape{3, 64});
  CHECK(asset.outputs().size() == 2);
  CHECK(read_file(folder.path("dense.hunch")).bytes.size() < 64 * 64 * 3);
  CHECK(unwrap(ImportSettings::load_for(path)) == ImportSettings{.weights = WeightFormat::f16,
                                                                 .dimensions = {{"batch", 3}},
                                                                 .keep_outputs = {"y", "sums"}});

  // An existing file is replaced only when the user has said so.
  user.click("As they are");
  user.press("ctrl+s");
  user.press("Return");
  CHECK(read_file(folder.path("dense.hunch")).bytes.size() < 64 * 64 * 3);
  user.click("Replace");
  CHECK(read_file(folder.path("dense.hunch")).bytes.size() > 64 * 64 * 4);

  user.open(folder.path("dense.hunch"));
  CHECK(user.text_of("tensor form") == "float32 [3, 64]");
}

TEST_CASE_FIXTURE(Desk, "type image options, and save an asset that has them") {
  const SharedBytes model = read_file("tests/tflite/files/colours.tflite");
  const std::string path = file("colours.tflite", as_text(model.bytes));
  Driver user;
  user.application.project.open(path, {"tests/cli/files/plain.png"});
  user.settle();
  user.fill("##scale", "2");
  user.press("ctrl+s");
  user.press("Return");
  const Model asset = unwrap(Model::load(folder.path("colours.hunch")));
  const TextureOptions options = asset.inputs()[0].texture.value();
  CHECK(options.scale == 2);
  CHECK(options.mean[2] == doctest::Approx(104.0 / 255));
}

TEST_CASE_FIXTURE(Desk,
                  "a bad file shows its error, and an endless run leaves the window working") {
  Driver user;
  user.open(file("page.onnx", "<html></html>"));
  CHECK(user.text_of("error").find("page.onnx") != std::string::npos);
  user.open(file("mystery.onnx", mystery_model()));
  CHECK(!user.shows("error"));
  user.click(user.layer_point("odd"));
  CHECK(user.text_of("layer type") == "Mystery");

  user.open(file("loop.onnx", loop_model()));
  user.application.project.sources[1] = {.kind = editor::InputSource::Kind::constant,
                                         .constant = "9000000000000000000"};
  user.application.project.apply_inputs();
  user.settles = false;
  user.until("the run to show", [&] { return user.shows("progress", "Running"); });
  user.click("tab Timings");
  user.until("the other tab", [&] { return user.shows("placeholder", "Running..."); });
  user.click("Stop");
  user.until("the run to stop", [&] { return !user.application.project.activity(); });
  user.settle();
  CHECK(!user.shows("progress"));
}

TEST_CASE_FIXTURE(
    Desk, "panes, the text's size and recent files are remembered, and idling draws nothing") {
  const std::string preferences = folder.path("editor.ini");
  float moved = 0;
  {
    Driver user(preferences);
    user.open(file("root.onnx", root_model(0)));
    const ImVec2 bar = user.middle_of("graph splitter");
    user.drag(bar, {bar.x - 100, bar.y});
    CHECK(user.middle_of("graph splitter").x == doctest::Approx(bar.x - 100).epsilon(0.01));
    const float height = user.box_of("Run").height();
    user.press("ctrl+equal ctrl+equal");
    CHECK(user.box_of("Run").height() > height);
    moved = user.middle_of("graph splitter").x;
  }
  Driver user(preferences);
  user.click("link", "root.onnx");
  CHECK(user.middle_of("graph splitter").x == moved);
  for (int i = 0; i < 3; ++i) CHECK(!user.application.turn(0.1));
}

TEST_CASE_FIXTURE(Desk, "the command takes a screenshot, and says when there is no display") {
  const auto run = [&](const std::string& environment, const std::string& arguments) {
    const std::string line = text("{} '{}' {} 2>'{}'; echo $? >'{}'", environment, HUNCH_EDITOR,
                                  arguments, folder.path("err"), folder.path("status"));
    REQUIRE(std::system(line.c_str()) == 0);  // NOLINT(bugprone-command-processor)
    const auto content = [&](const char* name) {
      return std::string(as_text(read_file(folder.path(name)).bytes));
    };
    return content("status") + content("err");
  };
  const std::string shot = text("--screenshot '{}'", folder.path("shot.png"));
  CHECK(run("", "assets/upscaler/upscaler.onnx -i image=assets/upscaler/frame.png " + shot) ==
        "0\n");
  const io::Image image = io::decode_image(read_file(folder.path("shot.png")).bytes);
  CHECK(std::pair(image.width, image.height) == std::pair<int64_t, int64_t>(1280, 720));
  // Only the upscaled frame has that much pure blue sky.
  int64_t sky = 0;
  for (size_t i = 0; i < image.samples.size(); i += 3)
    sky += image.samples[i + 2] > 50000 && image.samples[i + 1] < 35000;
  CHECK(sky > 20000);

  CHECK(run("", "README.md " + shot).starts_with("1\nhunch-editor: README.md"));
  CHECK(run("env -u DISPLAY", "").starts_with("1\nhunch-editor: there is no display"));
  CHECK(run("", "--wrong").starts_with("2\nhunch-editor: there is no option --wrong"));
}

}  // namespace
}  // namespace hunch::test
