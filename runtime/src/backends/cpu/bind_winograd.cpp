// Which convolutions go to the Winograd kernels, and how their weights are transformed.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// A Conv whose weights are [points, panels * inputs * lanes], and that has two more inputs.
enum WinogradInput { winograd_direct_weights = product_slope + 1, winograd_gains };

/// F(side, taps), along both axes or along x alone.
struct Form {
  int64_t side;
  int64_t taps;
  bool square;

  int64_t line_points() const { return side + taps - 1; }
  int64_t points() const { return square ? line_points() * line_points() : line_points(); }
};

Form form_of(const Node& node, bool in_pairs) {
  const auto [y, x] = axes_of(node);
  const int64_t taps = x.kernel / x.stride;
  return {in_pairs ? 2 : taps + 1, taps, y.kernel > 1};
}

/// The matrix that takes a line of 2 or 3 taps to the kernel's points: the powers of each point,
/// over the product of its distances to the other finite ones.
std::vector<std::vector<double>> line_transform(const Form& form) {
  if (form.taps == 2) return {{1, 0}, {0.5, 0.5}, {0.5, -0.5}, {0, 1}};
  if (form.side == 2) return {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  constexpr double b = std::numbers::sqrt2;
  constexpr double a = 1 / b;
  return {{1, 0, 0},
          {1 / -1.5, a / -1.5, a * a / -1.5},
          {1 / -1.5, -a / -1.5, a * a / -1.5},
          {1 / 6.0, b / 6, b * b / 6},
          {1 / 6.0, -b / 6, b * b / 6},
          {0, 0, 1}};
}

/// The [points, taps] matrix for a whole filter, with the points by x and then by y.
std::vector<float> filter_transform(const Form& form) {
  const auto columns = line_transform(form);
  const auto rows = form.square ? columns : std::vector<std::vector<double>>{{1}};
  std::vector<float> matrix;
  for (const auto& x : columns) {
    for (const auto& y : rows) {
      for (const double down : y) {
        for (const double across : x) matrix.push_back(static_cast<float>(down * across));
      }
    }
  }
  return matrix;
}

Value transform_weights(Builder& builder, const Value& panels, const Form& form) {
  const int64_t points = form.points();
  const int64_t taps = form.square ? form.taps * form.taps : form.taps;
  const Dim lanes = panels.dim(-1);
  const Dim vectors = panels.count() / (lanes * taps);
  Value result = builder.allocate(DataType::float32, {points, vectors * lanes});
  builder.sketch().buffer(result).packed = true;
  builder.emit({.primitive = &kernels::matmul,
                .inputs = {reshape(builder.table(filter_transform(form)), {points, taps}),
                           reshape(panels, {vectors, taps, lanes}),
                           {},
                           {},
                           {}},
                .outputs = {result},
                .kernel = &matmul_kernel});
  return result;
}

/// How much each input channel counts in the results, with a mean of 1.
Value channel_gains(Builder& builder, const Value& panels, Dim inputs) {
  const Value weights =
      reshape(panels, {panels.dim(0), inputs, panels.dim(1) / inputs * panels.dim(2)});
  const Value sums = hunch::reduce(weights * weights, ReduceOp::sum, {0, 2}, false);
  const Value mean = hunch::reduce(sums, ReduceOp::mean, {0}, true);
  Value gains = hunch::copy(sums / hunch::map(Op::max, mean, std::numeric_limits<float>::min()));
  builder.sketch().buffer(gains).packed = true;
  return gains;
}

void bind_guard(Binder& binder, WinogradArgs& args, const Node& node) {
  binder.set(args.direct_weights, node.inputs[winograd_direct_weights]);
  binder.set(args.gains, node.inputs[winograd_gains]);
  const int64_t taps = args.taps_y * args.taps_x;
  const auto offsets = binder.make_array<int64_t>(static_cast<size_t>(args.inputs * taps));
  for (int64_t i = 0; int64_t & offset : offsets) {
    const int64_t y = i % taps / args.taps_x;
    offset = (y * (args.side + args.taps_x - 1) + i % args.taps_x) * args.inputs + i / taps;
    ++i;
  }
  args.tap_offsets = offsets.data();
}

/// An odd number of cache lines keeps the points out of each other's cache sets.
int64_t padded_size(int64_t floats) {
  return (floats + max_lanes - 1) / max_lanes * max_lanes | max_lanes;
}

Dim count_squares(const Node& node, const Form& form) {
  const auto along = [](const Axis& axis, int64_t side) {
    const int64_t period = side * axis.dilation;
    if (axis.dilation == 1) return ceil_div(axis.output, side);
    return axis.output / period * axis.dilation + min(axis.output % period, axis.dilation);
  };
  const auto [y, x] = axes_of(node);
  return node.outputs[0].dim(0) * along(y, form.square ? form.side : 1) * along(x, form.side);
}

bool is_planar(const Value& data) { return data.stride(3).is(1); }

/// A window of twice its stride is a 2x2 one over an image whose pixels are blocks of that stride.
/// A block's numbers are its channels, in the order that they have in memory.
void bind_blocks(Binder& binder, WinogradArgs& args, const Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& data = node.inputs[product_data];
  const int64_t channels = args.inputs;
  args.inputs *= y.stride * x.stride;
  const auto offsets = binder.make_array<int64_t>(static_cast<size_t>(args.inputs / 4));
  for (int64_t i = 0; int64_t & offset : offsets) {
    const int64_t pixel = is_planar(data) ? i % (y.stride * x.stride) : i / channels;
    const int64_t channel = is_planar(data) ? i / (y.stride * x.stride) : i % channels;
    binder.set(offset, data.stride(1) * channel + data.stride(2) * (pixel / x.stride) +
                           data.stride(3) * (pixel % x.stride));
    i += 4;
  }
  args.quad_offsets = offsets.data();
}

void bind_winograd(Binder& binder, const Node& node, const Form& form) {
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  auto& args = binder.make<WinogradArgs>();
  const size_t strips = bind_window(binder, args.window, node, 1, 1);
  args.inputs = node.inputs[product_data].dim(1).pin();
  args.outputs = out.dim(1).pin();
  const auto [side, taps, square] = form;
  if (y.stride * x.stride > 1) bind_blocks(binder, args, node);
  args.taps_y = y.kernel / y.stride;
  args.taps_x = taps;
  args.side = side;
  bind_guard(binder, args, node);
  const int64_t points = form.points();
  const Dim squares = count_squares(node, form);
  binder.set(args.squares, squares);

  // Twelve squares stay in L2. Twice as many fetch large weights half as often. Two
  // threads share a small image by squares if the weights are cheap to read twice.
  const KernelSet& kernels = vector_kernels(binder.sketch());
  const int64_t lanes = kernels.lanes;
  constexpr int64_t most_multiply_adds = 900'000;
  constexpr int64_t level_two_floats = 100'000;
  const int64_t count = squares.planned();
  const int64_t group = narrow_square_group * (lanes == max_lanes ? 2 : 1);
  const bool light = points * args.inputs * args.outputs <= level_two_floats;
  const bool has_room = !light && args.inputs <= (count < 20 ? 256 : 128);
  const int64_t wanted = side == 4 && square && !has_room ? 12 : 24;
  const int64_t groups = (count + group - 1) / group;
  args.square_block =
      group * even_block(groups, std::min(wanted / group, light ? groups / 2 : groups), 1);
  args.column_block = shared_block(
      args.outputs,
      most_multiply_adds / (points * std::min(args.square_block, count + 1) * args.inputs),
      2 * lanes);
  args.input_point_size =
      padded_size(args.square_block * ((args.inputs + lanes - 1) / lanes * lanes));
  args.product_point_size = padded_size(args.square_block * args.column_block);
  args.patch_size = padded_size(points * args.inputs);
  args.fetches_pixels =
      y.dilation * x.dilation == 1 && (node.band || out.count().planned() > level_two_floats);
  const int64_t floats = points * (args.input_point_size + args.product_point_size) +
                         args.patch_size + padded_size(args.square_block);
  binder.need_scratch(static_cast<size_t>(floats) * sizeof(float) + strips);

  const Dim units = bind_loops(
      binder, args.loops,
      {{ceil_div(args.outputs, args.column_block)}, {ceil_div(squares, args.square_block)}});
  const int64_t columns = std::min(args.column_block, args.outputs);
  const int64_t rows = std::min(args.square_block, count);
  const double transforms_ns = 0.2 * static_cast<double>(points * rows * (args.inputs + columns));
  add_tiled_step(binder, (side == 2 ? small_winograd_method : winograd_method).conv_name,
                 square ? kernels.winograd : kernels.line_winograd, &args, args.window.tiling,
                 units, product_ns(node, points * rows, columns, args.inputs) + transforms_ns);
  binder.step_work().operations =
      static_cast<double>(count * points) *
      static_cast<double>(args.inputs * args.outputs + 3 * (args.inputs + args.outputs));
}

/// Whether a block's numbers lie in memory in runs of four.
bool has_quads(const Value& data, const Axis& x) {
  const int64_t channels = data.dim(1).pin();
  if (is_planar(data)) return x.stride % 4 == 0;
  return data.stride(1).is(1) &&
         (channels % 4 == 0 || (data.stride(3).is(channels) && channels * x.stride % 4 == 0));
}

/// Makes the weights those of a 2x2 window over blocks.
void arrange_for_blocks(Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& data = node.inputs[product_data];
  Value& weights = node.inputs[product_weights];
  node.joins_pixels = !is_planar(data) && data.dim(1).pin() % 4 != 0;
  const Value taps = split_axis(split_axis(weights, 4, {2, x.stride}), 3, {2, y.stride});
  weights = reshape(is_planar(data) ? transpose(taps, {0, 1, 2, 4, 6, 3, 5})
                                    : transpose(taps, {0, 1, 4, 6, 2, 3, 5}),
                    {1, weights.dim(1), weights.dim(2) * y.stride * x.stride, 2, 2});
}

template <int64_t Side>
constexpr NodeKernel winograd_kernel{
    .bind = [](Binder& binder,
               const Node& node) { bind_winograd(binder, node, form_of(node, Side == 2)); },
    .band_rows = Side};

bool has_form(const Node& node, bool in_pairs) {
  const Value& weights = node.inputs[product_weights];
  Builder& builder = *weights.builder;
  if (!builder.is_constant(weights) || builder.sketch().buffer(weights).integral ||
      weights.dim(0) != 1) {
    return false;
  }
  const auto [y, x] = axes_of(node);
  const bool strided = y.stride * x.stride > 1;
  const int64_t inputs = weights.dim(2).pin() * y.stride * x.stride;
  // With more inputs, the smallest unit would take several tiles' time.
  if (inputs < vector_kernels(builder.sketch()).lanes || inputs > (in_pairs ? 1024 : 512))
    return false;
  const auto has_taps = [&](int64_t taps) {
    return y.kernel == taps * y.stride && x.kernel == taps * x.stride &&
           (!strided || y.dilation * x.dilation == 1);
  };
  if (!strided && has_taps(3)) return true;
  if (in_pairs) return false;
  if (has_taps(2)) {
    return !strided || (has_quads(node.inputs[product_data], x) && y.pad_before.is(0) &&
                        x.pad_before.is(0) && y.stays_inside() && x.stays_inside());
  }
  return y.kernel == 1 && !strided && y.pad_before.is(0) && y.pad_after.is(0) && x.kernel == 3;
}

template <bool InPairs>
std::optional<double> winograd_cycles(const WindowSizes& sizes, const Node& node) {
  if (!has_form(node, InPairs)) return std::nullopt;
  const auto [y, x] = axes_of(node);
  const Form form = form_of(node, InPairs);
  const auto points = static_cast<double>(form.points());
  const auto squares = static_cast<double>(count_squares(node, form).planned());
  const auto depth = sizes.inputs * static_cast<double>(y.stride * x.stride);
  const double vectors = std::ceil(sizes.outputs / sizes.lanes);
  const double products = std::max(std::max(squares, 3.0) * (0.55 * depth + 3) * points * vectors,
                                   fetch_cycles(sizes, points * depth * vectors));
  const double transforms = squares * (points * 2.5 * (depth / sizes.lanes + vectors) + 60);
  return (products + transforms) / sizes.pixels +
         (sizes.planar_data && depth == sizes.inputs ? transpose_cycles : 0) * depth / sizes.lanes;
}

template <bool InPairs>
void pack_winograd(Builder& builder, Node& node) {
  const auto [y, x] = axes_of(node);
  Value& weights = node.inputs[product_weights];
  (y.stride * x.stride > 1) ? arrange_for_blocks(node) : make_channels_contiguous(node.inputs[0]);
  const Dim inputs = weights.dim(2).pin();
  const Value panels = pack_panels(pick(weights, 0, 0), weights.rank() - 2);
  weights = transform_weights(builder, panels, form_of(node, InPairs));
  node.inputs.insert(node.inputs.end(), {panels, channel_gains(builder, panels, inputs)});
  pack_epilogue(node, 1);
  node.kernel = InPairs         ? &winograd_kernel<2>
                : x.kernel == 3 ? &winograd_kernel<4>
                                : &winograd_kernel<3>;
}

}  // namespace

const WindowMethod winograd_method = {"winograd", nullptr, winograd_cycles<false>,
                                      pack_winograd<false>};
const WindowMethod small_winograd_method = {"small winograd", nullptr, winograd_cycles<true>,
                                            pack_winograd<true>};

}  // namespace hunch
