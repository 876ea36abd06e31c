#include "base/failure.h"
#include "devices.h"
#include "support/run_layer.h"

namespace hunch::test {
namespace {

void add_conv(Net& net, const Conv& conv, Ints size, const Ints& order = channels_last,
              int64_t gap = 0) {
  size.insert(size.begin() + 1, conv.groups * conv.inputs);
  output_image(net, conv.add(net, laid_out(net, size, order, gap)));
}

}  // namespace

TEST_CASE("conv: every variant, with a tail in each direction") {
  for (const Pose pose : variant_poses()) {
    Net net;
    add_conv(net, {4, 7}, {2, 5, 7});
    if (!is_simulated()) add_conv(net, {32, 37, 2}, {2, 9, 15});
    CHECK(has(check_products(net, {pose, true}), "conv"));
  }
}

TEST_CASE("depthwise: every variant, with a tail in each direction") {
  for (const Pose pose : variant_poses()) {
    Net net;
    add_conv(net, {1, 1, 7}, {2, 9, 10});
    add_conv(net, {1, 1, 35, {{2, 3}, {1, 2, 0, 1}, {2, 1}, {1, 2}}}, {1, 3, 5});
    CHECK(has(check_products(net, {pose, true}), "depthwise"));
  }
}

TEST_CASE("conv: every window, on planes and on pitched channels") {
  for (const Pose pose : main_poses()) {
    Net net;
    const Ints size = is_simulated() ? Ints{1, 4, 5} : Ints{2, 9, 23};
    for (const Window& window : windows) {
      add_conv(net, {3, 5, 1, window}, size, planes);
      add_conv(net, {1, 2, 3, window}, size, channels_last, 1);
      add_conv(net, {1, 1, 5, window}, size, window.strides[0] == 1 ? planes : channels_last);
      if (!is_simulated()) add_conv(net, {5, 19, 1, window}, size);
    }
    check_products(net, {pose});
  }
}

TEST_CASE("conv: a window of one pixel is a matrix product") {
  for (const Pose pose : main_poses()) {
    Net net;
    const Window pixel = {{1, 1}, {0, 0, 0, 0}};
    add_conv(net, {8, 19, 1, pixel}, {2, 3, 5});
    add_conv(net, {4, 6, 3, pixel}, {2, 3, 5});
    add_conv(net, {6, 19, 1, pixel}, {1, 3, 5}, planes);
    CHECK(!has(check_products(net, {pose}), "conv"));
  }
}

TEST_CASE("conv: one axis, transposed, and weights that are inputs") {
  for (const Pose pose : main_poses()) {
    Net net;
    net.output(net.add("Conv",
                       {net.input(net.noise({2, 3, 17})), net.constant(net.noise({5, 3, 3}))},
                       {{"dilations", Ints{4}}, {"pads", Ints{8, 0}}}));
    net.output(net.add("Conv",
                       {net.input(net.noise({2, 5, 17})), net.constant(net.noise({5, 1, 3}))},
                       {{"dilations", Ints{2}}, {"group", 5}}));
    // These pads make some phases' own negative, and their targets are strided.
    for (const int64_t groups : {1, 3}) {
      const Tensor weights = net.noise({3, groups == 1 ? 5 : 1, 3, 4});
      net.output(net.add("ConvTranspose",
                         {net.input(net.noise({1, 3, 4, 5})), net.constant(weights)},
                         {{"strides", Ints{2, 3}}, {"pads", Ints{3, 0, 0, 4}}, {"group", groups}}));
    }
    add_conv(net, {3, 9, 2, {}, false}, {1, 3, 4});
    add_conv(net, {1, 1, 9, {}, false}, {1, 3, 4});
    check_products(net, {pose});
  }
}

TEST_CASE("conv: rebinding to smaller images") {
  for (const Pose pose : main_poses()) {
    Net net;
    const Slot image = dynamic_image(net, 8);
    for (const Conv& conv : {Conv{8, 5}, Conv{1, 1, 8}, Conv{8, 9, 1, {{1, 1}, {0, 0, 0, 0}}}}) {
      output_image(net, conv.add(net, image));
    }
    Trial trial{.pose = pose, .runs = {}};
    for (int64_t width = 9; width > 0; width -= is_simulated() ? 4 : 1) {
      trial.runs.push_back({{"x", net.noise({width == 9 ? 2 : 1, 1 + (width + 2) % 4, width, 8})}});
    }
    check_products(net, trial);
  }
}

TEST_CASE("conv: epilogues, into a pitched result") {
  for (const Pose pose : main_poses()) {
    Net net;
    for (const Epilogue epilogue : {Epilogue::in_registers, Epilogue::all}) {
      for (Conv conv : {Conv{2, 5, 2}, Conv{1, 1, 11}}) {
        conv.biased = false;
        const Slot image = laid_out(net, {2, conv.groups * conv.inputs, 2, 5}, channels_last);
        const Slot y = add_epilogue(net, conv.add(net, image), epilogue,
                                    {2, conv.groups * conv.outputs, 2, 5}, channels_last);
        output_image(
            net, net.add("Concat", {y, laid_out(net, {2, 2, 2, 5}, channels_last)}, {{"axis", 1}}));
      }
    }
    CHECK(!has(check_products(net, {pose}), "map"));
  }
}

TEST_CASE("conv: three axes") {
  Net net;
  net.output(net.add("Conv",
                     {net.input(net.noise({2, 4, 3, 4, 3})),
                      net.constant(net.noise({6, 2, 2, 3, 2})), net.constant(net.noise({6}))},
                     {{"group", 2}, {"strides", Ints{1, 2, 1}}, {"pads", Ints{1, 1, 0, 0, 1, 1}}}));
  CHECK(has(check_on_opencl(net, {}), "plain conv"));
}

TEST_CASE("products: devices with no fast local memory, and with work-groups of one") {
  for (const Pose pose : {Pose::mobile, Pose::minimal}) {
    Net net;
    add_conv(net, {4, 7}, {1, 5, 7});
    add_conv(net, {1, 1, 8}, {1, 3, 5});
    check_products(net, {pose});
  }
}

TEST_CASE("products: float16 storage rounds weights and intermediates, but not sums") {
  for (const Pose pose : main_poses()) {
    Net net;
    // Few bits in all, so that every intermediate is exact as a float16.
    const auto conv = [&](Slot image, const Shape& shape, int64_t groups) {
      Tensor weights = net.noise(shape, 1);
      for (float& weight : weights.as_mutable<float>())
        weight = weight > 8 ? 1 : weight < -8 ? -1 : 0;
      const int64_t pad = shape[2] / 2;
      return net.add("Conv", {image, net.constant(weights)},
                     {{"group", groups}, {"pads", Ints{pad, pad, pad, pad}}});
    };
    const Slot first = conv(net.input(net.noise({1, 2, 3, 5})), {8, 2, 3, 3}, 1);
    const Slot sum = net.add("Add", {conv(first, {8, 1, 3, 3}, 8), first});
    output_image(net, conv(conv(sum, {7, 8, 1, 1}, 1), {5, 7, 1, 1}, 1));
    check_products(net, {.pose = pose, .float16_storage = true});

    Net fine;
    fine.output(fine.add("MatMul", {fine.input(floats({1, 2}, {1, 4096})),
                                    fine.constant(floats({2, 1}, {1 + 0x1p-12, 1}))}));
    Worker worker =
        fine.worker({.backend = Backend::opencl, .float16_storage = true}, context_as(pose));
    CHECK(numbers(run(worker)[0]) == std::vector<double>{4097});
  }
}

TEST_CASE("products: float16 storage leaves quantised sums exact") {
  const auto bytes = [](const Shape& shape) {
    std::vector<double> values(static_cast<size_t>(shape.count()));
    for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(255 - i * 7 % 50);
    return tensor(DataType::uint8, shape, values);
  };
  Net net;
  net.output(net.add("MatMulInteger", {net.input(bytes({3, 12})), net.constant(bytes({12, 5}))}));
  net.output(
      net.add("ConvInteger", {net.input(bytes({1, 4, 3, 4})), net.constant(bytes({5, 4, 2, 2}))}));
  check_on_opencl(net, {}, {.float16_storage = true});
}

}  // namespace hunch::test
