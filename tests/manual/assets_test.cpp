// The programs of docs/importing.md, onnx.md, tflite.md, pipeline.md and limits.md.
#include <hunch/import.h>

#include <thread>

#include "manual/models.h"
#include "policy_hunch.h"
#include "support/temporary_folder.h"

namespace manual {
namespace {

TEST_CASE("a game imports ONNX and TFLite files") {
  const hunch::Context context;
  {
    const hunch::Model model = or_exit(hunch::import_model("policy.onnx"));
    hunch::Worker worker = or_exit(context.make_worker(model));

    CHECK(brakes(worker));
  }
  const hunch::Model model = or_exit(hunch::import_model("colours.tflite"));
  const hunch::Port image = model.inputs()[0];    // `texture` has the metadata's normalisation
  const hunch::Port scores = model.outputs()[1];  // `labels` has the metadata's labels

  CHECK(image.texture.has_value());
  CHECK(scores.labels.at(0) == "red");
}

TEST_CASE("an asset carries its settings") {
  const hunch::Model model = or_exit(hunch::Model::load("configured.hunch"));
  CHECK(model.metadata().at("licence") == "MIT");
  CHECK(model.inputs()[0].texture->fit == hunch::Fit::letterbox);
}

TEST_CASE("an embedded asset is loaded in place") {
  const auto model = or_exit(hunch::Model::load_memory(policy_hunch(), {.in_place = true}));

  hunch::Worker worker = or_exit(hunch::Context().make_worker(model));
  CHECK(brakes(worker));
}

TEST_CASE("a changed asset is reloaded") {
  const hunch::test::TemporaryFolder folder;
  const std::string path = folder.path("policy.hunch");
  const hunch::Context context;
  hunch::Model retrained = policy();
  or_exit(retrained.save(path));
  const auto log = [](const std::string& message) { FAIL(message); };

  hunch::HotReloader reloader(context, path);  // before the first load
  hunch::Worker worker = or_exit(context.make_worker(or_exit(hunch::Model::load(path))));

  retrained.metadata()["epoch"] = "2";
  or_exit(retrained.save(path));
  while (!reloader.model()) {
    // In every frame:
    const hunch::Result<bool> swapped = reloader.update(worker);
    if (!swapped) log(swapped.error().message);  // the old model keeps running

    std::this_thread::sleep_for(10ms);
  }
  CHECK(reloader.model()->metadata().at("epoch") == "2");
  CHECK(brakes(worker));
}

TEST_CASE("a mod's model gets limits") {
  const char* path = "policy.hunch";

  const hunch::Limits limits{.file_bytes = 16 << 20, .memory_bytes = 256 << 20};
  const hunch::Result<hunch::Model> model = hunch::Model::load(path, {.limits = limits});
  const hunch::Context context({.limits = limits});

  hunch::Worker worker = or_exit(context.make_worker(*model));
  CHECK(brakes(worker));
}

}  // namespace
}  // namespace manual
