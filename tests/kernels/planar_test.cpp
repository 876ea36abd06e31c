// Windows with the vector along the pixels, and those that are split into windows over fewer axes.
#include "compare.h"

namespace hunch::test {
namespace {

const Ints volume_orders[] = {{0, 1, 2, 3, 4}, {0, 2, 3, 4, 1}};

const Window volume_windows[] = {{{3, 3, 3}, {1, 1, 1, 1, 1, 1}, {1, 1, 1}, {1, 1, 1}},
                                 {{2, 2, 2}, {0, 0, 0, 0, 0, 0}, {2, 2, 2}, {1, 1, 1}},
                                 {{3, 1, 1}, {0, 0, 0, 2, 0, 0}, {2, 1, 1}, {2, 1, 1}},
                                 {{1, 3, 2}, {0, 1, 0, 0, 2, 1}, {2, 1, 3}, {1, 2, 1}}};

}  // namespace

TEST_CASE("planar conv: every window, in narrow and wide images of either layout") {
  for (int turn = 0; const Window& window : windows) {
    for (const Conv& conv : {Conv{3, 7, 1, window}, Conv{2, 2, 9, window, false},
                             Conv{1, 2, 18, window}, Conv{1, 1, 3, window}}) {
      Net net;
      const Ints shape = {2, conv.groups * conv.inputs, 6, ++turn % 3 == 0 ? 203 : 17};
      net.output(conv.add(net, laid_out(net, shape, planes, turn % 2)));
      output_image(net, conv.add(net, laid_out(net, shape, channels_last, turn % 2 * 2)));
      compare(net, {"planar conv"});
    }
  }
}

TEST_CASE("planar conv: every number of outputs, and every epilogue") {
  for (int64_t outputs = 0; const Epilogue epilogue : epilogues) {
    for (const int64_t width : {13, 70}) {
      Net net;
      Conv conv = {2, ++outputs, width == 13 ? 2 : 1};
      conv.constant = epilogue == Epilogue::slope;
      const Ints result = {1, conv.groups * outputs, 3, width};
      const Slot x = laid_out(net, {1, conv.groups * 2, 3, width}, planes);
      net.output(add_epilogue(net, conv.add(net, x), epilogue, result, channels_last));
      const Slot sum = net.add("Add", {conv.add(net, x), laid_out(net, result, planes, 1)});
      net.output(net.add("Floor", {sum}));
      compare(net, {"planar conv", {}, "map"});
    }
  }
}

TEST_CASE("planar conv and pool: many blocks, rebound to every smaller size") {
  Net net;
  const Slot x = net.input("x", {"n", 3, "h", "w"});
  const Window strided = {{3, 5}, {1, 2, 1, 2}, {2, 2}};
  net.output(Conv{3, 5}.add(net, x));
  net.output(Conv{1, 1, 3, strided}.add(net, x));
  net.output(net.add("MaxPool", {x}, strided.attributes()));
  net.output(net.add("AveragePool", {x}, Window().attributes()));
  std::vector<Inputs> runs = {{{"x", net.noise({1, 3, 19, 900})}}};
  for (const int64_t width : {513, 129, 65, 64, 63, 33, 16, 3, 1}) {
    runs.push_back({{"x", net.noise({1, 3, 1 + width % 7, width})}});
  }
  compare_rebound(net, runs, {"planar conv", {2e-7}});
}

TEST_CASE("planar conv and pool: unpadded planes are read in place, at every width") {
  Net net;
  const Slot x = net.input("x", {1, 5, "h", "w"});
  const Window window = {{2, 3}, {0, 0, 0, 0}, {2, 1}, {1, 2}};
  net.output(Conv{5, 7, 1, window}.add(net, x));
  net.output(Conv{5, 2, 1, {{1, 1}, {0, 0, 0, 0}}}.add(net, x));
  net.output(net.add("MaxPool", {x}, window.attributes()));
  std::vector<Inputs> runs;
  for (const int64_t width : {700, 133, 68, 67, 5}) {
    runs.push_back({{"x", net.noise({1, 5, width == 700 ? 9 : 2 + width % 4, width})}});
  }
  compare_rebound(net, runs, {"planar conv"});
}

TEST_CASE("planar conv: a dilation wider than a block") {
  Net net;
  net.output(net.add("Conv",
                     {net.input(net.noise({1, 4, 5000})), net.constant(net.noise({3, 4, 3}))},
                     {{"dilations", Ints{1500}}, {"pads", Ints{3000, 0}}}));
  const Window tall = {{3, 2}, {20, 0, 20, 1}, {1, 1}, {20, 1}};
  net.output(Conv{4, 3, 1, tall}.add(net, net.input(net.noise({1, 4, 45, 30}))));
  CHECK(compare(net, {"planar conv"}) > 2);
}

TEST_CASE("pool: a large window is two passes") {
  for (const int64_t channels : {2, 19}) {
    Net net;
    const Slot x = laid_out(net, {2, channels, 12, 17}, channels == 2 ? planes : channels_last);
    const Window window = {{9, 7}, {4, 3, 2, 3}, {1, 2}};
    net.output(net.add("MaxPool", {x}, window.attributes({{"ceil_mode", 1}})));
    net.output(net.add("MaxPool", {x}, Window{{4, 5}, {1, 0, 0, 2}, {4, 4}}.attributes()));
    for (const int64_t with_padding : {0, 1}) {
      net.output(
          net.add("AveragePool", {x}, window.attributes({{"count_include_pad", with_padding}})));
    }
    compare(net, {channels == 2 ? "planar pool" : "pool", {1e-6, 1}});
  }
}

TEST_CASE("volumes: convolutions and their transposes, with a residual") {
  for (int turn = 0; const Window& window : volume_windows) {
    for (const auto& [inputs, outputs, groups] : {std::array<int64_t, 3>{3, 17, 1}, {2, 2, 2}}) {
      Net net;
      const int64_t batch = 1 + ++turn / 2 % 2;
      const Slot x = laid_out(net, {batch, inputs * groups, 5, 6, 7}, volume_orders[turn % 3 % 2]);
      const auto& k = window.kernel;
      const auto convolve = [&](const char* type, int64_t first, int64_t second) {
        return net.add(type,
                       {x, net.constant(net.noise({first * groups, second, k[0], k[1], k[2]}))},
                       window.attributes({{"group", groups}}));
      };
      net.output(
          net.add("Add", {convolve("Conv", outputs, inputs), convolve("Conv", outputs, inputs)}));
      net.output(convolve("ConvTranspose", inputs, outputs));
      compare(net, {groups == 1 ? "conv" : "planar conv", {}, "map"});
    }
  }
}

TEST_CASE("volumes: pools") {
  for (int turn = 0; const Window& window : volume_windows) {
    for (const int64_t channels : {2, 17}) {
      Net net;
      const Slot x = laid_out(net, {2, channels, 5, 6, 7}, volume_orders[++turn % 3 % 2]);
      net.output(net.add("MaxPool", {x}, window.attributes({{"ceil_mode", 1}})));
      net.output(net.add("AveragePool", {x}, window.attributes({{"count_include_pad", turn % 2}})));
      compare(net, {channels == 2 ? "planar pool" : "pool", {1e-6, 1}});
    }
  }
}

TEST_CASE("volumes: Winograd's method, and sizes that change") {
  Net net;
  const Slot x = net.input("x", {"n", 6, "d", "h", 9});
  const Slot y = net.add("Conv", {x, net.constant(net.noise({16, 6, 3, 3, 3}))},
                         volume_windows[0].attributes());
  net.output(net.add("MaxPool", {y}, volume_windows[0].attributes()));
  std::vector<Inputs> runs;
  for (const int64_t size : {9, 4, 2, 1}) {
    runs.push_back({{"x", net.noise({1 + size % 2, 6, size, size, 9})}});
  }
  compare_rebound(net, runs, {"winograd", {1e-5, 50}});
}

}  // namespace hunch::test
