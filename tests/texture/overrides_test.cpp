// A call's options over a port's, lists of values, colour spaces and quantised ports.
#include <doctest/doctest.h>

#include <cmath>
#include <thread>

#include "base/failure.h"
#include "hunch/hot_reload.h"
#include "platform/library.h"
#include "support/opencl.h"
#include "support/run_layer.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using Values = std::vector<double>;

constexpr TextureOptions imagenet{.mean = {0.485f, 0.456f, 0.406f},
                                  .deviation = {0.229f, 0.224f, 0.225f}};
/// Grey 64 above white.
constexpr uint8_t two_greys[] = {64, 255};
constexpr ImageView column{two_greys, 1, 2, PixelFormat::r8};
const TensorDescriptor rgb_column(DataType::float32, {1, 3, 2, 1});

/// y = x, with the same options on both.
Model passing(const TensorDescriptor& port, const std::optional<TextureOptions>& options = {}) {
  Model model;
  unwrap(model.add_output("y", *unwrap(model.add_input("x", port))));
  unwrap(model.set_input_texture("x", options));
  unwrap(model.set_output_texture("y", options));
  return unwrap(Model::load_memory(unwrap(model.serialize())));
}

/// On the device if HUNCH_TEST_OPENCL is set.
Worker worker_of(const Model& model) {
  if (environment_variable("HUNCH_TEST_OPENCL").empty())
    return unwrap(Context().make_worker(model));
  return unwrap(opencl_context().make_worker(model, {.backend = Backend::opencl}));
}

/// What a worker makes of the image, which the free function must match.
Values taken_in(const Model& model, const ImageView& image, const TextureOptions& options) {
  Worker worker = worker_of(model);
  unwrap(worker.set_input("x", image, options));
  const Tensor tensor = run(worker)[0];
  CHECK(difference(unwrap(image_to_tensor(image, model.inputs()[0], options)).tensor, tensor,
                   {1e-5}) == "");
  return numbers(tensor);
}

/// The same for the way out, into two grey pixels.
std::array<uint8_t, 2> given_out(const Model& model, const Tensor& tensor,
                                 const TextureOptions& options) {
  std::array<uint8_t, 2> pixels{};
  std::array<uint8_t, 2> at_once{};
  Worker worker = worker_of(model);
  unwrap(worker.bind_output("y", {pixels.data(), 1, 2, PixelFormat::r8}, options));
  run(worker, {{"x", tensor}});
  unwrap(tensor_to_image(tensor, model.outputs()[0], {at_once.data(), 1, 2, PixelFormat::r8},
                         options));
  CHECK(at_once == pixels);
  return pixels;
}

void check_near(const Values& found, const Values& expected) {
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i)
    CHECK(found[i] == doctest::Approx(expected[i]).epsilon(1e-5));
}

TEST_CASE("every option of a call overrides the port's, and leaves the others") {
  const Model model = passing(rgb_column, imagenet);
  const double dark = (64 / 255.0 - 0.485) / 0.229;
  CHECK(taken_in(model, column, {})[0] == doctest::Approx(dark));
  const Values flipped = taken_in(model, column, {.flip_y = true});
  CHECK(flipped[1] == doctest::Approx(dark));
  CHECK(given_out(model, floats({1, 3, 2, 1}, flipped), {.flip_y = true}) ==
        std::to_array(two_greys));
  CHECK(taken_in(model, column, {.mean = {0, 0, 0}})[0] == doctest::Approx(64 / 255.0 / 0.229));

  const Model unusual = passing(rgb_column, TextureOptions{.flip_y = true,
                                                           .image_space = ColorSpace::linear,
                                                           .tensor_space = ColorSpace::linear,
                                                           .scale = 2,
                                                           .mean = {1},
                                                           .deviation = {3},
                                                           .crop = {5, 5, 9, 1},
                                                           .fit = Fit::letterbox});
  CHECK(taken_in(unusual, column,
                 {.flip_y = false,
                  .image_space = ColorSpace::srgb,
                  .tensor_space = ColorSpace::srgb,
                  .scale = 1,
                  .mean = {0},
                  .deviation = {1},
                  .crop = {},
                  .fit = Fit::stretch}) == taken_in(passing(rgb_column), column, {}));
}

