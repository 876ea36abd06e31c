// Real models: their plans, and a mask that no file has the expected values of.
#include <doctest/doctest.h>

#include <algorithm>

#include "base/failure.h"
#include "hunch/context.h"
#include "platform/file.h"
#include "support/test_data.h"
#include "tools/io/cases.h"
#include "tools/io/image_tensor.h"

namespace hunch::test {
namespace {

TEST_SUITE("models" * doctest::skip()) {
  TEST_CASE("no step changes the layout between convolutions") {
    if (!has_test_data(HUNCH_TEST_DATA "/models")) return;
    Context context;
    for (const std::string name : {"blazeface_fp16", "resnet8_cifar", "kws_dscnn_int8"}) {
      const io::Case files = io::open_case(HUNCH_TEST_DATA "/models/tfl_" + name);
      const Model model = unwrap(import_model(files.model));
      Worker worker = unwrap(context.make_worker(model));
      for (const auto& [port, tensor] : io::read_data_set(files.data_sets[0], model).inputs) {
        unwrap(worker.set_input(port, tensor));
      }
      unwrap(worker.run());

      std::vector<StepProfile> steps = worker.profile();
      const auto convolves = [](const StepProfile& step) { return step.type == "Conv"; };
      REQUIRE(std::ranges::count_if(steps, convolves) >= 9);
      while (!convolves(steps.back())) steps.pop_back();
      for (auto step = std::ranges::find_if(steps, convolves); step != steps.end(); ++step) {
        INFO(name, ": ", step->kernel, " for ", step->type, " ", join(step->layers));
        CHECK(!step->kernel.starts_with("reference"));
        CHECK(step->kernel != "transpose");
        CHECK(step->type != "Transpose");
        // BlazeFace pads its residuals' channels, and joins the results of its heads.
        if (step->kernel == "copy") CHECK((step->type == "Pad" || step->type == "Concat"));
      }
    }
  }

  TEST_CASE("selfie segmentation finds the astronaut") {
    if (!has_test_data(HUNCH_TEST_DATA "/other-models")) return;
    const Model model =
        unwrap(import_model(HUNCH_TEST_DATA "/other-models/selfie_segmentation.tflite"));
    const Port input = model.inputs()[0];
    const io::Image photo =
        io::decode_image(read_file(HUNCH_TEST_DATA "/inputs/astronaut.png").bytes);
    Context context;
    Worker worker = unwrap(context.make_worker(model));
    unwrap(worker.set_input(input.id, io::image_to_tensor(photo, input.descriptor).tensor));
    unwrap(worker.run());
    const TensorView mask = unwrap(worker.output("activation_10"));
    REQUIRE(mask.shape == Shape{1, 256, 256, 1});

    const auto mean_near = [&](int x, int y) {
      float sum = 0;
      for (int i = 0; i < 16 * 16; ++i) {
        sum += mask.as<float>()[(y - 8 + i / 16) * 256 + x - 8 + i % 16];
      }
      return sum / (16 * 16);
    };
    CHECK(mean_near(112, 60) > 0.95);  // her face
    CHECK(mean_near(90, 160) > 0.95);  // her suit
    CHECK(mean_near(20, 30) < 0.05);   // the flag
    CHECK(mean_near(215, 60) < 0.05);  // the model of a shuttle
  }
}

}  // namespace
}  // namespace hunch::test
