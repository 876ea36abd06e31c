// The programs of docs/frame-loop.md and docs/typed-tensors.md.
#include "manual/models.h"

namespace manual {
namespace {

using namespace hunch::functional;

TEST_CASE("a run is spread over frames") {
  const hunch::Context context;
  const hunch::Model model = upscaler();
  const std::vector<float> pixels(size_t{3} * 36 * 64, grey / 255.0f);
  const hunch::TensorView frame(pixels.data(), {1, 3, 36, 64});
  float shown = 0;
  const auto draw = [&](const hunch::TensorView& image) { shown = image.as<float>()[36 * 129]; };

  // While the level loads:
  hunch::Worker worker = or_exit(context.make_worker(model, {.plan_in_frame = false}));
  or_exit(worker.prepare({{"image", {1, 3, 36, 64}}}));  // the input's largest shape

  while (shown == 0) {
    // In every frame:
    if (worker.idle()) {
      or_exit(worker.set_input("image", frame));
      or_exit(worker.schedule());
    }
    if (or_exit(worker.step(2ms)) == hunch::Progress::done) {
      draw(or_exit(worker.output("upscaled")));
    }
  }
  CHECK(is_grey(255 * shown));
}

TEST_CASE("a state is fed back, saved and restored") {
  const Expr memory = input("memory_in", {hunch::DataType::float32, {1}});
  const hunch::Model counter = or_exit(build({memory}, {{"memory_out", memory + 1}}));
  hunch::Worker worker = or_exit(hunch::Context().make_worker(counter));

  or_exit(worker.feed_back("memory_out", "memory_in"));  // starts as zeros
  or_exit(worker.prepare());
  or_exit(worker.run());

  std::vector<std::byte> snapshot(worker.state_size());
  or_exit(worker.save_state(snapshot));
  or_exit(worker.run());
  or_exit(worker.restore_state(snapshot));  // as if the second run had not happened

  or_exit(worker.run());
  CHECK(or_exit(worker.output("memory_out")).as<float>()[0] == 2);
}

TEST_CASE("a state grows") {
  const auto past = input("past", {hunch::DataType::float32, {1, 8, "tokens", 64}});
  const auto token = constant(std::vector<float>(512), {1, 8, 1, 64});
  const hunch::Model model = or_exit(build({past}, {{"present", concat({past, token}, 2)}}));
  hunch::Worker worker = or_exit(hunch::Context().make_worker(model));

  const hunch::TensorView empty_cache(hunch::DataType::float32, {1, 8, 0, 64}, nullptr);
  or_exit(worker.feed_back("present", "past", empty_cache));
  or_exit(worker.prepare({{"past", {1, 8, 512, 64}}}));

  for (int run = 0; run < 3; ++run) or_exit(worker.run());
  CHECK(or_exit(worker.output_shape("present"))[2] == 3);
}

TEST_CASE("a batcher runs many agents") {
  const hunch::Context context;
  const hunch::Model model = policy();
  struct Drone {
    hunch::AgentId id;
    float obs[4];
    float thrust = 0;
  };
  std::vector<Drone> drones = {{7, {0.2f, 0, 2, 0}}, {9, {2, 0, 0, 0}}};

  hunch::Batcher batcher = or_exit(context.make_batcher(model, {.capacity = 300}));
  for (const Drone& drone : drones) or_exit(batcher.add_agent(drone.id));

  // In every frame:
  for (const Drone& drone : drones) or_exit(batcher.submit(drone.id, "obs", {drone.obs, {4}}));
  or_exit(batcher.run());
  for (Drone& drone : drones) {
    drone.thrust = or_exit(batcher.output(drone.id, "action")).as<float>()[0];
  }

  CHECK(drones[0].thrust < -0.5f);
  CHECK(drones[1].thrust > 0.5f);
}

TEST_CASE("a scheduler starts runs") {
  const hunch::Context context;
  hunch::Worker worker = or_exit(context.make_worker(policy()));
  const float* obs = too_fast;
  int brakings = 0;
  const auto steer = [&](const hunch::TensorView& action) { brakings += brakes(action); };

  hunch::FrameScheduler scheduler(context);
  const auto observe = [&] { return worker.set_input("obs", {obs, {1, 4}}).ok(); };
  const auto act = [&](const hunch::Status& status) {
    if (status) steer(or_exit(worker.output("action")));
  };
  or_exit(scheduler.add(worker, {.every_n_frames = 4, .on_start = observe, .on_done = act}));

  for (int frame = 0; frame < 100; ++frame) {
    or_exit(scheduler.tick(2ms));
  }
  CHECK(brakings >= 2);
  CHECK(brakings <= 25);
}

/// y = x, for an int8 tensor [1, 2] with steps of 0.5.
hunch::Model quantized_copy() {
  const auto port =
      hunch::TensorDescriptor(hunch::DataType::int8, {1, 2}).set_quantization({{0.5f}, {3}});
  hunch::Model model;
  hunch::OutputSlot* x = or_exit(model.add_input("x", port));
  hunch::OutputSlot& y = or_exit(model.add_layer("Identity", "copy", {x}))->output();
  y.set_descriptor(port);
  or_exit(model.add_output("y", y));
  return model;
}

TEST_CASE("quantised ports take floats, and workers connect") {
  const hunch::Context context;
  hunch::Worker worker = or_exit(context.make_worker(quantized_copy()));

  const float x[] = {1.4f, -2};
  or_exit(worker.set_input("x", {x, {1, 2}}));  // an int8 input
  or_exit(worker.run());
  float y[2];
  or_exit(worker.read_output("y", y));  // an output of any type

  CHECK(y[0] == 1.5f);
  hunch::Worker& first = worker;
  hunch::Worker second = or_exit(context.make_worker(quantized_copy()));

  or_exit(second.connect_input("x", first, "y"));

  or_exit(second.run());
  CHECK(or_exit(second.output("y")).as<int8_t>()[1] == -1);
}

TEST_CASE("a typed tensor waits for its run") {
  hunch::Worker worker = or_exit(hunch::Context().make_worker(policy()));
  float thrust = 0;

  const hunch::TensorFloat obs = or_exit(hunch::TensorFloat::from_span({1, 4}, too_fast));
  or_exit(worker.set_input("obs", or_exit(obs.view())));
  or_exit(worker.schedule());
  const hunch::TensorFloat action = or_exit(hunch::TensorFloat::of_output(worker, "action"));

  CHECK(action.is_pending());
  or_exit(worker.finish());

  // In a later frame:
  if (!action.is_pending()) thrust = or_exit(action.at(0, 0));

  CHECK(thrust < -0.5f);
}

}  // namespace
}  // namespace manual
