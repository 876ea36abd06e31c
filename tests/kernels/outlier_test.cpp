// Inputs that are huge beside their neighbours, which Winograd's transforms would spread.
#include <cmath>
#include <functional>

#include "base/failure.h"
#include "compare.h"

namespace hunch::test {
namespace {

/// One of each form, with channels that end in a part of a vector.
const Conv winograd_forms[] = {{19, 21},
                               {16, 5, 1, {{3, 3}, {3, 0, 0, 3}}, true, false},
                               {35, 17, 1, {{2, 2}, {1, 0, 0, 1}}},
                               {12, 19, 1, {{4, 4}, {0, 0, 0, 0}, {2, 2}}},
                               {33, 18, 1, {{1, 3}, {0, 2, 0, 0}}},
                               {32, 7, 1, {{1, 3}, {0, 3, 0, 3}, {1, 1}, {1, 3}}}};

/// An image [1, height, width, channels] of noise times `scale`, after `change(y, x, channel,
/// value)`.
using Change = std::function<float(int64_t, int64_t, int64_t, float)>;
Tensor changed_image(Net& net, const Conv& conv, float scale, const Change& change) {
  const int64_t stride = conv.window.strides[0];
  const bool line = conv.window.kernel[0] == 1;
  const int64_t width = line ? 61 : 18 * stride;
  Tensor image = net.noise({1, line ? 3 : 17 * stride, width, conv.inputs}, scale / 8);
  for (int64_t i = 0; float& value : image.as_mutable<float>()) {
    value = change(i / conv.inputs / width, i / conv.inputs % width, i % conv.inputs, value);
    ++i;
  }
  return image;
}

/// No weight is zero, so that a result is huge if its window holds a huge input.
Tensor weights_for(Net& net, const Conv& conv) {
  Tensor weights =
      net.noise({conv.outputs, conv.inputs, conv.window.kernel[0], conv.window.kernel[1]});
  for (float& weight : weights.as_mutable<float>()) weight += std::copysign(0.25f, weight);
  return weights;
}

Slot convolve_image(Net& net, const Conv& conv, const Tensor& image, const Tensor& weights) {
  return net.add("Conv",
                 {net.transpose(net.input(image), {0, 3, 1, 2}), net.constant(weights),
                  conv.biased ? net.constant(net.noise({conv.outputs})) : nullptr},
                 conv.window.attributes());
}

Slot convolve_image(Net& net, const Conv& conv, const Tensor& image) {
  return convolve_image(net, conv, image, weights_for(net, conv));
}

/// No window holds two, and between them they take every place in a square.
bool is_spike(const Conv& conv, int64_t y, int64_t x, int64_t channel) {
  const int64_t gap = conv.window.kernel[0] == 1 ? 13 : 5 * conv.window.strides[0];
  return y % gap == 1 && x % gap == 2 && channel == (x + y) % conv.inputs;
}

}  // namespace

TEST_CASE("winograd: a huge, infinite or NaN input reaches only the windows that hold it") {
  for (const Conv& conv : winograd_forms) {
    for (const float huge : {1e6f, -1e9f, 1e30f, INFINITY, NAN}) {
      Net net;
      const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto c, float value) {
        return is_spike(conv, y, x, c) ? huge : value;
      });
      output_image(net, convolve_image(net, conv, image));
      compare(net, {"winograd", {1e-5, 50}});
    }
  }
}

TEST_CASE("winograd: the same holds for the small form, and with dilations") {
  for (const char* kernel : {"winograd", "small winograd"}) {
    for (const int64_t dilation : {1, 2}) {
      for (const float huge : {1e9f, INFINITY, NAN}) {
        Net net;
        Tensor x = net.noise({1, 11, 13, 17});
        for (size_t pixel = 3; pixel < 143; pixel += 37) x.as_mutable<float>()[17 * pixel] = huge;
        const Window window = {{3, 3}, {1, 2, 0, 1}, {1, 1}, {dilation, dilation}};
        const Slot image = net.transpose(net.input(x), {0, 3, 1, 2});
        output_image(net, Conv{17, 9, 1, window}.add(net, image));
        compare(net, {kernel, {1e-5, 50}});
      }
    }
  }
}

TEST_CASE("winograd in pieces: spikes and a huge margin reach only the windows that hold them") {
  for (const Ints& kernel : {Ints{5, 5}, {4, 7}, {1, 5}, {1, 13}}) {
    for (const float huge : {-1e9f, INFINITY}) {
      for (const bool is_margin : {false, true}) {
        Net net;
        const Conv conv = {17, 9, 1, {kernel, {0, 2, 0, 1}}};
        const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto c, float value) {
          const bool is_huge = is_margin ? x >= 14 - y % 4 && y > 1 : (y % 9 == 1 && x % 15 == 7);
          return is_huge && c == 3 ? huge : value;
        });
        Tensor weights = weights_for(net, conv);
        for (float& weight : weights.as_mutable<float>()) weight = std::abs(weight);
        output_image(net, convolve_image(net, conv, image, weights));
        compare(net, {"winograd", {1e-5, 200}});
      }
    }
  }
}