TEST_CASE("a bound image takes a reloaded asset's options, under those of the call") {
  const TemporaryFolder folder;
  const std::string path = folder.path("model.hunch");
  const Model first = passing(rgb_column, TextureOptions{.scale = 255});
  unwrap(first.save(path));
  const Context context;
  HotReloader reloader(context, path);
  Worker worker = unwrap(context.make_worker(first));
  std::array<uint8_t, 2> pixels{};
  unwrap(worker.bind_output("y", {pixels.data(), 1, 2, PixelFormat::r8}, {.flip_y = true}));
  run(worker, {{"x", floats({1, 3, 2, 1}, {10, 20, 10, 20, 10, 20})}});
  CHECK(pixels == std::array<uint8_t, 2>{20, 10});

  unwrap(passing(rgb_column, TextureOptions{.scale = 255, .mean = {100}}).save(path));
  for (int frame = 0; !unwrap(reloader.update(worker)); ++frame) {
    REQUIRE(frame < 6000);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  run(worker);
  CHECK(pixels == std::array<uint8_t, 2>{120, 110});
}

TEST_CASE("options are assigned and read like plain fields") {
  TextureOptions options;
  CHECK((!options.flip_y && options.fit == Fit::stretch && options.mean[0] == 0 &&
         options.deviation[3] == 1 && options.fill[3] == 1 && options.crop.x == 0));
  CHECK(imagenet.overridden_by(options) == imagenet);
  options.mean[1] = 0.5f;
  options.crop.x = 2;
  options.fit = Fit::letterbox;
  options.deviation = std::array{2.0f, 3.0f, 4.0f, 1.0f};
  const TextureOptions merged = imagenet.overridden_by(options);
  CHECK(merged == TextureOptions{.mean = {0, 0.5f, 0},
                                 .deviation = {{2, 3, 4, 1}},
                                 .crop = {.x = 2},
                                 .fit = Fit::letterbox});
  const std::array<float, 4> mean = merged.mean;
  CHECK(mean == merged.mean);
  CHECK(static_cast<int>(merged.fit) == 1);
  CHECK((options.flip_y ^= true));
  CHECK(TextureOptions{.flip_y = false} != TextureOptions());
}

TEST_CASE("one value stands for all channels, and a list must fit the tensor") {
  const Model plain = passing(rgb_column);
  const double dark = 64 / 255.0 * 4 - 2;
  check_near(taken_in(plain, column, {.mean = {0.5f}, .deviation = {0.25f}}),
             {dark, 2, dark, 2, dark, 2});
  const TensorDescriptor rgba(DataType::float32, {1, 4, 1, 1});
  check_near(taken_in(passing(rgba), column, {.crop = {9, 9, 1, 1}, .fill = {0.5f}}),
             {0.5, 0.5, 0.5, 1});
  CHECK(taken_in(passing(rgba), column, imagenet)[3] == 1);

  const auto refusal = [](const TensorDescriptor& port, const TextureOptions& options) {
    const Result<ImageTensor> result = image_to_tensor(column, port, options);
    CHECK(!passing(port).set_input_texture("x", options));
    return result ? std::string() : result.error().message;
  };
  CHECK(refusal(rgb_column, {.mean = {1, 2}})
            .starts_with("the mean has 2 values, but the tensor has 3"));
  CHECK(refusal({DataType::float32, {1, 1, 2, 2}}, imagenet).starts_with("the mean has 3 values"));
  CHECK(refusal(rgba, {.swizzle = {Channel::alpha, Channel::red, Channel::green, Channel::blue},
                       .deviation = {1, 2, 3}})
            .starts_with("the deviation has 3 values"));
  CHECK(refusal(rgb_column, {.fill = {1, 1}}).starts_with("the fill has 2 values"));
}

TEST_CASE("every option leaves an image of floats linear, unless it names the image's space") {
  constexpr float linear = 0.21404114f;  // sRGB's 0.5
  std::array<float, 4> pixel{linear, linear, linear, linear};
  const MutableImageView image{pixel.data(), 1, 1, PixelFormat::rgba32f};
  const TensorDescriptor rgba(DataType::float32, {1, 4, 1, 1});
  const Values same(4, linear);
  check_near(taken_in(passing(rgba), image, {}), {0.5, 0.5, 0.5, linear});
  check_near(taken_in(passing(rgba), image, {.tensor_space = ColorSpace::linear}), same);
  check_near(taken_in(passing(rgba), image, {.image_space = ColorSpace::srgb}), same);
  check_near(taken_in(passing(rgba, TextureOptions{.image_space = ColorSpace::srgb}), image, {}),
             same);
  pixel = {};
  unwrap(tensor_to_image(floats({1, 4, 1, 1}, {0.5, 0.5, 0.5, 0.5}), image));
  check_near({pixel.begin(), pixel.end()}, {linear, linear, linear, 0.5});
}

TEST_CASE("every option that normalises has a quantised port hold the float port's values") {
  std::array<uint8_t, 256> ramp{};
  for (size_t i = 0; i < ramp.size(); ++i) ramp[i] = static_cast<uint8_t>(i);
  const ImageView image{ramp.data(), 256, 1, PixelFormat::r8};
  const TensorDescriptor real(DataType::float32, {1, 3, 1, 256});
  for (const auto& [type, quantization] :
       {std::pair(DataType::int8, Quantization{{0.0186f}, {-14}}),
        {DataType::uint8, {{0.011f}, {120}}},
        {DataType::int8, {{0.02f, 0.03f, 0.05f}, {-3, 0, 9}, 1}}}) {
    const TensorDescriptor port =
        TensorDescriptor(real).set_data_type(type).set_quantization(quantization);
    const double lowest = type == DataType::int8 ? -128 : 0;
    for (const TextureOptions& options : {imagenet, {.scale = 2}, {.mean = {0}}}) {
      Values expected = taken_in(passing(real), image, options);
      for (size_t i = 0; i < expected.size(); ++i) {
        const size_t c = quantization.axis ? i / 256 : 0;
        const double code =
            std::nearbyint(static_cast<float>(expected[i]) / quantization.scales[c]);
        expected[i] = std::clamp(code + static_cast<double>(quantization.zero_points[c]), lowest,
                                 lowest + 255);
      }
      CHECK((taken_in(passing(port), image, options) == expected));
      CHECK((taken_in(passing(port, options), image, {.flip_y = true}) == expected));
    }
    CHECK(taken_in(passing(port), image, {})[64] == lowest + 64);
    CHECK(taken_in(passing(port, imagenet), image, {.raw = true})[64] == lowest + 64);
  }
}

TEST_CASE("every option that normalises has a quantised output read as real values") {
  const TensorDescriptor port = TensorDescriptor(DataType::int8, {1, 1, 2, 1})
                                    .set_layout(Layout::nchw)
                                    .set_quantization({{0.02f}, {10}});
  const Tensor codes = tensor(DataType::int8, {1, 1, 2, 1}, {-20, 60});  // -0.6 and 1
  const TextureOptions centred{.mean = {0.5f}, .deviation = {0.5f}};
  CHECK(given_out(passing(port, centred), codes, {}) == std::array<uint8_t, 2>{51, 255});
  CHECK(given_out(passing(port), codes, {}) == std::array<uint8_t, 2>{108, 188});
  const TensorDescriptor by_row = TensorDescriptor(port).set_quantization({{1, 2}, {}, 2});
  CHECK(image_to_tensor(column, by_row, centred).error().code == ErrorCode::unsupported);
}

}  // namespace
}  // namespace hunch::test
