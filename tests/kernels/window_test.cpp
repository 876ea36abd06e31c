#include <cmath>

#include "compare.h"

namespace hunch::test {
namespace {

/// Its transforms round, by an amount that goes with the largest sums.
constexpr Tolerance winograd_tolerance = {1e-5, 50};

/// Images from 7 by 37 down to a single pixel, channels last.
std::vector<Inputs> shrinking_images(Net& net, int64_t channels) {
  std::vector<Inputs> runs;
  for (int64_t width = 37; width > 0; width -= width > 19 ? 9 : 1) {
    const int64_t height = width == 37 ? 7 : 1 + width % 3;
    runs.push_back({{"x", net.noise({width == 37 ? 2 : 1 + width % 2, height, width, channels})}});
  }
  return runs;
}

}  // namespace

TEST_CASE("conv: every window, on planes and on pitched channels") {
  for (const Window& window : windows) {
    for (const Conv& conv :
         {Conv{3, 21, 1, window}, Conv{2, 5, 3, window, false}, Conv{1, 2, 4, window},
          Conv{1, 1, 3, window}, Conv{1, 1, 19, window}, Conv{1, 1, 9, window, false}}) {
      Net net;
      const Ints shape = {2, conv.groups * conv.inputs, 6, 17};
      output_image(net, conv.add(net, laid_out(net, shape, planes)));
      output_image(net, conv.add(net, laid_out(net, shape, channels_last, conv.groups % 2 * 2)));
      compare(net, {conv.kernel()});
    }
  }
}

TEST_CASE("conv: every tail of the channels") {
  for (const int64_t channels : vector_edges) {
    for (const Conv& conv : {Conv{2, channels}, Conv{channels, 2}, Conv{1, 1, channels}}) {
      Net net;
      const Ints shape = {1, conv.groups * conv.inputs, 2, 11};
      output_image(net, conv.add(net, laid_out(net, shape, channels_last)));
      compare(net, {conv.kernel()});
    }
  }
}

TEST_CASE("conv: every tail of the pixels") {
  const Window strided = {{3, 3}, {1, 1, 1, 1}, {2, 2}};
  for (const Conv& conv :
       {Conv{2, 3}, Conv{2, 12}, Conv{2, 24}, Conv{1, 48}, Conv{2, 9, 2, strided}, Conv{1, 1, 3},
        Conv{1, 1, 18}, Conv{1, 1, 18, strided}}) {
    Net net;
    const int64_t channels = conv.groups * conv.inputs;
    output_image(net, conv.add(net, dynamic_image(net, channels)));
    compare_rebound(net, shrinking_images(net, channels), {conv.kernel()});
  }
}

TEST_CASE("conv: a window of one pixel is a matrix product") {
  for (const int64_t stride : {1, 2}) {
    for (const Ints& order : {planes, channels_last}) {
      Net net;
      const Conv conv = {6, 19, 1, {{1, 1}, {0, 0, 0, 0}, {stride, stride}}};
      const Slot sums = conv.add(net, laid_out(net, {2, 6, 4, 10}, order));
      output_image(net, add_epilogue(net, sums, Epilogue::residual,
                                     {2, 19, 4 / stride, 10 / stride}, channels_last));
      compare(net, {"gemm", {}, "map"});
    }
  }
}

TEST_CASE("conv: every epilogue, into a pitched result") {
  for (const Epilogue epilogue : epilogues) {
    for (Conv conv : {Conv{2, 35}, Conv{2, 5, 3}, Conv{1, 1, 3}, Conv{1, 1, 37}}) {
      Net net;
      conv.constant = epilogue == Epilogue::slope;
      const Slot sums = conv.add(net, laid_out(net, {2, conv.groups * conv.inputs, 3, 13}, planes));
      const Slot y =
          add_epilogue(net, sums, epilogue, {2, conv.groups * conv.outputs, 3, 13}, channels_last);
      const Slot beside = laid_out(net, {2, 2, 3, 13}, channels_last);
      output_image(net, net.add("Concat", {y, beside}, {{"axis", 1}}));
      compare(net, {conv.kernel(), {}, "map"});
    }
  }
}

TEST_CASE("conv: one spatial axis") {
  for (const int64_t groups : {1, 2, 6}) {
    for (const int64_t pad : {0, 4}) {
      Net net;
      for (const Ints& order : {Ints{0, 1, 2}, {0, 2, 1}}) {
        net.output(net.add(
            "Conv", {laid_out(net, {2, 6, 41}, order), net.constant(net.noise({6, 6 / groups, 3}))},
            {{"group", groups}, {"pads", Ints{pad, 0}}, {"dilations", Ints{2}}}));
      }
      compare(net, {groups == 6 ? "planar conv" : "conv"});
    }
  }
}

TEST_CASE("conv: the phases of a transposed convolution") {
  for (const Window& window : windows) {
    for (const int64_t groups : {1, 2, 6}) {
      Net net;
      const int64_t outputs = groups == 6 ? 1 : 9;
      const Tensor weights = net.noise({6, outputs, window.kernel[0], window.kernel[1]});
      const Slot y = net.add("ConvTranspose",
                             {laid_out(net, {2, 6, 4, 7}, groups == 1 ? planes : channels_last),
                              net.constant(weights), net.constant(net.noise({groups * outputs}))},
                             window.attributes({{"group", groups}}));
      output_image(net, y);
      const bool one_tap = window.kernel == window.strides;
      compare(net, {groups == 6 ? "planar conv" : groups == 1 && one_tap ? "gemm" : "conv"});
    }
  }
}

TEST_CASE("conv: the narrow phases of a deep transposed convolution, with a residual") {
  Net net;
  const Slot y = net.add(
      "ConvTranspose",
      {laid_out(net, {2, 40, 3, 4}, channels_last), net.constant(net.noise({40, 35, 4, 4}))},
      Window{{4, 4}, {1, 1, 1, 1}, {2, 2}}.attributes());
  output_image(net, net.add("Add", {y, laid_out(net, {2, 35, 6, 8}, channels_last)}));
  compare(net, {"conv"});
}

TEST_CASE("conv: several tiles across rows, along a row and across the channels") {
  const Window dilated = {{3, 3}, {5, 1, 5, 1}, {1, 1}, {5, 1}};
  const std::pair<Conv, Ints> cases[] = {{{4, 20}, {2, 4, 41, 30}},
                                         {{8, 17, 1, dilated}, {1, 8, 6, 701}},
                                         {{70, 131, 1, {}, false}, {1, 70, 9, 9}},
                                         {{1, 1, 21}, {1, 21, 3, 1301}},
                                         {{1, 1, 21}, {2, 21, 61, 30}}};
  for (const auto& [conv, shape] : cases) {
    Net net;
    const Slot sums = conv.add(net, laid_out(net, shape, channels_last));
    const Ints result = {shape[0], conv.groups * conv.outputs, shape[2], shape[3]};
    const Slot sum = add_epilogue(net, sums, Epilogue::residual, result, channels_last);
    output_image(net, net.add("Floor", {sum}));
    CHECK(compare(net, {conv.kernel(), {}, "map"}) > 2);
  }
}

TEST_CASE("conv: a few outputs are dot products, for every window, layout and epilogue") {
  for (int turn = 0; const Window& window : windows) {
    for (const int64_t outputs : {1, 2, 3, 4}) {
      Net net;
      const Conv conv = {outputs == 1 ? 11 : 40 + ++turn % 3, outputs, 1, window, turn % 2 == 0};
      const Ints shape = {2, conv.inputs, 6, 17};
      output_image(net, conv.add(net, laid_out(net, shape, planes)));
      output_image(net, conv.add(net, laid_out(net, shape, channels_last, outputs % 2)));
      compare(net, {"conv"});
    }
  }
  for (const Epilogue epilogue : epilogues) {
    Net net;
    const Slot sums =
        Conv{16, 2, 1, {}, true, false}.add(net, laid_out(net, {1, 16, 7, 13}, channels_last));
    output_image(net, add_epilogue(net, sums, epilogue, {1, 2, 7, 13}, channels_last));
    compare(net, {"conv", {}, "map"});
  }
}

TEST_CASE("depthwise and pool: the common windows at every width, padded or not") {
  const Window common[] = {{},
                           {{3, 3}, {0, 0, 0, 0}},
                           {{3, 3}, {2, 0, 0, 1}},
                           {{1, 3}, {0, 1, 0, 1}, {1, 1}},
                           {{3, 3}, {1, 1, 1, 1}, {2, 2}},
                           {{2, 2}, {0, 0, 1, 1}, {2, 2}},
                           {{5, 5}, {2, 2, 2, 2}},
                           {{5, 5}, {2, 2, 2, 2}, {2, 2}},
                           {{7, 7}, {3, 3, 3, 3}}};
  for (const Window& window : common) {
    for (const int64_t channels : {16, 19}) {
      Net net;
      const Slot x = dynamic_image(net, channels);
      const Slot y = Conv{1, 1, channels, window}.add(net, x);
      output_image(net, net.add("Clip", {y, net.scalar(-2), net.scalar(channels == 16 ? 3 : 1e9)}));
      output_image(net, net.add("MaxPool", {x}, window.attributes()));
      std::vector<Inputs> runs;
      for (int64_t width = 18; width > 2; --width) {
        runs.push_back({{"x", net.noise({1, width == 18 ? 7 : 3 + width % 4, width, channels})}});
      }
      compare_rebound(net, runs, {"depthwise"});
    }
  }
}

TEST_CASE("depthwise: several outputs for each channel of a small image") {
  for (int turn = 0; const int64_t multiplier : {2, 3, 4}) {
    for (const int64_t channels : {16, 19}) {
      Net net;
      const Slot x = laid_out(net, {2, channels, 4, 3}, ++turn % 3 ? channels_last : planes);
      output_image(net, net.add("Relu", {Conv{1, multiplier, channels}.add(net, x)}));
      compare(net, {"depthwise"});
    }
  }
}

TEST_CASE("depthwise: padding hides no infinity, and a narrow last block is not lost") {
  for (const int64_t width : {9, 1297, 1298, 1299, 1305}) {
    Net net;
    Tensor x = net.noise({1, 4, width, 32});
    x.as_mutable<float>()[static_cast<size_t>(width) * 32] = INFINITY;
    x.as_mutable<float>()[static_cast<size_t>(width) * 96 - 1] = -INFINITY;
    const Slot image = net.transpose(net.input(x), {0, 3, 1, 2});
    output_image(net, net.add("Relu", {Conv{1, 1, 32}.add(net, image)}));
    compare(net, {"depthwise"});
  }
}

TEST_CASE("winograd: every tail of the channels, any padding, and every epilogue") {
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    for (const int64_t outputs : {5, 16, 37}) {
      Net net;
      ++turn;
      const int64_t pad = turn % 4;
      Conv conv = {16 + turn % 5 * 3, outputs, 1, {{3, 3}, {pad, 1, 0, pad}}};
      conv.biased = epilogue == Epilogue::slope || epilogue == Epilogue::clamp;
      const Ints shape = {1, conv.inputs, 9, 10};
      const Slot x = laid_out(net, shape, turn % 2 ? planes : channels_last, pad);
      const Ints result = {1, outputs, 7 + pad, 9 + pad};
      const Slot y = add_epilogue(net, conv.add(net, x), epilogue, result, channels_last);
      const Slot beside = laid_out(net, {1, 2, result[2], result[3]}, channels_last);
      output_image(net, pad == 0 ? y : net.add("Concat", {y, beside}, {{"axis", 1}}));
      compare(net, {"winograd", winograd_tolerance, "map"});
    }
  }
}

