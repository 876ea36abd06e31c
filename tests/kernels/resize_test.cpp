#include <cmath>

#include "compare.h"

namespace hunch::test {
namespace {

constexpr Tolerance blended = {1e-5};

/// [N, C, H, W], whose channels are last in memory or not.
Slot image_input(Net& net, const Tensor& value, bool channels_last) {
  const Slot x = net.input(value);
  return channels_last ? net.transpose(x, {0, 3, 1, 2}) : x;
}

Shape stored_shape(int64_t channels, int64_t height, int64_t width, bool channels_last) {
  return channels_last ? Shape{2, height, width, channels} : Shape{2, channels, height, width};
}

Slot resized(Net& net, Slot x, const Ints& sizes, const std::vector<Attribute>& attributes) {
  return net.add("Resize", {x, nullptr, nullptr, net.list(sizes)}, attributes);
}

std::vector<std::vector<Attribute>> filters() {
  return {{{"mode", "nearest"}},
          {{"mode", "linear"}},
          {{"mode", "cubic"}, {"coordinate_transformation_mode", "align_corners"}},
          {{"mode", "linear"}, {"antialias", 1}}};
}

}  // namespace

TEST_CASE("resize: every filter, up and down, for any number of channels in both layouts") {
  for (const bool last : {false, true}) {
    for (const int64_t channels : {1, 2, 3, 4, 7, 8, 15, 16, 17, 67}) {
      if (!last && channels > 2 && channels != 17) continue;
      Net net;
      const Slot x = image_input(net, net.noise(stored_shape(channels, 7, 23, last)), last);
      for (const std::vector<Attribute>& filter : filters()) {
        net.output(resized(net, x, {2, channels, 9, 37}, filter));
        net.output(resized(net, x, {2, channels, 3, 5}, filter));
      }
      compare(net, {"resize", blended, "gather"});
    }
  }
}

TEST_CASE("resize: rows of every length, rebound") {
  for (const bool last : {false, true}) {
    Net net;
    const Slot x = last ? net.transpose(net.input("x", {2, "h", "w", 3}), {0, 3, 1, 2})
                        : net.input("x", {2, 3, "h", "w"});
    for (const std::vector<Attribute>& filter : filters()) {
      for (const double scale : {1.5, 0.375}) {
        const Slot scales = net.constant(floats({4}, {1, 1, scale, scale}));
        net.output(net.add("Resize", {x, nullptr, scales}, filter));
      }
      net.output(resized(net, x, {2, 3, 5, 19}, filter));
    }
    std::vector<Inputs> runs;
    for (int64_t width = 47; width > 2; width -= 2) {
      runs.push_back({{"x", net.noise(stored_shape(3, 3 + width / 8, width, last))}});
    }
    compare_rebound(net, runs, {"resize", blended});
  }
}

TEST_CASE("resize: one axis or three, steep shrinking, and several blocks of a row") {
  Net net;
  const Slot line = net.input(net.noise({1, 5, 5003}));
  const Slot volume = net.input(net.noise({1, 2, 3, 21, 33}));
  const Slot deep = image_input(net, net.noise({1, 2, 30, 1100}), true);
  for (const std::vector<Attribute>& filter : filters()) {
    for (const int64_t length : {21, 900, 7001})
      net.output(resized(net, line, {1, 5, length}, filter));
    net.output(resized(net, volume, {1, 2, 5, 30, 40}, filter));
    net.output(resized(net, volume, {1, 3, 3, 21, 33}, filter));
    net.output(resized(net, deep, {1, 1100, 3, 41}, filter));
  }
  CHECK(compare(net, {"resize", blended}) > 4);
}

TEST_CASE("resize: bytes round and saturate") {
  for (const DataType type : {DataType::uint8, DataType::int8}) {
    for (const int64_t channels : {1, 3, 16, 70}) {
      Net net;
      const Shape shape = stored_shape(channels, 4, 22, true);
      std::vector<double> codes(static_cast<size_t>(shape.count()));
      const int64_t low = type == DataType::int8 ? -128 : 0;
      for (double& code : codes) code = static_cast<double>(net.between(low, low + 255));
      const Slot x = image_input(net, tensor(type, shape, codes), true);
      // Halving and doubling have weights that are exact.
      net.output(resized(net, x, {2, channels, 8, 44}, {{"mode", "linear"}}));
      net.output(resized(net, x, {2, channels, 2, 11}, {{"mode", "cubic"}}));
      net.output(resized(net, x, {2, channels, 4, 11}, {{"mode", "cubic"}}));
      net.output(resized(net, x, {2, channels, 5, 31}, {{"mode", "nearest"}}));
      compare(net, {"resize", {}, "map"});
    }
  }
}

TEST_CASE("resize: reads slices, mirrors a crop, and writes into a Concat") {
  for (const int64_t channels : {3, 20}) {
    Net net;
    const Slot wide = image_input(net, net.noise({1, 6, 9, channels + 2}), true);
    const Slot x = net.slice(wide, 1, 1, channels + 1);
    const Slot other = image_input(net, net.noise({1, 11, 13, 40}), true);
    const Slot y = resized(net, x, {1, channels, 11, 13}, {{"mode", "linear"}});
    net.output(net.transpose(net.add("Concat", {other, y}, {{"axis", 1}}), {0, 2, 3, 1}));
    const Slot roi = net.constant(floats({8}, {0, 0, 0.9, 1.2, 1, 1, 0.1, 0.2}));
    net.output(
        net.add("Resize",
                {net.slice(x, 3, -1, INT64_MIN, -1), roi, nullptr, net.list({1, channels, 7, 40})},
                {{"mode", "linear"}, {"coordinate_transformation_mode", "tf_crop_and_resize"}}));
    compare(net, {"resize", blended});
  }
}

TEST_CASE("resize: nearest pixels that are evenly spaced are copied") {
  Net net;
  const Slot x = net.input(net.noise({1, 2, 12, 60}));
  for (const char* rounding : {"floor", "round_prefer_ceil"}) {
    net.output(resized(net, x, {1, 2, 6, 30}, {{"nearest_mode", rounding}}));
    net.output(resized(net, x, {1, 2, 4, 12}, {{"nearest_mode", rounding}}));
  }
  compare(net, {"copy", {}, "resize"});
}

TEST_CASE("resize: an infinity reaches only the results that read it") {
  std::vector<double> values(160, 1.0);
  values[70] = HUGE_VAL;
  values[131] = NAN;
  Net net;
  const Slot x = net.input(floats({1, 1, 4, 40}, values));
  for (const char* mode : {"nearest", "linear"})
    net.output(resized(net, x, {1, 1, 7, 53}, {{"mode", mode}}));
  compare(net, {"resize", blended});
}

}  // namespace hunch::test
