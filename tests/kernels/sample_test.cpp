#include <cmath>

#include "compare.h"

namespace hunch::test {
namespace {

constexpr Tolerance interpolated = {2e-5};

Slot sampled_image(Net& net, const Shape& planar, bool channels_last) {
  if (!channels_last) return net.input(net.noise(planar));
  const Slot x = net.input(net.noise({planar[0], planar[2], planar[3], planar[1]}));
  return net.transpose(x, {0, 3, 1, 2});
}

void sample_every_way(Net& net, Slot x, Slot grid) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* padding : {"zeros", "border", "reflection"}) {
      for (const int corners : {0, 1}) {
        net.output(
            net.add("GridSample", {x, grid},
                    {{"mode", mode}, {"padding_mode", padding}, {"align_corners", corners}}));
      }
    }
  }
}

}  // namespace

TEST_CASE("sample: every mode for any number of channels in both layouts") {
  for (const bool last : {false, true}) {
    for (const int64_t channels : {1, 2, 3, 4, 5, 8, 14, 16, 19, 70, 300}) {
      if (!last && channels > 19) continue;
      Net net;
      sample_every_way(net, sampled_image(net, {2, channels, 5, 6}, last),
                       net.input(net.noise({2, 3, 7, 2})));
      compare(net, {"sample", interpolated});
    }
  }
}

TEST_CASE("sample: few places of a large image, volumes, and images of one pixel or backwards") {
  Net net;
  const Slot grid = net.input(net.noise({1, 1, 3, 2}));
  sample_every_way(net, net.input(net.noise({1, 3, 30, 31})), grid);
  sample_every_way(net, sampled_image(net, {1, 3, 30, 31}, true), grid);
  sample_every_way(net, net.input(net.noise({1, 2, 1, 1})), grid);
  sample_every_way(net, net.slice(net.input(net.noise({1, 1, 9, 9})), 3, -1, INT64_MIN, -1), grid);
  sample_every_way(net, net.input(net.noise({1, 6, 3, 4, 5})),
                   net.input(net.noise({1, 2, 3, 3, 3})));
  compare(net, {"sample", interpolated});
}

TEST_CASE("sample: places that are huge or not numbers, and infinities beside the edge") {
  Net net;
  const Slot x = net.input(floats({1, 1, 2, 4}, {HUGE_VAL, 2, 3, 4, 5, 6, 7, 8}));
  const Slot grid = net.input(floats({1, 1, 4, 2}, {NAN, 0.5, -3, -3, 0.75, 0.75, 0.25, NAN}));
  net.output(net.add("GridSample", {x, grid}));
  net.output(net.add("GridSample", {net.add("Concat", {x, x, x}, {{"axis", 1}}), grid}));
  const Slot far =
      net.input(floats({1, 1, 4, 2}, {HUGE_VAL, 0.5, 0.25, -HUGE_VAL, 3e6, 0, -1e9, 7e5}));
  sample_every_way(net, net.input(net.noise({1, 1, 3, 7})), far);
  compare(net, {"sample", interpolated});
}

TEST_CASE("sample: every tail of places, rebound, in several tiles") {
  Net net;
  const Slot grid = net.input("grid", {1, 1, "n", 2});
  for (const int64_t channels : {1, 3, 9})
    net.output(net.add("GridSample", {net.input(net.noise({1, channels, 4, 5})), grid}));
  std::vector<Inputs> runs = {{{"grid", net.noise({1, 1, 3001, 2})}}};
  for (const int64_t count : vector_edges) runs.push_back({{"grid", net.noise({1, 1, count, 2})}});
  compare_rebound(net, runs, {"sample", interpolated});
}

