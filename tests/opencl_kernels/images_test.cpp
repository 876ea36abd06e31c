#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

TEST_CASE("Pool") {
  const std::vector<Attribute> window{{"kernel_shape", Ints{3, 2}},
                                      {"strides", Ints{2, 1}},
                                      {"dilations", Ints{1, 2}},
                                      {"pads", Ints{1, 1, 0, 1}},
                                      {"ceil_mode", 1}};
  std::vector<Attribute> padded = window;
  padded.push_back({"count_include_pad", 1});
  const std::vector<Sizes> sizes{{"n", {2, 1, 0}}, {"h", {5, 4, 3}}};
  const Operand x = dynamic("x", {"n", 9, "h", 4});
  check_rebinding("pool", layer("MaxPool", {x}, window), sizes);
  check_rebinding("pool", layer("AveragePool", {x}, window), sizes);
  check_rebinding("pool", layer("AveragePool", {x}, padded), sizes);
  check_kernels("pool", layer("LpPool", {noise({1, 3, 5, 4})}, window));
  check_kernels("pool",
                layer("MaxPool", {whole_numbers({1, 2, 3, 4, 3}, -128, -125, DataType::int8)},
                      {{"kernel_shape", Ints{2, 2, 2}}, {"pads", Ints{1, 0, 1, 0, 1, 0}}}, 2));
}

LayerCall resized(const Operand& x, double scale, std::vector<Attribute> attributes) {
  return layer("Resize",
               {x, fixed(floats({6}, {0, 0.1, 0, 1, 1.2, 1})), fixed(floats({3}, {1, scale, 1}))},
               std::move(attributes));
}

TEST_CASE("Resize makes its table on the device when sizes vary") {
  const Operand x = dynamic("x", {1, "n", 9});
  const std::vector<Sizes> sizes{{"n", {10, 7, 2}}};
  for (const char* coordinates : {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                  "align_corners", "asymmetric", "tf_crop_and_resize"}) {
    INFO(std::string(coordinates));
    const Attribute mode{"coordinate_transformation_mode", coordinates};
    check_rebinding("resize_taps", resized(x, 1.5, {mode, {"mode", "linear"}}), sizes);
  }
  for (const char* rounding : {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}) {
    check_rebinding("resize_taps", resized(x, 0.625, {{"nearest_mode", rounding}}), sizes);
  }
  check_rebinding("resize_taps, resample",
                  resized(x, 0.3125, {{"mode", "cubic"}, {"antialias", 1}, {"exclude_outside", 1}}),
                  {{"n", {20, 7, 4}}});
}

TEST_CASE("GridSample") {
  Tensor grid = noise({2, 3, 2, 2});
  grid.as_mutable<float>()[1] = static_cast<float>(not_a_number);
  grid.as_mutable<float>()[2] = 1e30f;
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* padding : {"zeros", "border", "reflection"}) {
      for (const int64_t corners : {0, 1}) {
        check_kernels(
            "sample",
            layer("GridSample", {noise({2, corners ? 9 : 1, 4, 5}), grid},
                  {{"mode", mode}, {"padding_mode", padding}, {"align_corners", corners}}));
      }
    }
  }
  check_rebinding("sample",
                  layer("GridSample", {dynamic("x", {1, 2, "h", 3}), dynamic("g", {1, "n", 2, 2})}),
                  {{"h", {4, 1, 2}}, {"n", {3, 2, 0}}});
}

TEST_CASE("RoiAlign") {
  const Tensor regions =
      floats({4, 4}, {0, 1, 5, 4, -3, 2.5, 2, 9, 2, 2, 2, 2, -1000, -1000, 1000, 1000});
  const auto aligned = [&](const Ints& images, const char* mode, int64_t ratio) {
    return layer(
        "RoiAlign", {noise({2, 2, 5, 6}), regions, longs({4}, images)},
        {{"mode", mode}, {"sampling_ratio", ratio}, {"output_height", 2}, {"output_width", 3}});
  };
  for (const char* mode : {"avg", "max"}) {
    for (const int64_t ratio : {0, 2})
      check_kernels("roi_align", aligned({0, 1, 1, 0}, mode, ratio), 1e-3);
  }
  check_fault("an index is out of range", aligned({0, 2, 1, 0}, "avg", 1));
  check_rebinding("roi_align",
                  layer("RoiAlign", {dynamic("x", {2, 2, "h", 3}), dynamic("r", {"n", 4}),
                                     dynamic("i", {"n"}, DataType::int64)}),
                  {{"h", {4, 1, 2}}, {"n", {3, 2, 0}}});
}

}  // namespace
}  // namespace hunch::test