TEST_CASE("winograd: every tail of the squares") {
  Net net;
  output_image(net, net.add("Abs", {Conv{17, 9}.add(net, dynamic_image(net, 17))}));
  compare_rebound(net, shrinking_images(net, 17), {"winograd", winograd_tolerance, "map"});
}

TEST_CASE("winograd: several tiles of squares and of channels") {
  Net net;
  const Slot x = laid_out(net, {1, 64, 7, 53}, channels_last);
  output_image(net, net.add("Abs", {Conv{64, 101}.add(net, x)}));
  CHECK(compare(net, {"winograd", {winograd_tolerance.relative, 100}}) > 2);
}

TEST_CASE("winograd: both forms with any dilation, on small boards in batches") {
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    for (const char* kernel : {"winograd", "small winograd"}) {
      Net net;
      ++turn;
      const int64_t down = 1 + turn % 3;
      const int64_t across = 1 + turn / 3 % 3;
      Conv conv = {16 + turn % 3,
                   9 * turn % 40 + 1,
                   1,
                   {{3, 3}, {down, across, down, across}, {1, 1}, {down, across}}};
      conv.biased = epilogue == Epilogue::slope || epilogue == Epilogue::clamp;
      Ints shape = {1 + turn % 3, conv.inputs, 2 + turn, 17 - turn};
      const Slot sums = conv.add(net, laid_out(net, shape, channels_last));
      shape[1] = conv.outputs;
      output_image(net, add_epilogue(net, sums, epilogue, shape, channels_last));
      compare(net, {kernel, winograd_tolerance, "map"});
    }
  }
}

