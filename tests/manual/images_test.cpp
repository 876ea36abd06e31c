// The programs of docs/textures.md and docs/gpu.md.
#include "manual/models.h"

namespace manual {
namespace {

using namespace hunch::functional;

TEST_CASE("pixels go in and come out") {
  hunch::Worker worker = or_exit(hunch::Context().make_worker(upscaler()));
  const std::vector<uint8_t> pixels(size_t{32} * 18 * 4, grey);
  std::vector<uint8_t> result(4 * pixels.size());

  const hunch::ImageView frame{pixels.data(), 32, 18, hunch::PixelFormat::bgra8};
  const hunch::MutableImageView target{result.data(), 64, 36, hunch::PixelFormat::rgba8};
  or_exit(worker.set_input("image", frame));
  or_exit(worker.bind_output("upscaled", target));
  or_exit(worker.prepare());  // after the images, so that no frame allocates

  // In every frame:
  or_exit(worker.set_input("image", frame));
  or_exit(worker.run());  // `result` now has the pixels

  CHECK(is_grey(result[size_t{4} * (18 * 64 + 32)]));
}

TEST_CASE("a point is mapped back through a letterbox") {
  const auto image = input("image", {hunch::DataType::float32, {1, 3, 16, 16}});
  const hunch::Model detector = or_exit(build({image}, {{"same", relu(image)}}));
  hunch::Worker worker = or_exit(hunch::Context().make_worker(detector));
  const std::vector<uint8_t> pixels(size_t{32} * 16 * 4, grey);
  const hunch::ImageView frame{pixels.data(), 32, 16};
  const float box[] = {8, 4};

  const hunch::TextureOptions options{.mean = {0.485f, 0.456f, 0.406f},
                                      .deviation = {0.229f, 0.224f, 0.225f},
                                      .fit = hunch::Fit::letterbox};
  const hunch::ImageMapping mapping = or_exit(worker.set_input("image", frame, options));
  or_exit(worker.run());
  const hunch::Point corner = mapping.to_image({box[0], box[1]});  // in the frame's pixels

  CHECK(corner.x == 16);
  CHECK(corner.y == 0);
}

TEST_CASE("a worker asks for the GPU, and runs with or without one") {
  const hunch::Context context;
  const hunch::Model model = policy();

  const hunch::WorkerOptions options{.backend = hunch::Backend::opencl,
                                     .fallbacks = {hunch::Backend::cpu}};
  hunch::Worker worker = or_exit(context.make_worker(model, options));
  or_exit(worker.prepare());  // builds the programs, allocates, and times every launch

  CHECK(brakes(worker));
}

/// This is only compiled, since it needs a game's images and event. tests/opencl runs these calls.
[[maybe_unused]] void* filter(hunch::Worker& worker, void* scene, void* shown, void* scene_drawn) {
  // Once, with the cl_mem of each image:
  or_exit(worker.bind_device_input("image", hunch::DeviceImage{scene}, {}));
  or_exit(worker.bind_device_output("upscaled", hunch::DeviceImage{shown}, {}));

  // In every frame:
  or_exit(worker.finish());                           // last frame's run, which ended long ago
  void* done = or_exit(worker.enqueue(scene_drawn));  // takes a cl_event, and gives one

  return done;
}

}  // namespace
}  // namespace manual
