#include <doctest/doctest.h>

#include "support/run_layer.h"

namespace hunch::test {
namespace {

Operand margins(const std::vector<int64_t>& pairs) {
  return fixed(longs({std::ssize(pairs) / 2, 2}, pairs));
}

TEST_CASE("SpaceToBatchNd and BatchToSpaceNd") {
  // Two images of 2 x 4. The batch goes by place in the block, then by image.
  const Tensor images = ramp({2, 2, 4, 1});
  const Tensor places =
      floats({8, 1, 2, 1}, {0, 2, 8, 10, 1, 3, 9, 11, 4, 6, 12, 14, 5, 7, 13, 15});
  layer("SpaceToBatchNd", {images, list({2, 2})}).gives(places);
  layer("BatchToSpaceNd", {places, list({2, 2})}).gives(images);

  // Channels first, and one spatial axis, padded to 9 0 1 2 9 9 and 9 3 4 5 9 9.
  const std::vector<Attribute> nchw = {{"axis", 2}};
  const Tensor padded = floats({3, 2, 2}, {9, 2, 9, 5, 0, 9, 3, 9, 1, 9, 4, 9});
  layer("SpaceToBatchNd", {ramp({1, 2, 3}), list({3}), margins({1, 2}), fixed(floats({}, {9}))},
        nchw)
      .gives(padded);
  layer("BatchToSpaceNd", {padded, list({3}), margins({1, 2})}, nchw).gives(ramp({1, 2, 3}));
  layer("SpaceToBatchNd", {longs({1, 1}, {7}), list({2}), margins({0, 1})})
      .gives(longs({2, 1}, {7, 0}));

  const LayerCall spread = layer(
      "SpaceToBatchNd", {dynamic("x", {"n", "h", 4, 3}), list({2, 3}), margins({1, 1, 0, 2})});
  layer("BatchToSpaceNd", {spread, list({2, 3}), margins({0, 1, 1, 0})})
      .rebinds({{"n", {3, 1, 2}}, {"h", {8, 2, 6}}});

  layer("SpaceToBatchNd", {images, list({2, 3})})
      .fails_with("axis 2, padded to 4, does not divide");
  layer("SpaceToBatchNd", {images, list({0})}).fails_with("block_shape should be positive");
  layer("SpaceToBatchNd", {images, list({1, 1, 1, 1})}).fails_with("rank 5 or more");
  layer("SpaceToBatchNd", {images, list({2}), margins({-1, 1})})
      .fails_with("should not be negative");
  layer("SpaceToBatchNd", {images, list({2})}, {{"axis", 0}}).fails_with("batch axis");
  layer("BatchToSpaceNd", {images, list({2, 2})}).fails_with("a batch of 2 does not divide");
  layer("BatchToSpaceNd", {images, list({2}), margins({3, 2})}).fails_with("cannot crop 5");
  layer("BatchToSpaceNd", {images, list({2}), list({0, 0})})
      .fails_with("crops should have shape [1, 2]");
}

TEST_CASE("ChannelShuffle") {
  layer("ChannelShuffle", {ramp({1, 6, 2})}, {{"group", 2}})
      .gives(floats({1, 6, 2}, {0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11}));
  layer("ChannelShuffle", {ramp({6})}, {{"group", 3}, {"axis", -1}})
      .gives(floats({6}, {0, 2, 4, 1, 3, 5}));
  for (const int groups : {2, 3, 4}) {
    for (const int members : {3, 4, 7, 37}) {
      const int channels = groups * members;
      std::vector<double> expected(static_cast<size_t>(channels) * 2);
      for (int i = 0; i < 2 * channels; ++i) {
        const int source = i / channels * channels + i % groups * members + i % channels / groups;
        expected[i] = source;
      }
      layer("ChannelShuffle", {ramp({2, channels})}, {{"group", groups}})
          .gives(floats({2, channels}, expected));
    }
  }
  layer("ChannelShuffle", {dynamic("x", {"n", 6, "w"})}, {{"group", 3}})
      .rebinds({{"n", {2, 1}}, {"w", {5, 3}}});
  layer("ChannelShuffle", {ramp({1, 6})}, {{"group", 4}})
      .fails_with("should divide the 6 channels");
  layer("ChannelShuffle", {ramp({1, 6})}, {{"group", 0}})
      .fails_with("should divide the 6 channels");
}

TEST_CASE("Stack, Rank and Rsqrt") {
  const Tensor other = floats({2}, {5, 6});
  layer("Stack", {ramp({2}), other}).gives(floats({2, 2}, {0, 1, 5, 6}));
  layer("Stack", {ramp({2}), other}, {{"axis", -1}}).gives(floats({2, 2}, {0, 5, 1, 6}));
  layer("Stack", {longs({}, {4})}).gives(longs({1}, {4}));
  layer("Stack", {ramp({3}), other}).fails_with("each input should have shape [3]");
  layer("Rank", {ramp({2, 0, 3})}).gives(longs({}, {3}));
  layer("Rsqrt", {floats({3}, {4, 0.25, 100})}).gives(floats({3}, {0.5, 2, 0.1}));
}

TEST_CASE("StridedSlice slices as Python does") {
  const auto sliced = [](const Tensor& x, const std::vector<int64_t>& begin,
                         const std::vector<int64_t>& end, const std::vector<int64_t>& strides,
                         std::vector<Attribute> masks = {}) {
    return layer("StridedSlice", {x, list(begin), list(end), list(strides)}, std::move(masks));
  };
  const Tensor row = ramp({5});
  sliced(row, {1}, {9}, {2}).gives(floats({2}, {1, 3}));
  sliced(row, {-2}, {-9}, {-2}).gives(floats({2}, {3, 1}));
  sliced(row, {-6}, {-9}, {-1}).gives(floats({0}, {}));
  sliced(row, {1}, {1}, {-2}, {{"begin_mask", 1}, {"end_mask", 1}}).gives(floats({3}, {4, 2, 0}));
  sliced(row, {-1}, {0}, {1}, {{"shrink_axis_mask", 1}}).gives(floats({}, {4}));

  const Tensor x = ramp({2, 2, 3});
  // x[1], x[..., None, 2] and x[None, :, 1, ..., :0:-1]
  sliced(x, {1}, {2}, {1}, {{"shrink_axis_mask", 1}}).gives(floats({2, 3}, {6, 7, 8, 9, 10, 11}));
  sliced(x, {0, 0, 2}, {0, 0, 3}, {1, 1, 1},
         {{"ellipsis_mask", 1}, {"new_axis_mask", 2}, {"shrink_axis_mask", 4}})
      .gives(floats({2, 2, 1}, {2, 5, 8, 11}));
  sliced(x, {0, 0, 1, 0, 0}, {0, 0, 2, 0, 0}, {1, 1, 1, 1, -1},
         {{"new_axis_mask", 1},
          {"begin_mask", 18},
          {"end_mask", 2},
          {"shrink_axis_mask", 4},
          {"ellipsis_mask", 8}})
      .gives(floats({1, 2, 2}, {5, 4, 11, 10}));
  layer("StridedSlice", {dynamic("x", {"n", "t"}), list({0, -1}), list({0, 0})},
        {{"end_mask", 1}, {"shrink_axis_mask", 2}})
      .rebinds({{"n", {4, 1, 2}}, {"t", {6, 3, 1}}});

  sliced(row, {5}, {6}, {1}, {{"shrink_axis_mask", 1}}).fails_with("index 5 is outside");
  sliced(row, {0}, {1}, {0}).fails_with("is zero");
  sliced(row, {0, 0}, {1, 1}, {1, 1}).fails_with("slices 2 axes, but the input has rank 1");
  sliced(row, {0, 0}, {1}, {1}).fails_with("equally long");
  sliced(x, {0, 0}, {1, 1}, {1, 1}, {{"ellipsis_mask", 3}}).fails_with("one bit at most");
}

}  // namespace
}  // namespace hunch::test