TEST_CASE("winograd: longer windows, in pieces of three taps") {
  const Window longer[] = {{{5, 5}, {2, 2, 2, 2}},
                           {{3, 7}, {0, 6, 2, 0}, {1, 1}, {2, 1}},
                           {{6, 4}, {5, 1, 0, 9}, {1, 1}, {1, 3}},
                           {{1, 11}, {0, 10, 0, 10}, {1, 1}, {1, 2}}};
  for (int turn = 0; const Window& window : longer) {
    for (const char* kernel : {"winograd", "small winograd"}) {
      if (window.kernel[0] == 1 && turn % 2 == 1) continue;
      Net net;
      const Conv conv = {16 + ++turn % 3 * 5, 5 * turn, 1, window};
      const Slot x = laid_out(net, {2, conv.inputs, 7, 14}, turn % 3 ? channels_last : planes);
      output_image(net, net.add("Abs", {conv.add(net, x)}));
      compare(net, {kernel, {winograd_tolerance.relative, 200}});
    }
  }
}

TEST_CASE("winograd along a line: a column of taps") {
  Net net;
  const Slot x = net.transpose(net.input("x", {"n", "h", 5, 33}), {0, 3, 1, 2});
  output_image(net, Conv{33, 17, 1, {{3, 1}, {2, 0, 1, 0}, {1, 1}, {2, 1}}}.add(net, x));
  std::vector<Inputs> runs;
  for (const int64_t height : {21, 8, 2}) runs.push_back({{"x", net.noise({2, height, 5, 33})}});
  compare_rebound(net, runs, {"winograd", winograd_tolerance});
}

