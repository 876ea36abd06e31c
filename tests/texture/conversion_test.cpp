#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "base/failure.h"
#include "formula.h"
#include "image/checks.h"
#include "platform/library.h"
#include "support/opencl.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

using enum PixelFormat;
using enum Channel;
using Numbers = std::vector<double>;

constexpr PixelFormat formats[] = {r8, rgb8, rgba8, bgra8, rgba16f, rgba32f, nv12, yuy2};
constexpr DataType types[] = {DataType::float32, DataType::float16, DataType::uint8,
                              DataType::int8};

/// Half a step of `type`, and what float arithmetic adds on values as large as `scale`.
void check_close(const Numbers& found, const Numbers& expected, DataType type, double scale) {
  REQUIRE(found.size() == expected.size());
  for (size_t i = 0; i < found.size(); ++i) {
    const double rounding = type == DataType::float32   ? 0
                            : type == DataType::float16 ? std::abs(expected[i]) / 2048
                                                        : 0.5;
    if (std::abs(found[i] - expected[i]) <= rounding + scale) continue;
    FAIL("element ", i, " is ", found[i], ", not ", expected[i]);
  }
  CHECK(!found.empty());
}

/// A position that is up to 2^-15 pixels off, between neighbours as far apart as noise can be,
/// and on the steepest part of the sRGB curve.
double slack(const Picture& picture, const TextureOptions& options, double white) {
  const bool resamples =
      options.width != picture.width || options.height != picture.height || options.crop.width > 0;
  return white * (resamples ? 1e-4 : 2e-6) *
         (space_of(picture, options) != options.tensor_space ? 13 : 1) / options.deviation[0];
}

Shape shape_of(const TextureOptions& o) {
  return o.layout == Layout::nchw ? Shape{1, o.channels, o.height, o.width}
                                  : Shape{1, o.height, o.width, o.channels};
}

/// With HUNCH_TEST_OPENCL set, `check_both_ways` converts as the ends of a run on the device.
std::optional<Worker> device_worker(DataType type) {
  if (environment_variable("HUNCH_TEST_OPENCL").empty()) return std::nullopt;
  Net net;
  net.output(net.input("x", std::vector<Dimension>(4), type));
  return net.worker({.backend = Backend::opencl}, opencl_context());
}

Tensor to_tensor(const Picture& picture, DataType type, const TextureOptions& options) {
  std::optional<Worker> worker = device_worker(type);
  if (!worker) {
    return unwrap(image_to_tensor(picture.view(), TensorDescriptor().set_data_type(type), options))
        .tensor;
  }
  unwrap(worker->set_input("x", picture.view(), options));
  return run(*worker)[0];
}

void to_picture(const Tensor& tensor, Picture& picture, const TextureOptions& options) {
  std::optional<Worker> worker = device_worker(tensor.data_type());
  if (!worker) return unwrap(tensor_to_image(tensor, picture.target(), options));
  unwrap(worker->bind_output("0", picture.target(), options));
  run(*worker, {{"x", tensor}});
}

/// Converts `picture`, and then that tensor back over a picture of other noise.
void check_both_ways(const Picture& picture, DataType type, const TextureOptions& options) {
  INFO("format ", static_cast<int>(picture.format), ", ", picture.width, "x", picture.height, ", ",
       std::string(to_string(type)), " ", to_string(shape_of(options)));
  const Tensor tensor = to_tensor(picture, type, options);
  REQUIRE(tensor.shape() == shape_of(options));
  const double white = std::max<double>(options.scale, is_floating_point(type) ? 1 : 255);
  check_close(numbers(tensor), expected_tensor(picture, type, options), type,
              slack(picture, options, white));
  if (picture.format >= nv12) return;

  Picture back(picture.format, picture.width, picture.height, 3);
  const Numbers expected = expected_samples(tensor, back, options);
  to_picture(tensor, back, options);
  const DataType sample = back.format == rgba32f   ? DataType::float32
                          : back.format == rgba16f ? DataType::float16
                                                   : DataType::uint8;
  check_close(back.samples(), expected, sample,
              slack(back, options, back.format <= bgra8 ? 255 : 1));
}

