#include <doctest/doctest.h>

#include <cmath>

#include "kernels_of.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

const std::vector<Sizes> image_sizes = {
    {"n", {3, 1, 2, 1}}, {"h", {9, 4, 1, 1}}, {"w", {8, 7, 2, 1}}};

Operand image() { return dynamic("x", {"n", 2, "h", "w"}); }
Tensor row(const std::vector<double>& values) { return floats({1, 1, std::ssize(values)}, values); }

TEST_CASE("Conv") {
  const Tensor x = row({1, 2, 3, 4});
  const Operand w = fixed(row({1, 10}));
  layer("Conv", {x, w, fixed(floats({1}, {100}))}).gives(row({121, 132, 143}));
  layer("Conv", {x, w}, {{"auto_pad", "SAME_UPPER"}}).gives(row({21, 32, 43, 4}));
  layer("Conv", {x, w}, {{"auto_pad", "SAME_LOWER"}}).gives(row({10, 21, 32, 43}));
  layer("Conv", {x, w}, {{"dilations", Ints{2}}, {"strides", Ints{2}}, {"pads", Ints{1, 1}}})
      .gives(row({20, 42}));
  layer("Conv", {ramp({1, 2, 1}), floats({2, 1, 1}, {5, 7})}, {{"group", 2}})
      .gives(floats({1, 2, 1}, {0, 7}));
  layer("Conv", {ramp({1, 2, 4}), w}).fails_with("should have 1 channels");
  layer("Conv", {x, w}, {{"group", 0}}).fails_with("'group'");
  layer("Conv", {x, w}, {{"strides", Ints{0}}}).fails_with("'strides'");
  layer("Conv", {x, w}, {{"pads", Ints{1}}}).fails_with("should have 2 values");
  layer("Conv", {x, w}, {{"kernel_shape", Ints{3}}}).fails_with("'kernel_shape'");
  layer("Conv", {row({1}), w}).fails_with("the window spans 2");
  layer("Conv", {image(), fixed(ramp({4, 2, 3, 3}))},
        {{"auto_pad", "SAME_UPPER"}, {"strides", Ints{2, 1}}})
      .rebinds(image_sizes, 1e-3);
}

TEST_CASE("ConvTranspose") {
  const Tensor x = row({1, 2});
  const Operand w = fixed(row({1, 10, 100}));
  const Attribute twice{"strides", Ints{2}};
  layer("ConvTranspose", {x, w}, {twice}).gives(row({1, 10, 102, 20, 200}));
  layer("ConvTranspose", {x, w}, {twice, {"pads", Ints{1, 0}}, {"output_padding", Ints{1}}})
      .gives(row({10, 102, 20, 200, 0}));
  layer("ConvTranspose", {x, w}, {twice, {"output_shape", Ints{4}}}).gives(row({10, 102, 20, 200}));
  layer("ConvTranspose", {x, w}, {twice, {"auto_pad", "SAME_UPPER"}}).gives(row({1, 10, 102, 20}));
  layer("ConvTranspose", {x, w, floats({1}, {5})}, {twice, {"dilations", Ints{2}}})
      .gives(row({6, 5, 17, 5, 125, 5, 205}));
  layer("ConvTranspose", {x, row({3})}, {twice, {"auto_pad", "SAME_UPPER"}})
      .gives(row({0, 3, 0, 6}));
  layer("ConvTranspose", {x, w}, {twice, {"output_padding", Ints{2}}}).fails_with("output_padding");
  layer("ConvTranspose", {x, w}, {{"strides", Ints{1 << 30}}}).fails_with("multiply to more than");
  layer("ConvTranspose", {image(), fixed(ramp({2, 3, 3, 3}))},
        {{"strides", Ints{2, 2}}, {"pads", Ints{1, 1, 1, 1}}})
      .rebinds(image_sizes, 1e-3);
}