TEST_CASE("conv: a long row is read in place between its padded ends") {
  Net net;
  const Slot x = laid_out(net, {2, 17, 3000}, {0, 2, 1});
  net.output(net.add("Conv", {x, net.constant(net.noise({18, 17, 4}))},
                     {{"pads", Ints{70, 30}}, {"dilations", Ints{40}}, {"strides", Ints{2}}}));
  CHECK(compare(net, {"conv"}) > 2);
}

TEST_CASE("depthwise and pool: a dilation that gives many border pixels the same taps") {
  Net net;
  const Window window = {{3, 3}, {2, 9, 2, 9}, {1, 1}, {2, 9}};
  const Slot x = laid_out(net, {1, 19, 5, 31}, channels_last);
  output_image(net, Conv{1, 1, 19, window}.add(net, x));
  output_image(net, net.add("AveragePool", {x}, window.attributes()));
  compare(net, {"depthwise", {2e-7}});
}

TEST_CASE("winograd with two taps: strides, padding, tails and every epilogue") {
  const Conv convs[] = {{35, 17, 1, {{2, 2}, {1, 0, 0, 1}}},
                        {3, 16, 1, {{8, 8}, {0, 0, 0, 0}, {4, 4}}},
                        {5, 37, 1, {{6, 8}, {0, 0, 0, 0}, {3, 4}}},
                        {12, 19, 1, {{4, 4}, {0, 0, 0, 0}, {2, 2}}}};
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    for (Conv conv : convs) {
      Net net;
      ++turn;
      conv.biased = epilogue == Epilogue::slope || epilogue == Epilogue::clamp;
      const Ints result = {1 + turn % 2, conv.outputs, 8 + turn % 5, 8 + turn % 4};
      const auto extent = [&](size_t axis) {
        const int64_t stride = conv.window.strides[axis];
        return stride == 1 ? result[2 + axis] : (result[2 + axis] + 1) * stride + turn % stride;
      };
      const Slot x = laid_out(net, {result[0], conv.inputs, extent(0), extent(1)},
                              turn % 3 == 0 && conv.inputs != 12 ? planes : channels_last);
      output_image(net, add_epilogue(net, conv.add(net, x), epilogue, result, channels_last));
      compare(net, {"winograd", {}, "map"});
    }
  }
  Net net;
  const Slot image = net.add("Neg", {dynamic_image(net, 3)});
  output_image(net, convs[1].add(net, image));
  output_image(net, net.add("Concat", {image, net.add("Abs", {image})}, {{"axis", 1}}));
  std::vector<Inputs> runs;
  for (const int64_t size : {43, 36, 21, 8})
    runs.push_back({{"x", net.noise({1, size, size + 2, 3})}});
  compare_rebound(net, runs, {"winograd"});
}

TEST_CASE("winograd over blocks: pixels stay together, though an earlier Concat would part them") {
  Net net;
  const Slot image = net.add("Neg", {laid_out(net, {1, 10, 20, 20}, channels_last)});
  output_image(net, net.add("Concat", {image, net.add("Abs", {image})}, {{"axis", 1}}));
  output_image(net, Conv{10, 16, 1, {{4, 4}, {0, 0, 0, 0}, {2, 2}}}.add(net, image));
  compare(net, {"winograd"});
}