TEST_CASE("sample: deformable convolutions with groups of either kind") {
  for (const auto& [groups, offset_groups] : {std::pair{1, 1}, {1, 2}, {2, 1}, {3, 2}, {2, 12}}) {
    Net net;
    const int64_t taps = int64_t{6} * offset_groups;
    const Slot x = sampled_image(net, {2, 48, 5, 6}, groups == 1);
    const Slot weights = net.constant(net.noise({6, 48 / groups, 2, 3}));
    const Slot offsets = sampled_image(net, {2, 2 * taps, 4, 6}, offset_groups == 1);
    const std::vector<Attribute> attributes = {
        {"group", groups}, {"offset_group", offset_groups}, {"pads", Ints{0, 1, 0, 1}}};
    net.output(net.add("DeformConv", {x, weights, offsets}, attributes));
    net.output(net.add(
        "DeformConv",
        {x, weights, offsets, net.constant(net.noise({6})), net.input(net.noise({2, taps, 4, 6}))},
        attributes));
    compare(net, {"sample", interpolated});
  }
}

TEST_CASE("sample: deformable convolutions rebind to other batches and images") {
  for (const int64_t channels : {2, 16}) {
    Net net;
    const Slot x = net.input("x", {"n", channels, "h", "w"});
    net.output(net.add("DeformConv",
                       {x, net.constant(net.noise({3, channels, 3, 3})),
                        net.input("offsets", {"n", 18, "h", "w"})},
                       {{"pads", Ints(4, 1)}}));
    std::vector<Inputs> runs;
    for (const Shape& size : {Shape{3, 6, 7}, Shape{1, 5, 2}, Shape{2, 1, 7}}) {
      runs.push_back({{"x", net.noise({size[0], channels, size[1], size[2]})},
                      {"offsets", net.noise({size[0], 18, size[1], size[2]})}});
    }
    compare_rebound(net, runs, {"sample", interpolated});
  }
}

TEST_CASE("pool with places: ties, NaN, padding and strides in both layouts") {
  for (const bool last : {false, true}) {
    for (const int64_t channels : {1, 3, 50}) {
      Net net;
      const auto pool = [&](Slot x, const std::vector<Attribute>& attributes) {
        const Slot maxima = net.add("MaxPool", {x}, attributes, 2);
        net.output(maxima);
        net.output(&maxima->layer().output(1));
      };
      const Slot x = sampled_image(net, {2, channels, 5, 150}, last);
      pool(x, {{"kernel_shape", Ints{2, 2}}, {"strides", Ints{2, 2}}});
      pool(x,
           {{"kernel_shape", Ints{3, 3}}, {"pads", Ints{1, 2, 1, 1}}, {"dilations", Ints{1, 2}}});
      pool(x, {{"kernel_shape", Ints{2, 5}},
               {"strides", Ints{2, 7}},
               {"pads", Ints{0, 3, 0, 3}},
               {"ceil_mode", 1}});
      pool(net.input(net.noise({1, channels, 3, 4, 5})),
           {{"kernel_shape", Ints{2, 3, 2}}, {"pads", Ints(6, 1)}});
      pool(net.input(floats({1, 1, 6}, {NAN, NAN, NAN, -HUGE_VAL, 1, NAN})),
           {{"kernel_shape", Ints{2}}, {"strides", Ints{2}}});
      compare(net, {"pool with places"});
    }
  }
}

TEST_CASE("roi align: averages and maxima of regions inside, across and outside the image") {
  for (const bool last : {false, true}) {
    for (const int64_t channels : {1, 3, 16, 83}) {
      Net net;
      const Slot regions =
          net.input(floats({6, 4}, {1,  1,  7.5, 6,  -4, -3, 5, 30, 3, 2,   3.25, 2.5,
                                    40, 40, 50,  50, 8,  6,  2, 1,  0, NAN, 4,    4}));
      const Slot images =
          net.input(tensor(last ? DataType::int32 : DataType::int64, {6}, {0, 1, 1, 0, 1, 0}));
      // The larger image is not worth interleaving.
      for (const int64_t side : {9, channels == 3 ? 70 : 1}) {
        const Slot x = sampled_image(net, {2, channels, side, side + 2}, last);
        for (const char* mode : {"avg", "max"}) {
          for (const int ratio : {0, 2}) {
            net.output(net.add("RoiAlign", {x, regions, images},
                               {{"mode", mode},
                                {"sampling_ratio", ratio},
                                {"output_height", 2},
                                {"output_width", 3}}));
          }
        }
      }
      compare(net, {"roi_align", interpolated});
    }
  }
}

}  // namespace hunch::test