TEST_CASE("every format, layout, type and channel count, at widths that hit every tail") {
  std::vector<int> widths{128, 131};
  for (int width = 1; width <= 33; ++width) widths.push_back(width);
  for (const PixelFormat format : formats) {
    for (const int width : widths) {
      const Picture picture(format, width, 3, width % 3);
      for (int variant = 0; variant < 32; ++variant) {
        check_both_ways(picture, types[variant % 4],
                        {.layout = variant / 4 % 2 ? Layout::nhwc : Layout::nchw,
                         .width = width,
                         .height = 3,
                         .channels = 1 + variant / 8});
      }
    }
  }
}

TEST_CASE("every option, with every format") {
  constexpr auto linear = ColorSpace::linear;
  const TextureOptions cases[] = {
      {.swizzle = {blue, green, red}},
      {.channels = 4, .swizzle = {alpha, luma, red, red}},
      {.channels = 1, .swizzle = {green}},
      {.flip_y = true},
      {.tensor_space = linear},
      {.channels = 4, .image_space = linear},
      {.channels = 1, .tensor_space = linear},
      {.mean = {0.485f, 0.456f, 0.406f}, .deviation = {0.229f, 0.224f, 0.225f}},
      {.scale = 255, .mean = {127, 126, 125}, .deviation = {1, -2, 3}},
      {.width = 301, .height = 40},
      {.width = 19, .height = 7, .channels = 1},
      {.width = 1, .height = 1, .channels = 2},
      {.width = 40, .height = 40, .fit = Fit::letterbox, .fill = {0.1f, 0.5f, 0.9f, 0.3f}},
      {.width = 290, .height = 9, .channels = 1, .fit = Fit::letterbox, .fill = {1, 0, 0, 1}},
      {.width = 33, .height = 9, .crop = {3, 5, 33, 9}},
      {.width = 160, .height = 30, .flip_y = true, .crop = {-7, -2, 160, 30}},
      {.width = 23, .height = 17, .channels = 4, .crop = {10.3f, 2.7f, 50.5f, 11.25f}},
      {.width = 8, .height = 8, .crop = {500, 500, 20, 20}, .fill = {1, 0.5f, 0, 1}},
      {.width = 135, .height = 21, .flip_y = true, .crop = {20.1f, 1.3f, 70, 25, 0.4f}},
      {.width = 31, .height = 31, .crop = {60, -9, 41, 30, -2.5f}, .fit = Fit::letterbox},
      {.width = 20, .height = 20, .tensor_space = linear, .crop = {1, 1, 20, 20, 3.1415927f}},
  };
  for (const PixelFormat format : formats) {
    Picture picture(format, 141, 23, 5);
    for (const TextureOptions& given : cases) {
      INFO("case ", &given - cases);
      TextureOptions options = given;
      if (options.width == 0) options.width = picture.width;
      if (options.height == 0) options.height = picture.height;
      if (options.channels == 0) options.channels = 3;
      for (int variant = 0; variant < 4; ++variant) {
        picture.yuv = static_cast<YuvEncoding>(variant);
        options.layout = variant % 2 ? Layout::nhwc : Layout::nchw;
        check_both_ways(picture, variant < 2 ? types[0] : types[(&given - cases + variant) % 4],
                        options);
      }
    }
  }
}

TEST_CASE("resizing, at widths that hit every tail") {
  for (const PixelFormat format : formats) {
    for (int width = 1; width <= 33; ++width) {
      check_both_ways(Picture(format, 34 - width, 2), types[width % 4],
                      {.layout = width % 2 ? Layout::nhwc : Layout::nchw,
                       .width = width,
                       .height = 3,
                       .channels = 1 + width / 2 % 4});
    }
  }
  // Positions stay as exact at the far side of the widest image.
  check_both_ways(Picture(r8, max_image_side, 1), DataType::float32,
                  {.layout = Layout::nchw, .width = 60001, .height = 1, .channels = 1});
}

