#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "base/failure.h"
#include "hunch/context.h"
#include "hunch/import.h"
#include "platform/file.h"
#include "tools/io/image_tensor.h"

namespace hunch {
namespace {

Tensor read_image(const char* path) {
  return io::image_to_tensor(io::decode_image(read_file(path).bytes),
                             {DataType::float32, {1, 3, "height", "width"}})
      .tensor;
}

/// Doubles the extent of one axis with the Catmull-Rom kernel, repeating the edges.
Tensor double_axis(const Tensor& image, int axis) {
  // An even output lies a quarter of a pixel before its input; an odd one mirrors that.
  constexpr float weights[] = {-3 / 128.0f, 29 / 128.0f, 111 / 128.0f, -9 / 128.0f};
  Shape shape = image.shape();
  const int64_t extent = shape[axis];
  const int64_t stride = axis == 3 ? 1 : shape[3];
  shape[axis] *= 2;
  Tensor doubled = unwrap(Tensor::zeros(DataType::float32, shape));
  const float* source = image.as<float>().data();
  int64_t index = 0;
  for (float& value : doubled.as_mutable<float>()) {
    const int64_t line = index / stride / shape[axis];
    const int64_t position = index / stride % shape[axis];
    const int64_t direction = position % 2 == 0 ? 1 : -1;
    for (int tap = 0; tap < 4; ++tap) {
      const int64_t at = std::clamp<int64_t>(position / 2 + (tap - 2) * direction, 0, extent - 1);
      value += weights[tap] * source[(line * extent + at) * stride + index % stride];
    }
    ++index;
  }
  return doubled;
}

/// In decibels, once `image` is rounded to 8 bits.
double psnr(const TensorView& image, const Tensor& truth) {
  REQUIRE(to_string(image.shape) == to_string(truth.shape()));
  const std::span<const float> found = image.as<float>();
  const std::span<const float> expected = truth.as<float>();
  REQUIRE(found.size() == expected.size());
  double sum = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    const double error = std::round(std::clamp(found[i], 0.0f, 1.0f) * 255) / 255 - expected[i];
    sum += error * error;
  }
  return -10 * std::log10(sum / static_cast<double>(found.size()));
}

TEST_CASE("the sample upscaler beats bicubic on a frame that it never saw") {
  const Tensor frame = read_image("assets/upscaler/frame.png");
  const Tensor truth = read_image("assets/upscaler/truth.png");
  const Model model = unwrap(import_model("assets/upscaler/upscaler.onnx"));
  Worker worker = unwrap(Context().make_worker(model));
  unwrap(worker.set_input("image", frame));
  unwrap(worker.run());

  const double learnt = psnr(unwrap(worker.output("upscaled")), truth);
  const double bicubic = psnr(double_axis(double_axis(frame, 3), 2), truth);
  CHECK(learnt > bicubic + 3);
  // What assets/upscaler/evaluate.py measures with ONNX Runtime, and with Pillow, which rounds to 8
  // bits between its two passes.
  CHECK(std::abs(learnt - 33.559) < 0.002);
  CHECK(std::abs(bicubic - 28.040) < 0.02);
}

}  // namespace
}  // namespace hunch
