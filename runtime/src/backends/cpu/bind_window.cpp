// Conv and Pool over one or two axes on the vector kernels.
#include <algorithm>
#include <cmath>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// Of the patch under a single pixel. Only absurd dilations exceed it.
constexpr double max_patch_floats = 1 << 22;

/// A PoolParams begins with its Window.
const Window& window_of(const Node& node) { return node.params<Window>(); }

bool window_applies(Sketch& sketch, const Node& node) {
  return is_float(sketch, node) && window_of(node).rank <= 2 && node.outputs.size() == 1 &&
         node.outputs[0].is_contiguous(1) && !node.inputs[0].count().is(0);
}

bool conv_applies(Sketch& sketch, const Node& node) {
  if (!window_applies(sketch, node)) return false;
  const Window& window = window_of(node);
  auto patch = static_cast<double>(node.inputs[product_weights].dim(2).planned());
  for (int axis = 0; axis < window.rank; ++axis) {
    const int64_t spread = axis + 1 == window.rank ? window.dilation[axis] : 1;
    patch *= static_cast<double>(window.kernel[axis] * spread + window.stride[axis]);
  }
  return patch <= max_patch_floats;
}

Value channels_last(const Value& image) { return move_axis(image, 1, image.rank() - 1); }

/// The data under each output pixel, if the window is one pixel and never leaves the image.
std::optional<Value> pointwise_data(const Node& node) {
  const Window& window = window_of(node);
  Value data = node.inputs[product_data];
  for (int axis = 0; axis < window.rank; ++axis) {
    const Dim count = node.outputs[0].dim(2 + axis);
    if (window.kernel[axis] != 1 || !node.sizes[static_cast<size_t>(axis)].is(0) ||
        (count - 1) * window.stride[axis] >= data.dim(2 + axis)) {
      return std::nullopt;
    }
    data = slice(data, 2 + axis, 0, count, window.stride[axis]);
  }
  return data;
}

void turn_into_matmul(Builder& builder, Node& node, const Value& data) {
  Value weights = pick(node.inputs[product_weights], 0, 0);
  while (weights.rank() > 2) weights = pick(weights, 2, 0);
  Dims shape = channels_last(data).shape;
  shape.resize(shape.size() - 2);
  shape.insert(shape.end(), {weights.dim(1), weights.dim(0)});
  node.primitive = &kernels::matmul;
  node.kernel = &matmul_kernel;
  node.sizes = {};
  node.inputs[product_data] = channels_last(data);
  node.inputs[product_weights] = broadcast_to(transpose(weights, {1, 0}), shape);
  for (Value* image : {&node.inputs[product_residual], node.outputs.data()}) {
    if (*image) *image = channels_last(*image);
  }
  matmul_kernel.pack(builder, node);
}

/// The taps along x that lie side by side in a channels-last patch.
int64_t taps_in_run(const Node& node) {
  const Axis x = axes_of(node)[1];
  return x.dilation == 1 ? x.kernel : 1;
}

void bind_conv(Binder& binder, const Node& node);
void bind_channelwise(Binder& binder, const Node& node);

/// For very few outputs. Its weights are [1, outputs, runs, vectors, lanes].
constexpr NodeKernel dot_conv{&kernels::conv, bind_conv};
/// Its weights are [taps, panels, lanes].
constexpr NodeKernel depthwise_conv{&kernels::conv, bind_channelwise};

/// Chooses among the kernels for a Conv. The usual one's weights are [groups, panels, depth,
/// lanes].
void pack_conv(Builder& builder, Node& node) {
  Value& weights = node.inputs[product_weights];
  const int64_t groups = weights.dim(0).pin();
  const int spatial = weights.rank() - 3;
  if (const auto data = groups == 1 ? pointwise_data(node) : std::nullopt) {
    return turn_into_matmul(builder, node, *data);
  }
  const Dim run = weights.dim(2) * taps_in_run(node);
  if (groups == 1 && suits_dots(builder.sketch(), weights.dim(1), run)) {
    const Dim runs = product(std::span(weights.shape).subspan(3)) / taps_in_run(node);
    weights = pack_runs(
        reshape(move_axis(weights, 2, weights.rank() - 1), {1, weights.dim(1), runs.pin(), run}),
        2);
    node.kernel = &dot_conv;
    return pack_epilogue(node, 1);
  }
  if (try_winograd(builder, node)) return;
  // The kernels find each group and tap at a fixed place, even if the weights repeat.
  for (int axis = 0; axis < weights.rank(); ++axis) {
    if (weights.dim(axis).pin() != 1 && weights.stride(axis).is(0)) weights = hunch::copy(weights);
  }
  if (groups > 1 && weights.dim(1) == 1 && weights.dim(2) == 1) {
    make_channels_contiguous(builder, node);
    const Value packed = pack_panels(move_axis(pick(pick(weights, 2, 0), 1, 0), 0, spatial), 0);
    weights = reshape(
        packed, {product(std::span(weights.shape).subspan(3)), packed.dim(-3), packed.dim(-1)});
    node.kernel = &depthwise_conv;
    pack_epilogue(node, 1);
  } else {
    weights = pack_panels(move_axis(weights, 2, weights.rank() - 1), spatial + 1);
    pack_epilogue(node, groups);
  }
}

