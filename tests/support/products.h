// Parts of the nets that test each back end's MatMul and Conv kernels.
#pragma once

#include <algorithm>

#include "support/net.h"

namespace hunch::test {

/// An input of noise whose axes lie in memory in `order`, the slowest first. With `gap`, its rows
/// are that many elements apart.
inline Slot laid_out(Net& net, const Ints& shape, const Ints& order, int64_t gap = 0) {
  Ints stored;
  Ints back(order.size());
  for (const int64_t axis : order) {
    back[static_cast<size_t>(axis)] = std::ssize(stored);
    stored.push_back(shape[static_cast<size_t>(axis)]);
  }
  stored.back() += gap;
  Slot x = net.input(net.noise(Shape(stored)));
  if (gap > 0) x = net.slice(x, -1, gap, stored.back());
  return std::ranges::is_sorted(order) ? x : net.transpose(x, back);
}

/// What may follow a MatMul or Conv and be done by its kernel.
enum class Epilogue { bias, residual, slope, clamp, in_registers, program, all };

inline constexpr Epilogue epilogues[] = {Epilogue::bias,  Epilogue::residual,     Epilogue::slope,
                                         Epilogue::clamp, Epilogue::in_registers, Epilogue::program,
                                         Epilogue::all};

/// `sums` has `shape`, and its channels are the last of `order` in memory. Every step is exact.
inline Slot add_epilogue(Net& net, Slot sums, Epilogue kind, const Ints& shape, const Ints& order) {
  const auto has = [&](Epilogue part) {
    return kind == part || kind == Epilogue::all ||
           (kind == Epilogue::in_registers && part != Epilogue::program);
  };
  const auto channel_axis = static_cast<size_t>(order.back());
  Ints per_channel(shape.size() - channel_axis, 1);
  per_channel[0] = shape[channel_axis];
  if (has(Epilogue::bias)) sums = net.add("Add", {sums, net.input(net.noise(Shape(per_channel)))});
  if (has(Epilogue::residual)) {
    sums = net.add("Add", {laid_out(net, shape, order, kind == Epilogue::all ? 3 : 0), sums});
  }
  if (kind == Epilogue::all) {
    sums = net.add("LeakyRelu", {sums}, {{"alpha", 0.25f}});
  } else if (has(Epilogue::slope)) {
    sums = net.add("PRelu", {sums, net.constant(net.noise(Shape(per_channel)))});
  }
  if (has(Epilogue::clamp)) sums = net.add("Clip", {sums, net.scalar(-3), net.scalar(6)});
  if (has(Epilogue::program)) {
    sums = net.add("Sub", {net.add("Abs", {sums}), net.add("Mul", {sums, net.scalar(0.5)})});
  }
  return sums;
}

inline const Ints planes = {0, 1, 2, 3};
inline const Ints channels_last = {0, 2, 3, 1};

struct Window {
  Ints kernel = {3, 3};
  Ints pads = {1, 1, 1, 1};
  Ints strides = {1, 1};
  Ints dilations = {1, 1};

  std::vector<Attribute> attributes(std::vector<Attribute> more = {}) const {
    more.insert(
        more.end(),
        {{"kernel_shape", kernel}, {"pads", pads}, {"strides", strides}, {"dilations", dilations}});
    return more;
  }
};

/// With and without padding, overlapping and sparse, and reaching wholly into the padding.
inline const Window windows[] = {{},
                                 {{3, 3}, {0, 0, 0, 0}},
                                 {{3, 3}, {0, 0, 1, 1}, {2, 2}},
                                 {{2, 2}, {0, 0, 0, 0}, {2, 2}},
                                 {{5, 5}, {2, 2, 2, 2}},
                                 {{5, 5}, {1, 1, 2, 2}, {2, 2}},
                                 {{1, 4}, {0, 3, 0, 0}, {1, 3}},
                                 {{3, 1}, {2, 0, 1, 0}, {3, 1}},
                                 {{3, 2}, {4, 2, 4, 1}, {1, 2}, {4, 3}},
                                 {{1, 1}, {1, 2, 0, 1}, {2, 1}}};

struct Conv {
  int64_t inputs = 3;  // in each group
  int64_t outputs = 5;
  int64_t groups = 1;
  Window window = {};
  bool constant = true;
  bool biased = true;

  Slot add(Net& net, Slot image) const {
    const Tensor weights =
        net.noise({groups * outputs, inputs, window.kernel[0], window.kernel[1]});
    return net.add("Conv",
                   {image, constant ? net.constant(weights) : net.input(weights),
                    constant && biased ? net.constant(net.noise({groups * outputs})) : nullptr},
                   window.attributes({{"group", groups}}));
  }
  const char* kernel() const {
    if (groups == 1 || inputs > 1 || outputs > 1) return "conv";
    return groups < 16 ? "planar conv" : "depthwise";
  }
};

/// As kernels write it, so that the output's fence is theirs.
inline void output_image(Net& net, Slot image) { net.output(net.transpose(image, channels_last)); }

inline Slot dynamic_image(Net& net, int64_t channels) {
  return net.transpose(net.input("x", {"n", "h", "w", channels}), {0, 3, 1, 2});
}

}  // namespace hunch::test