TEST_CASE("winograd: what is huge depends on the values around it") {
  for (Conv conv : winograd_forms) {
    conv.biased = false;
    for (const float scale : {0x1p-10f, 0x1p20f}) {
      Net net;
      const Tensor image =
          changed_image(net, conv, scale, [&](auto y, auto x, auto c, float value) {
            return is_spike(conv, y, x, c) ? 1e6f * scale : value;
          });
      output_image(net, convolve_image(net, conv, image));
      compare(net, {"winograd", {1e-5, 50.0 * scale}});
    }
  }
}

TEST_CASE("winograd: a huge input under a weight of zero changes nothing") {
  for (const Conv& conv : {winograd_forms[0], winograd_forms[4]}) {
    Net net;
    const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto, float value) {
      return y % 8 == 2 && x == 5 ? -1e9f : value;
    });
    // Only the last tap counts, as under a causal mask.
    Tensor weights = weights_for(net, conv);
    for (int64_t i = 0; float& weight : weights.as_mutable<float>()) {
      weight = ++i % (3 * conv.window.kernel[0]) == 0 ? std::abs(weight) : 0;
    }
    output_image(net, convolve_image(net, conv, image, weights));
    compare(net, {"winograd", {1e-5, 50}});
  }
}

TEST_CASE("winograd: windows of zeros beside a huge input give the bias") {
  for (const Conv& conv : winograd_forms) {
    Net net;
    const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto c, float) {
      return is_spike(conv, y, x, c) ? 1e6f : 0;
    });
    output_image(net, convolve_image(net, conv, image));
    compare(net, {"winograd", {1e-4}});
  }
}

TEST_CASE("winograd: a channel of large numbers with small weights does not hide a huge input") {
  const Conv conv = {19, 8};
  Net net;
  const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto c, float value) {
    return c == 4 ? value * 0x1p20f : is_spike(conv, y, x, c) ? 1e6f : value;
  });
  Tensor weights = weights_for(net, conv);
  for (int64_t i = 0; float& weight : weights.as_mutable<float>()) {
    if (i++ / 9 % 19 == 4) weight *= 0x1p-20f;
  }
  output_image(net, convolve_image(net, conv, image, weights));
  compare(net, {"winograd", {1e-5, 50}});
}

TEST_CASE("winograd: results that are computed again get every epilogue") {
  for (int turn = 0; const Epilogue epilogue : epilogues) {
    Conv conv = winograd_forms[turn++ % 2 == 0 ? 0 : 5];
    conv.biased = epilogue == Epilogue::slope || epilogue == Epilogue::clamp;
    Net net;
    const Tensor image = changed_image(net, conv, 1, [&](auto y, auto x, auto c, float value) {
      return is_spike(conv, y, x, c) ? 0x1p20f : x % 16 > 11 ? 0 : value;
    });
    const Ints result = {1, conv.outputs, image.shape()[1], image.shape()[2]};
    output_image(
        net, add_epilogue(net, convolve_image(net, conv, image), epilogue, result, channels_last));
    compare(net, {"winograd", {1e-5, 50}});
  }
}

TEST_CASE("winograd: frames before a padding of -1e9 are right, in the same bits however it runs") {
  Net net;
  Tensor frames = net.noise({1, 200, 64});
  std::ranges::fill(frames.as_mutable<float>().subspan(size_t{101} * 64), -1e9f);
  const Slot x = net.transpose(net.input(frames), {0, 2, 1});
  const Slot y =
      net.add("Conv", {x, net.constant(net.noise({200, 64, 3}))}, {{"pads", Ints{2, 0}}});
  net.output(net.transpose(y, {0, 2, 1}));

  Worker reference = net.worker({.backend = Backend::reference});
  Worker worker = net.worker({.threads = 1});
  const Tensor right = run(reference)[0];
  const Tensor whole = run(worker)[0];
  CHECK(kernels_of(worker).find("winograd") != std::string::npos);
  float worst = 0;
  for (size_t i = 0; i < size_t{101} * 200; ++i) {
    worst = std::max(worst, std::abs(whole.as<float>()[i] - right.as<float>()[i]));
  }
  CHECK(worst < 5e-4);
  CHECK(run_in_slices(worker) > 1);
  CHECK(difference(outputs_of(worker)[0], whole) == "");
  Worker threaded = net.worker({.threads = 3});
  CHECK(difference(run(threaded)[0], whole) == "");
}

}  // namespace hunch::test