TEST_CASE("winograd: an overhanging square reads nothing that a cropped layer left unwritten") {
  for (const Ints& kernel : {Ints{3, 3}, Ints{2, 2}, Ints{1, 3}}) {
    Net net;
    const Slot image = net.add("Neg", {laid_out(net, {1, 32, 10, 40}, channels_last)});
    const Slot sums = Conv{32, 16, 1, {kernel, {0, 0, 0, 0}}}.add(net, image);
    output_image(net, net.add("Abs", {net.slice(sums, 3, 0, 25)}));
    compare(net, {"winograd", {winograd_tolerance.relative, 100}});
  }
}

TEST_CASE("winograd along a line: dilations, padding, tails and every epilogue") {
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    for (const int64_t outputs : {5, 16, 37}) {
      Net net;
      ++turn;
      const int64_t dilation = 1 + turn % 4;
      const int64_t pad = turn % 3 * dilation;
      const int64_t width = 38 + turn % 7;
      Conv conv = {32 + turn % 5 * 3, outputs, 1, {{1, 3}, {0, pad, 0, 1}, {1, 1}, {1, dilation}}};
      conv.biased = epilogue == Epilogue::slope || epilogue == Epilogue::clamp;
      const Ints shape = {1 + turn % 2, conv.inputs, 1 + turn % 3, width + 2 * dilation - pad - 1};
      const Slot x = laid_out(net, shape, turn % 2 ? planes : channels_last, turn % 3);
      const Ints result = {shape[0], outputs, shape[2], width};
      output_image(net, add_epilogue(net, conv.add(net, x), epilogue, result, channels_last));
      compare(net, {"winograd", winograd_tolerance, "map"});
    }
  }
}

TEST_CASE("winograd along a line: every length, in one dimension") {
  Net net;
  const Slot x = net.transpose(net.input("x", {"n", "t", 130}), {0, 2, 1});
  const Slot y = net.add("Conv", {x, net.constant(net.noise({70, 130, 3}))},
                         {{"dilations", Ints{3}}, {"pads", Ints{6, 0}}});
  net.output(net.transpose(net.add("Abs", {y}), {0, 2, 1}));
  std::vector<Inputs> runs = {{{"x", net.noise({2, 100, 130})}}};
  for (int64_t length = 14; length > 0; --length) {
    runs.push_back({{"x", net.noise({1 + length % 2, length, 130})}});
  }
  compare_rebound(net, runs, {"winograd", {winograd_tolerance.relative, 100}});
}

TEST_CASE("pool: every operation and window") {
  for (const Window& window : windows) {
    for (const int64_t channels : {1, 3, 19}) {
      Net net;
      const Slot x = laid_out(net, {2, channels, 6, 17}, channels == 3 ? planes : channels_last);
      const Attribute ceil_mode = {"ceil_mode", int64_t{channels != 1}};
      output_image(net, net.add("MaxPool", {x}, window.attributes({ceil_mode})));
      output_image(net, net.add("LpPool", {x}, window.attributes({ceil_mode, {"p", 1}})));
      for (const int64_t with_padding : {0, 1}) {
        const auto attributes = window.attributes({ceil_mode, {"count_include_pad", with_padding}});
        output_image(net, net.add("AveragePool", {x}, attributes));
      }
      compare(net, {channels < 16 ? "planar pool" : "pool", {2e-7}});
    }
  }
}

TEST_CASE("pool: every tail of the pixels and of the channels") {
  for (const int64_t channels : vector_edges) {
    Net net;
    const Slot x = dynamic_image(net, channels);
    output_image(net,
                 net.add(channels % 2 ? "MaxPool" : "AveragePool", {x}, Window().attributes()));
    std::vector<Inputs> runs = shrinking_images(net, channels);
    if (channels > 17) runs.erase(runs.begin() + 1, runs.end() - 7);
    compare_rebound(net, runs, {channels < 16 ? "planar pool" : "pool", {2e-7}});
  }
}

TEST_CASE("pool: NaN never wins, and infinity does") {
  for (const char* kernel : {"pool", "planar pool"}) {
    Net net;
    Tensor x = net.noise({1, 18, 4, 13});
    for (size_t i = 0; i < 936; i += 7) x.as_mutable<float>()[i] = i % 3 ? NAN : -INFINITY;
    x.as_mutable<float>()[100] = INFINITY;
    output_image(net, net.add("MaxPool", {net.input(x)}, Window().attributes()));
    compare(net, {kernel});
  }
}

}  // namespace hunch::test
