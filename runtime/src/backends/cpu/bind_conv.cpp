// Conv as a matrix product whose rows are pixels, with the vector across the output channels.
#include <algorithm>
#include <cmath>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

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

void pack_pointwise(Builder& builder, Node& node) {
  const Value data = *pointwise_data(node);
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

/// Its weights are [groups, panels, depth, lanes].
constexpr NodeKernel direct_conv{.bind = bind_conv, .band_rows = 1};
/// For very few outputs. Its weights are [1, outputs, runs, vectors, lanes].
constexpr NodeKernel dot_conv{.bind = bind_conv, .band_rows = 1};

bool takes_dots(const Node& node) {
  const Value& weights = node.inputs[product_weights];
  return weights.dim(0) == 1 &&
         suits_dots(weights.builder->sketch(), weights.dim(1), weights.dim(2) * taps_in_run(node));
}

/// With large weights, each block of columns would fill its patches again. A padded copy of the
/// whole input lets them all read in place.
void pad_once(Builder& builder, Node& node) {
  const auto [y, x] = axes_of(node);
  Value& data = node.inputs[product_data];
  const Value& weights = node.inputs[product_weights];
  const int64_t columns = weights.dim(1).planned();
  const ProductBlocks blocks = choose_blocks((y.output * x.output).planned(), columns,
                                             product(std::span(weights.shape).subspan(2)).planned(),
                                             vector_kernels(builder.sketch()).lanes);
  const auto is_plain = [](Dim size) { return size.is_static() && size.planned() >= 0; };
  if (!blocks.rows_first || columns < 3 * blocks.columns ||
      (y.stays_inside() && x.stays_inside()) || !std::ranges::all_of(node.sizes, is_plain) ||
      !std::all_of(data.shape.begin() + 1, data.shape.end(), is_plain)) {
    return;
  }
  const size_t rank = node.sizes.size() / 2;
  Dims shape = data.shape;
  for (size_t i = 0; i < rank; ++i)
    shape[2 + i] = shape[2 + i] + node.sizes[i] + node.sizes[rank + i];
  if (product(shape).planned() > 4 * data.count().planned()) return;
  const Value padded = builder.allocate_image(data.type, shape);
  Value middle = padded;
  for (size_t i = 0; i < rank; ++i) {
    middle = slice(middle, static_cast<int>(2 + i), node.sizes[i], data.shape[2 + i]);
  }
  copy_into(like(data, 0), padded);
  overwrite(std::exchange(data, padded), middle);
  std::ranges::fill(node.sizes, 0);
}

void pack_direct(Builder& builder, Node& node) {
  pad_once(builder, node);
  Value& weights = node.inputs[product_weights];
  if (takes_dots(node)) {
    const Dim runs = product(std::span(weights.shape).subspan(3)) / taps_in_run(node);
    const Dims shape = {1, weights.dim(1), runs.pin(), weights.dim(2) * taps_in_run(node)};
    weights = pack_runs(reshape(move_axis(weights, 2, weights.rank() - 1), shape), 2);
    node.kernel = &dot_conv;
    return pack_epilogue(node, 1);
  }
  const int64_t groups = weights.dim(0).pin();
  spell_out_weights(node);
  weights = pack_panels(move_axis(weights, 2, weights.rank() - 1), weights.rank() - 2);
  node.kernel = &direct_conv;
  pack_epilogue(node, groups);
}

/// Without fetching the input.
double product_cycles(const WindowSizes& sizes, const Node& node) {
  if (!takes_dots(node)) {
    const double vectors = sizes.groups * std::ceil(sizes.outputs / sizes.lanes);
    const double depth = sizes.inputs * sizes.taps;
    return std::max(vectors * (0.55 * depth + 3),
                    fetch_cycles(sizes, vectors * depth) / sizes.pixels);
  }
  const auto run = static_cast<double>(taps_in_run(node));
  const double vectors = std::ceil(sizes.inputs * run / sizes.lanes) * sizes.taps / run;
  return vectors * (0.5 * sizes.outputs + 0.3) + 3 * sizes.outputs;
}

std::optional<double> pointwise_cycles(const WindowSizes& sizes, const Node& node) {
  if (sizes.groups != 1 || !pointwise_data(node)) return std::nullopt;
  return product_cycles(sizes, node) +
         (sizes.planar_data ? transpose_cycles : 0) * sizes.inputs / sizes.lanes;
}

std::optional<double> direct_cycles(const WindowSizes& sizes, const Node& node) {
  if (pointwise_cycles(sizes, node)) return std::nullopt;
  // The few channels of a group are copied pixel by pixel.
  const double vectors = sizes.groups > 1 && !sizes.planar_data
                             ? sizes.groups * std::ceil(sizes.inputs / sizes.lanes)
                             : sizes.groups * sizes.inputs / sizes.lanes;
  const bool transposes = sizes.planar_data && takes_dots(node);
  return product_cycles(sizes, node) +
         sizes.strides * vectors * (transposes ? transpose_cycles + 1 : 2);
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
  args.mirrors_input =
      data.rank() == 3 && !planar && data.is_contiguous(1) && data.stride(-1).is(args.group_inputs);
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

const WindowMethod pointwise_method = {"gemm", nullptr, pointwise_cycles, pack_pointwise};
const WindowMethod direct_method = {"conv", nullptr, direct_cycles, pack_direct};

}  // namespace hunch
