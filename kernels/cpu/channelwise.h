// What the kernels for depthwise convolution and pooling share.
#pragma once

#include "kernels/cpu/product.h"
#include "kernels/cpu/window_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// `run_channelwise` for the commonest windows. Returns false, and does nothing, for any other.
bool slide_window(const ChannelwiseArgs& args, const Env& env, int64_t first, int64_t last);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
