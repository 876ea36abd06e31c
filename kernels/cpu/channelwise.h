// What the kernels for depthwise convolution and pooling share.
#pragma once

#include "kernels/cpu/product.h"
#include "kernels/cpu/window_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// The taps of one axis that fall inside the input.
struct Taps {
  int64_t origin;  // the input index of tap 0
  int64_t begin;
  int64_t end;
};

HWY_INLINE int64_t taps_before(const WindowAxis& axis, int64_t distance) {
  if (distance <= 0) return 0;
  return least(axis.dilation == 1 ? distance : (distance + axis.dilation - 1) / axis.dilation,
               axis.kernel);
}

HWY_INLINE Taps taps_of(const WindowAxis& axis, int64_t output) {
  const int64_t origin = output * axis.stride - axis.pad_before;
  return {origin, taps_before(axis, -origin), taps_before(axis, axis.input - origin)};
}

/// An axis's factor in the number that a pool divides its sum by.
HWY_INLINE int64_t counted_taps(ChannelOp op, const WindowAxis& axis, const Taps& taps) {
  if (op == ChannelOp::sum) return 1;
  if (op == ChannelOp::average) return most(taps.end - taps.begin, 1);
  return most(taps_before(axis, axis.input + axis.pad_after - taps.origin), 1);
}

/// `run_channelwise` for the commonest windows. Returns false, and does nothing, for any other.
bool slide_window(const ChannelwiseArgs& args, const Env& env, int64_t first, int64_t last);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