Numbers converted(const ImageView& image, DataType type, const TextureOptions& options) {
  return numbers(
      unwrap(image_to_tensor(image, TensorDescriptor().set_data_type(type), options)).tensor);
}

TEST_CASE("known values") {
  uint8_t ramp[256];
  Numbers normalised;
  for (int i = 0; i < 256; ++i) {
    ramp[i] = static_cast<uint8_t>(i);
    normalised.push_back((static_cast<float>(i) / 255 - 0.485f) / 0.229f);
  }
  CHECK(converted({ramp, 256, 1, r8}, DataType::float32,
                  {.mean = {0.485f}, .deviation = {0.229f}}) == normalised);
  CHECK(converted({ramp + 188, 1, 1, r8}, DataType::uint8, {.tensor_space = ColorSpace::linear}) ==
        Numbers{128});

  // Red in BT.601's and BT.709's colour bars, with the chroma in a block of its own.
  const uint8_t y[] = {81, 63};
  const uint8_t uv[] = {90, 240, 102, 240};
  CHECK(converted({y, 1, 1, nv12, 0, uv}, DataType::uint8, {}) == Numbers{254, 0, 0});
  CHECK(converted({y + 1, 1, 1, nv12, 0, uv + 2, 0, YuvEncoding::bt709}, DataType::uint8, {}) ==
        Numbers{255, 1, 0});

  // A crop that is turned clockwise has its top along the image's right side.
  const uint8_t square[] = {1, 2, 3, 4};
  CHECK(converted({square, 2, 2, r8}, DataType::uint8,
                  {.crop = {.angle = std::numbers::pi_v<float> / 2}}) == Numbers{2, 4, 1, 3});
}

TEST_CASE("NaN and infinity stay in their channel, and become 0 and 255 in 8 bits") {
  const Tensor values = floats({4, 1, 1}, {NAN, INFINITY, -INFINITY, 0.5});
  uint8_t bytes[4];
  unwrap(tensor_to_image(values, {bytes, 1, 1, rgba8}));
  CHECK(numbers({bytes, {4}}) == Numbers{0, 255, 0, 128});
  Float16 halves[4];
  unwrap(tensor_to_image(values, {halves, 1, 1, rgba16f}));
  const Numbers back = converted({halves, 1, 1, rgba16f}, DataType::float32, {.channels = 4});
  CHECK(std::isnan(back[0]));
  CHECK(Numbers(back.begin() + 1, back.end()) == Numbers{INFINITY, -INFINITY, 0.5});
}

TEST_CASE("the mapping leads back to the image's pixels") {
  const Picture picture(rgba8, 200, 100);
  const TensorDescriptor square(DataType::float32, {1, 3, 50, 50});
  const auto near = [](Point a, Point b) { return std::hypot(a.x - b.x, a.y - b.y) < 1e-3; };
  const ImageMapping boxed =
      unwrap(image_to_tensor(picture.view(), square, {.flip_y = true, .fit = Fit::letterbox}))
          .mapping;
  CHECK(boxed.width == 50);
  CHECK(near(boxed.to_image({0, 12}), {0, 0}));
  CHECK(near(boxed.to_image({50, 37}), {200, 100}));
  const Crop turned{80, 40, 40, 20, std::numbers::pi_v<float> / 2};
  const ImageMapping face =
      unwrap(image_to_tensor(picture.view(), square, {.crop = turned})).mapping;
  CHECK(near(face.to_image({0, 0}), {110, 30}));
  CHECK(near(face.to_tensor({90, 70}), {50, 50}));
}

