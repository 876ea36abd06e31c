// Depthwise convolution and pooling with the vector across the channels.
#include <algorithm>
#include <cmath>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

void bind_channelwise(Binder& binder, const Node& node) {
  const bool pools = node.is(kernels::pool);
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  const auto channels = static_cast<double>(std::max<int64_t>(out.dim(1).planned(), 8));
  // Fetching the input is much of the cost, and a stride multiplies it.
  const double pixel_ns = channels * (0.05 * static_cast<double>(1 + y.stride * x.stride) +
                                      0.025 * static_cast<double>(y.kernel * x.kernel) +
                                      (node.epilogue ? program_ns(node.epilogue->program) : 0));
  auto& args = binder.make<ChannelwiseArgs>();
  args.op = operation_of(node);
  binder.set(args.channels, out.dim(1));
  WindowArgs& window = args.window;
  const int64_t pixels = std::llround(tile_ns / 2 / pixel_ns);
  binder.need_scratch(bind_window(binder, window, node, pixels, 8, 2));
  const Dim units = bind_loops(
      binder, args.loops,
      {{ceil_div(x.output, window.x.block)}, {ceil_div(y.output, window.y.block)}, {out.dim(0)}});
  add_tiled_step(binder, pools ? "pool" : "depthwise", vector_kernels(binder.sketch()).channelwise,
                 &args, window.tiling, units * min(out.dim(1), 1),
                 pixel_ns * static_cast<double>(window.y.block * window.x.block));
}

/// A Conv's weights are [taps, panels, lanes].
constexpr NodeKernel channelwise_kernel{.bind = bind_channelwise, .band_rows = 1};

std::optional<double> channelwise_cycles(const WindowSizes& sizes, const Node& node) {
  const double channels = sizes.groups * sizes.outputs;
  if (sizes.inputs != 1 || sizes.groups == 1 || channels < sizes.lanes ||
      (sizes.taps > max_running_taps && operation_of(node) != ChannelOp::max) ||
      (node.is(kernels::pool) && !node.outputs[0].dim(1).is_static())) {
    return std::nullopt;
  }
  const double transposes = sizes.planar_data ? sizes.strides * sizes.groups * transpose_cycles : 0;
  const double repeats = sizes.outputs > 1 ? sizes.strides * channels * transpose_cycles : 0;
  // Neighbours under a dilated window share no loads.
  const double tap_cycles = axes_of(node)[1].dilation > 1 ? 1 : 0.55;
  return std::ceil(channels / sizes.lanes) * (tap_cycles * sizes.taps + 1 + sizes.strides) +
         (transposes + repeats) / sizes.lanes;
}

/// With several outputs for each input channel, a copy gives each output a channel of its own.
void repeat_channels(Builder& builder, Node& node) {
  Value& data = node.inputs[product_data];
  Value& weights = node.inputs[product_weights];
  const Dim multiplier = weights.dim(1).pin();
  if (multiplier.is(1)) return;
  Dims shape = data.shape;
  shape[1] = weights.dim(0).pin() * multiplier;
  const Value repeated = builder.allocate_image(data.type, shape);
  copy_into(insert_axis(data, 2), split_axis(repeated, 1, {weights.dim(0).pin(), multiplier}));
  data = repeated;
  shape = weights.shape;
  shape[0] = data.dim(1);
  shape[1] = 1;
  weights = reshape(weights, shape);
}

void pack_channelwise(Builder& builder, Node& node) {
  make_channels_contiguous(node.inputs[0]);
  node.kernel = &channelwise_kernel;
  if (node.is(kernels::pool)) return;
  repeat_channels(builder, node);
  spell_out_weights(node);
  Value& weights = node.inputs[product_weights];
  const Value packed =
      pack_panels(move_axis(pick(pick(weights, 2, 0), 1, 0), 0, weights.rank() - 3), 0);
  weights = reshape(packed,
                    {product(std::span(weights.shape).subspan(3)), packed.dim(-3), packed.dim(-1)});
  pack_epilogue(node, 1);
}

}  // namespace

const WindowMethod channelwise_method = {"depthwise", "pool", channelwise_cycles, pack_channelwise};

}  // namespace hunch