TEST_CASE("pooling") {
  const Tensor x = row({3, -4, 1, 2, 6});
  const Attribute kernel{"kernel_shape", Ints{2}};
  const Attribute twice{"strides", Ints{2}};
  layer("MaxPool", {x}, {kernel, twice, {"ceil_mode", 1}}, 2)
      .gives({row({3, 2, 6}), longs({1, 1, 3}, {0, 3, 4})});
  layer("MaxPool", {floats({1, 2, 2, 2}, {0, 9, 0, 0, 0, 0, 8, 0})},
        {{"kernel_shape", Ints{2, 2}}, {"storage_order", 1}}, 2)
      .gives({floats({1, 2, 1, 1}, {9, 8}), longs({1, 2, 1, 1}, {2, 5})});
  layer("AveragePool", {x}, {kernel, twice, {"pads", Ints{1, 1}}, {"ceil_mode", 1}})
      .gives(row({3, -1.5, 4}));
  layer("AveragePool", {x}, {kernel, twice, {"pads", Ints{1, 0}}, {"count_include_pad", 1}})
      .gives(row({1.5, -1.5, 4}));
  layer("LpPool", {x}, {kernel, twice}).gives(row({5, 2.236068}));
  layer("GlobalAveragePool", {x}).gives(row({1.6}));
  layer("GlobalMaxPool", {x}).gives(row({6}));
  layer("GlobalLpPool", {x}, {{"p", 1}}).gives(row({16}));
  layer("MaxPool", {x}, {{"kernel_shape", Ints{2, 2}}}).fails_with("should have 1 values");
  layer("MaxPool", {ramp({4})}, {kernel}).fails_with("rank 3 or more");
  layer("MaxPool", {image()},
        {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}, {"ceil_mode", 1}}, 2)
      .rebinds(image_sizes);
  layer("GlobalAveragePool", {image()}).rebinds(image_sizes);
}

TEST_CASE("MaxUnpool and Col2Im") {
  const std::vector<Attribute> window = {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}};
  layer("MaxUnpool", {row({5, 7}), longs({1, 1, 2}, {1, 2})}, window).gives(row({0, 5, 7, 0}));
  layer("MaxUnpool", {row({5, 7}), longs({1, 1, 2}, {1, 4})}, window).fails_with("index");
  layer("Col2Im", {floats({1, 2, 2}, {1, 2, 10, 20}), list({3}), list({2})})
      .gives(row({1, 12, 20}));
  layer("Col2Im", {ramp({1, 2, 2}), list({4}), list({2})}).fails_with("should have 3 blocks");
}

LayerCall scaled(const Operand& x, const std::vector<double>& scales,
                 std::vector<Attribute> attributes = {}) {
  return layer("Resize", {x, {}, fixed(floats({std::ssize(scales)}, scales))},
               std::move(attributes));
}

TEST_CASE("Resize") {
  const Tensor x = row({0, 4});
  const Attribute linear{"mode", "linear"};
  const auto coordinates = [](const char* name) {
    return Attribute{"coordinate_transformation_mode", name};
  };
  scaled(x, {1, 1, 2}).gives(row({0, 0, 4, 4}));
  scaled(x, {1, 1, 2}, {coordinates("asymmetric"), {"nearest_mode", "ceil"}})
      .gives(row({0, 4, 4, 4}));
  scaled(ramp({4}), {0.5}, {coordinates("tf_half_pixel_for_nn")}).gives(floats({2}, {1, 3}));
  scaled(x, {1, 1, 2}, {linear}).gives(row({0, 1, 3, 4}));
  scaled(x, {1, 1, 2.5}, {linear, coordinates("align_corners")}).gives(row({0, 1, 2, 3, 4}));
  scaled(x, {1, 1, 2}, {{"mode", "cubic"}, coordinates("asymmetric")}).gives(row({0, 2, 4, 4.375}));
  scaled(row({0, 8, 0, 0}), {1, 1, 0.5}, {linear, {"antialias", 1}}).gives(row({3, 1}));
  scaled(tensor(DataType::uint8, {2}, {0, 255}), {2}, {linear})
      .gives(tensor(DataType::uint8, {4}, {0, 64, 191, 255}));
  layer("Resize", {floats({2}, {0, 4}), floats({2}, {0.5, 1.5}), {}, list({3})},
        {linear, coordinates("tf_crop_and_resize"), {"extrapolation_value", 9.0f}})
      .gives(floats({3}, {2, 4, 9}));
  layer("Resize", {ramp({1, 2}), {}, {}, list({9, 4})},
        {{"keep_aspect_ratio_policy", "not_larger"}})
      .gives(floats({2, 4}, {0, 0, 1, 1, 0, 0, 1, 1}));
  scaled(x, {1, 1, NAN}).fails_with("scales should be positive");
  scaled(x, {2}).fails_with("scales should have shape [3]");
  layer("Resize", {x}).fails_with("exactly one");
  CHECK(scaled(ramp({1, 2, 3, 4}), {1, 1, 2, 3}).steps() <= 2);
  scaled(image(), {1, 1, 2, 3}).rebinds(image_sizes);
  scaled(image(), {1, 1, 1.5, 2}, {linear}).rebinds(image_sizes);
  layer("Resize", {image(), {}, {}, list({3, 4})}, {linear, {"axes", Ints{2, 3}}, {"antialias", 1}})
      .rebinds(image_sizes);
}

