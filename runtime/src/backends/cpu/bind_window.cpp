// What the kernels that slide a window share when they are bound.
#include <algorithm>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

void bind_strides(Binder& binder, ImageStrides& strides, const Value& image) {
  if (!image) return;
  binder.set(strides.image, image.stride(0));
  binder.set(strides.channel, image.dim(1).is(1) ? 1 : image.stride(1));
  binder.set(strides.y, image.rank() > 3 ? image.stride(2) : 0);
  binder.set(strides.x, image.stride(-1));
}

}  // namespace

std::array<Axis, 2> axes_of(const Node& node) {
  const Window& window = window_of(node);
  std::array<Axis, 2> axes;
  const auto rank = static_cast<size_t>(window.rank);
  for (size_t i = 0; i < rank; ++i) {
    axes[2 - rank + i] = {node.inputs[0].shape[2 + i],
                          node.outputs[0].shape[2 + i],
                          window.kernel[i],
                          window.stride[i],
                          window.dilation[i],
                          node.sizes[i],
                          node.sizes[rank + i]};
  }
  return axes;
}

ChannelOp operation_of(const Node& node) {
  constexpr ChannelOp pool_ops[] = {ChannelOp::max, ChannelOp::sum, ChannelOp::average,
                                    ChannelOp::average_with_padding};
  return node.is(kernels::pool) ? pool_ops[static_cast<size_t>(node.params<PoolParams>().op)]
                                : ChannelOp::multiply;
}

void make_channels_contiguous(Value& image) {
  if (!image || image.is_contiguous(1)) return;
  const Value arranged = image.builder->allocate_image(image.type, image.shape);
  copy_into(image, arranged);
  image = arranged;
}

void spell_out_weights(Node& node) {
  Value& weights = node.inputs[product_weights];
  for (int axis = 0; axis < weights.rank(); ++axis) {
    if (weights.dim(axis).pin() != 1 && weights.stride(axis).is(0)) weights = hunch::copy(weights);
  }
}

size_t bind_window(Binder& binder, WindowArgs& args, const Node& node, int64_t pixels,
                   int64_t multiple, int64_t rows) {
  const auto axes = axes_of(node);
  for (size_t i = 0; WindowAxis * target : {&args.y, &args.x}) {
    const Axis& axis = axes[i++];
    *target = {.kernel = axis.kernel, .stride = axis.stride, .dilation = axis.dilation};
    binder.set(target->input, axis.input);
    binder.set(target->output, axis.output);
    binder.set(target->pad_before, axis.pad_before);
    binder.set(target->pad_after, axis.pad_after);
  }
  const int64_t width = std::max<int64_t>(args.x.output, 1);
  args.x.block = std::min(even_block(width, pixels / rows, multiple), width);
  // A tiny image would not fill a register tile once it is halved for two threads.
  const auto cut = args.y.output * width < 2 * multiple ? even_block : shared_block;
  args.y.block = args.x.block < width
                     ? rows
                     : cut(args.y.output, std::max((pixels + width / 2) / width, rows), rows);
  binder.set(args.data, node.inputs[0]);
  binder.set(args.output, node.outputs[0]);
  bind_strides(binder, args.data_strides, node.inputs[0]);
  bind_strides(binder, args.output_strides, node.outputs[0]);
  if (node.is(kernels::pool)) return 0;
  binder.set(args.weights, node.inputs[product_weights]);
  bind_strides(binder, args.residual_strides, node.inputs[product_residual]);
  return bind_epilogue(binder, args.epilogue, node);
}

}  // namespace hunch