TEST_CASE("dynamic dimensions take the options' size, or the crop's") {
  const Picture picture(rgba8, 9, 3);
  const auto shape = [&](std::vector<Dimension> declared, const TextureOptions& options) {
    const TensorDescriptor descriptor(DataType::float32, std::move(declared));
    return to_string(unwrap(image_to_tensor(picture.view(), descriptor, options)).tensor.shape());
  };
  CHECK(shape({"n", "c", "h", "w"}, {}) == "[1, 3, 3, 9]");
  CHECK(shape({"h", "w", 3}, {.width = 4}) == "[3, 4, 3]");
  CHECK(shape({1, "c", 16, "w"}, {.swizzle = {luma}, .crop = {0, 0, 5.6f, 2}}) == "[1, 1, 16, 6]");
  CHECK(shape({"h", "w", "c"}, {.layout = Layout::nhwc}) == "[3, 9, 3]");
}

TEST_CASE("bad images, tensors and options are refused by name, and nothing is written") {
  alignas(4) uint8_t pixels[64] = {};
  alignas(4) std::byte memory[48] = {std::byte{7}};
  const auto refused = [&](const auto& result, const char* cause) {
    REQUIRE(!result);
    INFO(result.error().message);
    CHECK(result.error().message.find(cause) != std::string::npos);
    CHECK(memory[0] == std::byte{7});
  };
  const ImageView good{pixels, 2, 2, rgb8};
  const auto inward = [&](const ImageView& image, const TextureOptions& options = {}) {
    return image_to_tensor(image, DataType::float32, {3, 2, 2}, memory, options);
  };
  refused(inward({nullptr, 2, 2}), "null");
  refused(inward({pixels, 0, 2}), "0x2");
  refused(inward({pixels, 2, max_image_side + 1}), "2x65537");
  refused(inward({pixels, 2, 2, rgb8, 5}), "pitch should be 6");
  refused(inward({pixels, 2, 2, rgb8, SIZE_MAX}), "pitch");
  refused(inward({pixels, 3, 2, nv12, 0, pixels, 3}), "chroma pitch should be 4");
  refused(inward({pixels + 1, 1, 1, rgba16f}), "multiples of 2");
  refused(inward({pixels, 2, 2, static_cast<PixelFormat>(99)}), "99 is not a pixel format");
  refused(inward(good, {.swizzle = {red, green}}), "names 2 channels, but the tensor has 3");
  refused(inward(good, {.swizzle = {red, none, blue}}), "after one that is none");
  refused(inward(good, {.deviation = {1, 0, 1}}), "deviation of channel 1");
  refused(inward(good, {.mean = {NAN}}), "mean");
  refused(inward(good, {.crop = {0, 0, 1, 0}}), "1x0");
  refused(inward(good, {.crop = {0, 0, -1, -1}}), "-1x-1");
  refused(inward(good, {.crop = {1e9f, 0, 1, 1}}), "crop");
  refused(inward(good, {.crop = {.angle = INFINITY}}), "crop");
  refused(image_to_tensor(good, DataType::float32, {3, 2, 3}, memory), "needs 72 bytes");
  refused(image_to_tensor(good, DataType::int32, {3, 2, 2}, memory), "int32 [3, 2, 2] is not");
  refused(image_to_tensor(good, DataType::uint8, {2, 3, 2, 2}, memory), "[2, 3, 2, 2] is not");
  refused(image_to_tensor(good, DataType::uint8, {3, -2, 2}, memory), "is not an image");
  refused(image_to_tensor(good, DataType::float32, {1, 2, 2}, std::span(memory).subspan(1)),
          "aligned");
  refused(image_to_tensor(good, {DataType::float32, {1, 784}}), "cannot become float32 [1, 784]");
  refused(image_to_tensor(good, {DataType::float32, {3, 8, 8}}, {.width = 4}), "fixed at 8");
  refused(image_to_tensor(good, {}, {.width = 70000}), "is not an image");
  refused(tensor_to_image(ramp({1, 2, 2}), {memory, 2, 2, nv12}), "not written");
  refused(tensor_to_image({DataType::float32, {1, 2, 2}, nullptr}, {memory, 2, 2, r8}), "null");
}

}  // namespace
}  // namespace hunch::test