TEST_CASE("Resize runs on the vector kernels") {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    CAPTURE(mode);
    const LayerCall call = scaled(ramp({2, 3, 5, 7}), {1, 1, 2.5, 0.75}, {{"mode", mode}});
    call.gives(unwrap(call.run({.backend = Backend::reference})));
    for (const std::string& kernel : kernels_of(call)) CHECK(!kernel.starts_with("reference"));
  }
}

TEST_CASE("GridSample and AffineGrid") {
  const Tensor x = row({2, 4, 8});
  const Tensor grid = floats({1, 5, 1}, {-0.5, 1, 1.5, NAN, 1e30});
  const Attribute corners{"align_corners", 1};
  layer("GridSample", {x, grid}, {corners}).gives(row({3, 8, 4, 0, 0}));
  layer("GridSample", {x, grid}, {corners, {"padding_mode", "border"}}).gives(row({3, 8, 8, 0, 8}));
  layer("GridSample", {x, floats({1, 1, 1}, {1.5})}, {corners, {"padding_mode", "reflection"}})
      .gives(row({6}));
  layer("GridSample", {x, ramp({1, 2, 2})}).fails_with("grid should have shape [1, 2, 1]");
  layer("AffineGrid", {floats({1, 2, 3}, {2, 0, 1, 0, 1, 5}), list({1, 1, 1, 2})})
      .gives(floats({1, 1, 2, 2}, {0, 5, 2, 5}));
  layer("GridSample", {image(), dynamic("grid", {"n", "w", "h", 2})}).rebinds(image_sizes);
}

TEST_CASE("RoiAlign") {
  const auto align = [](const std::vector<double>& region, int64_t index) {
    return layer("RoiAlign", {ramp({1, 1, 2, 2}), floats({1, 4}, region), longs({1}, {index})});
  };
  align({0, 0, 2, 2}, 0).gives(floats({1, 1, 1, 1}, {1.5}));
  align({1, 0, 2, 1}, 0).gives(floats({1, 1, 1, 1}, {1}));
  align({0, 0, 1e30, 1e30}, 0).gives(floats({1, 1, 1, 1}, {0}));
  align({0, NAN, 1, 1}, 0).gives(floats({1, 1, 1, 1}, {0}));
  align({0, 0, 1, 1}, 1).fails_with("index");
}

TEST_CASE("DeformConv") {
  const Tensor x = row({2, 4, 8});
  const Tensor offsets = floats({1, 2, 2}, {0.5, 0, 0, 0.5});
  layer("DeformConv", {x, row({1, 10}), offsets}).gives(row({43, 44}));
  layer("DeformConv",
        {x, row({1, 10}), offsets, floats({1}, {100}), floats({1, 2, 2}, {1, 0, 0, 1})})
      .gives(row({103, 140}));
  layer("DeformConv", {x, row({1, 10}), x}).fails_with("offset should have shape [1, 2, 2]");
}

}  // namespace
}  // namespace hunch::test
