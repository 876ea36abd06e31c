// What may follow a MatMul or Conv and be done by its kernel.
#pragma once

#include "compare.h"

namespace hunch::test {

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

}  // namespace hunch::test