void bind_strides(Binder& binder, ImageStrides& strides, const Value& image) {
  if (!image) return;
  binder.set(strides.image, image.stride(0));
  binder.set(strides.channel, image.dim(1).is(1) ? 1 : image.stride(1));
  binder.set(strides.y, image.rank() > 3 ? image.stride(2) : 0);
  binder.set(strides.x, image.stride(-1));
}

void bind_channelwise(Binder& binder, const Node& node) {
  constexpr ChannelOp pool_ops[] = {ChannelOp::max, ChannelOp::sum, ChannelOp::average,
                                    ChannelOp::average_with_padding};
  const bool pools = node.is(kernels::pool);
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  const auto channels = static_cast<double>(std::max<int64_t>(out.dim(1).planned(), 8));
  // Fetching the input is much of the cost, and a stride multiplies it.
  const double pixel_ns = channels * (0.05 * static_cast<double>(1 + y.stride * x.stride) +
                                      0.025 * static_cast<double>(y.kernel * x.kernel) +
                                      (node.epilogue ? program_ns(node.epilogue->program) : 0));
  auto& args = binder.make<ChannelwiseArgs>();
  args.op =
      pools ? pool_ops[static_cast<size_t>(node.params<PoolParams>().op)] : ChannelOp::multiply;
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

/// Decides where a unit reads its input, and in what layout.
void lay_out_patch(ConvArgs& args, const Node& node) {
  const auto [y, x] = axes_of(node);
  const WindowArgs& window = args.window;
  const Value& data = node.inputs[product_data];
  args.in_place = std::all_of(data.strides.begin() + 1, data.strides.end(),
                              [](Dim stride) { return stride.is_static(); }) &&
                  y.stays_inside() && x.stays_inside();
  if (args.dot_run) {
    args.in_place = args.in_place && data.is_contiguous(1) &&
                    (taps_in_run(node) == 1 || data.stride(-1).is(args.group_inputs));
  }
  if (args.in_place) {
    args.patch_strides = window.data_strides;
    return;
  }
  const int64_t width = (window.x.block - 1) * x.stride + x.span();
  args.band_rows = (window.y.block - 1) * y.stride + 1;
  const int64_t all_rows = args.band_rows + y.span() - 1;
  args.banded = y.kernel * args.band_rows < all_rows;
  const int64_t rows = args.banded ? y.kernel * args.band_rows : all_rows;
  // Planes stay planes, since rows are the quickest to copy and the tables hide the difference.
  const bool planar = data.stride(-1).is(1) && !args.dot_run;
  args.patch_strides = planar ? ImageStrides{0, rows * width, width, 1}
                              : ImageStrides{0, 1, width * args.group_inputs, args.group_inputs};
  args.patch_size = (rows * width * args.group_inputs + max_lanes - 1) / max_lanes * max_lanes;
}

const int64_t* make_tap_offsets(Binder& binder, const ConvArgs& args) {
  const WindowAxis& y = args.window.y;
  const WindowAxis& x = args.window.x;
  const ImageStrides& strides = args.patch_strides;
  const auto offsets =
      binder.make_array<int64_t>(static_cast<size_t>(y.kernel * x.kernel * args.group_inputs));
  auto offset = offsets.begin();
  for (int64_t ky = 0; ky < y.kernel; ++ky) {
    for (int64_t kx = 0; kx < x.kernel; ++kx) {
      const int64_t tap = ky * (args.banded ? args.band_rows : y.dilation) * strides.y +
                          kx * x.dilation * strides.x;
      if (args.dot_run) {
        if (kx * args.group_inputs % args.dot_run == 0) *offset++ = tap;
        continue;
      }
      for (int64_t c = 0; c < args.group_inputs; ++c) *offset++ = tap + c * strides.channel;
    }
  }
  return offsets.data();
}

void bind_conv(Binder& binder, const Node& node) {
  const Value& weights = node.inputs[product_weights];
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  const int64_t groups = weights.dim(0).pin();
  const int64_t lanes = vector_kernels(binder.sketch()).lanes;
  auto& args = binder.make<ConvArgs>();
  args.group_inputs = node.inputs[product_data].dim(1).pin() / groups;
  args.group_outputs = out.dim(1).pin() / groups;
  const int64_t depth = y.kernel * x.kernel * args.group_inputs;
  if (node.kernel == &dot_conv) args.dot_run = taps_in_run(node) * args.group_inputs;

  // Neighbouring pixels share their input, so more of them fit the cache than a MatMul's rows
  // would.
  const ProductBlocks blocks =
      choose_blocks(y.output.planned() * x.output.planned(), args.group_outputs, depth, lanes);
  const double saving = args.dot_run ? static_cast<double>(args.group_outputs + 1) / 8 : 1;
  const double pixel_ns = saving * product_ns(node, 64, args.group_outputs, depth) / 64;
  const int64_t sparseness = std::max<int64_t>(y.stride * x.stride / (y.kernel * x.kernel), 1);
  const int64_t pixels =
      std::max<int64_t>(blocks.rows, std::llround(tile_ns / 2 / pixel_ns)) / sparseness;
  WindowArgs& window = args.window;
  const size_t strips = bind_window(binder, window, node, pixels, 12);
  const int64_t block = window.y.block * window.x.block;
  args.column_block = blocks.columns;
  args.streams_weights = blocks.rows_first;
  lay_out_patch(args, node);
  args.tap_offsets = make_tap_offsets(binder, args);
  binder.need_scratch(static_cast<size_t>(args.patch_size) * sizeof(float) +
                      static_cast<size_t>(block + max_lanes) * sizeof(int64_t) + strips);

  const Dim counts[] = {ceil_div(args.group_outputs, args.column_block),
                        ceil_div(x.output, window.x.block), ceil_div(y.output, window.y.block),
                        groups, out.dim(0)};
  Loops loops(ConvArgs::loop_count);
  for (int loop = 0; loop < ConvArgs::loop_count; ++loop) {
    const bool moved = blocks.rows_first && loop <= ConvArgs::loop_y;
    args.loop_places[loop] = moved ? (loop + 2) % 3 : loop;
    loops[static_cast<size_t>(args.loop_places[loop])] = {counts[loop]};
  }
  add_tiled_step(
      binder, "conv", vector_kernels(binder.sketch()).conv, &args, window.tiling,
      bind_loops(binder, args.loops, loops),
      saving * product_ns(node, block, std::min(args.column_block, args.group_outputs), depth));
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

void make_channels_contiguous(Builder& builder, Node& node) {
  Value& data = node.inputs[0];
  if (data.is_contiguous(1)) return;
  const Value image = builder.allocate_image(data.type, data.shape);
  copy_into(data, image);
  data = image;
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
  args.y.block =
      args.x.block < width
          ? rows
          : shared_block(args.y.output, std::max((pixels + width / 2) / width, rows), rows);
  binder.set(args.data, node.inputs[0]);
  binder.set(args.output, node.outputs[0]);
  bind_strides(binder, args.data_strides, node.inputs[0]);
  bind_strides(binder, args.output_strides, node.outputs[0]);
  if (node.is(kernels::pool)) return 0;
  binder.set(args.weights, node.inputs[product_weights]);
  bind_strides(binder, args.residual_strides, node.inputs[product_residual]);
  return bind_epilogue(binder, args.epilogue, node);
}

const NodeKernel conv_kernel = {.primitive = &kernels::conv,
                                .bind = bind_conv,
                                .applies = conv_applies,
                                .pack = pack_conv,
                                .has_epilogue = true};
const NodeKernel pool_kernel = {&kernels::pool, bind_channelwise, window_applies,
                                make_channels_contiguous};

}  // namespace hunch
