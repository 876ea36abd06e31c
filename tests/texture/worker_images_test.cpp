#include <doctest/doctest.h>

#include <atomic>

#include "base/failure.h"
#include "formula.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

using namespace std::chrono_literals;

/// y = Relu(x).
Model relu(const TensorDescriptor& input) {
  Model model;
  OutputSlot* x = unwrap(model.add_input("x", input));
  unwrap(model.add_output("y", unwrap(model.add_layer("Relu", "relu", {x}))->output()));
  return model;
}

/// Each reading is 10 microseconds after the last.
int64_t tick(void* now) { return *static_cast<std::atomic<int64_t>*>(now) += 10'000; }

const TensorDescriptor any_size(DataType::float32, {1, 3, "h", "w"});

TEST_CASE("on a worker, conversions are sliced and give the same bits") {
  const Picture picture(PixelFormat::nv12, 320, 200, 4);
  const TextureOptions options{
      .width = 200, .height = 200, .crop = {9, 9, 300, 150, 0.2f}, .fit = Fit::letterbox};
  const ImageTensor expected = unwrap(image_to_tensor(picture.view(), any_size, options));
  Picture pasted(PixelFormat::bgra8, 320, 200, 8);
  unwrap(tensor_to_image(expected.tensor, pasted.target(), options));

  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    for (const int threads : {1, 3}) {
      std::atomic<int64_t> now = 0;
      const Context context({.threads = threads, .clock = {tick, &now}});
      Worker worker =
          unwrap(context.make_worker(relu(any_size), {.backend = backend, .profile = true}));
      Picture target(PixelFormat::bgra8, 320, 200, 8);
      const std::vector<uint8_t> before = target.bytes;
      CHECK(unwrap(worker.set_input("x", picture.view(), options)).matrix ==
            expected.mapping.matrix);
      unwrap(worker.bind_output("y", target.target(), options));
      unwrap(worker.prepare());
      unwrap(worker.schedule());
      CHECK((target.bytes == before));
      int steps_while_writing = 0;
      while (unwrap(worker.step(20us)) == Progress::running) {
        steps_while_writing += target.bytes != before && target.bytes != pasted.bytes;
      }
      CHECK(steps_while_writing > 3);
      CHECK((numbers(unwrap(worker.output("y"))) == numbers(expected.tensor)));
      CHECK((target.bytes == pasted.bytes));
      CHECK(worker.profile().front().kernel == "image to tensor");
      CHECK(worker.profile().back().kernel == "tensor to image");
    }
  }
}

TEST_CASE("an image is read by the next run to finish, and then holds") {
  Worker worker = unwrap(Context().make_worker(relu({DataType::float32, {1, 1, "h", "w"}})));
  uint8_t pixels[] = {255, 0};
  unwrap(worker.set_input("x", {pixels, 2, 1, PixelFormat::r8}, {}));
  unwrap(worker.schedule());
  CHECK(worker.set_input("x", {pixels, 1, 1, PixelFormat::r8}, {}).error().code ==
        ErrorCode::invalid_state);
  worker.cancel();
  unwrap(worker.run());
  pixels[1] = 255;
  CHECK(!worker.set_input("x", {pixels, 1, 1, PixelFormat::r8}, {.deviation = {}}));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("y"))) == std::vector<double>{1, 0});
  unwrap(worker.set_input("x", floats({1, 1, 1, 1}, {7})));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("y"))) == std::vector<double>{7});
}

TEST_CASE("a tensor that is no image is refused by name, and the worker stays usable") {
  Worker worker = unwrap(Context().make_worker(relu({DataType::float32, {2}})));
  uint8_t pixels[4] = {};
  const MutableImageView image{pixels, 1, 1};
  CHECK(worker.set_input("x", image, {})
            .error()
            .message.starts_with("input 'x': an image cannot become float32 [2]"));
  CHECK(worker.bind_output("y", {pixels, 2, 1, PixelFormat::yuy2}, {}).error().code ==
        ErrorCode::unsupported);
  unwrap(worker.set_input("x", floats({2}, {1, -1})));
  unwrap(worker.bind_output("y", image, {}));
  CHECK(worker.run().error().message.starts_with("output 'y': float32 [2] is not an image"));
  unwrap(worker.bind_output("y", std::span<std::byte>()));
  unwrap(worker.run());
  CHECK(numbers(unwrap(worker.output("y"))) == std::vector<double>{1, 0});
}

}  // namespace
}  // namespace hunch::test
