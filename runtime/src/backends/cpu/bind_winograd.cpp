// Which convolutions go to the Winograd kernels, and how their weights are transformed.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/row_blocks.h"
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
  int64_t pieces_y;
  int64_t pieces_x;

  int64_t pieces() const { return pieces_y * pieces_x; }
  int64_t line_points() const { return side + taps - 1; }
  int64_t points() const { return square ? line_points() * line_points() : line_points(); }
};

Form form_of(const Node& node, bool in_pairs) {
  const auto [y, x] = axes_of(node);
  const int64_t taps = std::min<int64_t>(x.kernel / x.stride, 3);
  const auto pieces = [](const Axis& axis) { return (axis.kernel / axis.stride + 2) / 3; };
  return {in_pairs ? 2 : taps + 1, taps, y.kernel > 1, pieces(y), pieces(x)};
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
  const Value sums = sum_in_stages(move_axis(weights * weights, 1, 0), 2);
  // A Map would have a single constant computed at once, and so again for every plan.
  const Value totals = sum_in_stages(insert_axis(sums, 0, 2), 1);
  const Value mean = hunch::map(Op::max, totals / static_cast<double>(inputs.planned()),
                                std::numeric_limits<float>::min());
  Value gains = sums / pick(mean, 0, 0);
  builder.sketch().buffer(gains).packed = true;
  return gains;
}

/// The first tap of a piece, in a window of `taps`.
int64_t piece_start(int64_t piece, int64_t taps) {
  return std::max<int64_t>(std::min(3 * piece, taps - 3), 0);
}

void bind_pieces(Binder& binder, WinogradArgs& args, const Node& node, const Form& form) {
  const auto [y, x] = axes_of(node);
  const int64_t height = y.kernel / y.stride;
  const int64_t width = x.kernel / x.stride;
  const auto starts = binder.make_array<int64_t>(static_cast<size_t>(2 * form.pieces()));
  for (int64_t piece = 0; piece < form.pieces(); ++piece) {
    starts[static_cast<size_t>(2 * piece)] = piece_start(piece / form.pieces_x, height);
    starts[static_cast<size_t>(2 * piece + 1)] = piece_start(piece % form.pieces_x, width);
  }
  args.pieces = form.pieces();
  args.piece_starts = starts.data();

  binder.set(args.direct_weights, node.inputs[winograd_direct_weights]);
  binder.set(args.gains, node.inputs[winograd_gains]);
  args.direct_depth = args.inputs * height * width;
  const auto offsets = binder.make_array<int64_t>(static_cast<size_t>(args.direct_depth));
  for (int64_t i = 0; int64_t & offset : offsets) {
    const int64_t row = i / width % height;
    const int64_t column = i % width;
    const int64_t pixel = (row - piece_start(row / 3, height)) * form.line_points() + column -
                          piece_start(column / 3, width);
    const int64_t piece = row / 3 * form.pieces_x + column / 3;
    offset = (pixel * args.pieces + piece) * args.inputs + i++ / (height * width);
  }
  args.tap_offsets = offsets.data();
}

/// [outputs, inputs, taps...] as [outputs, pieces * inputs, taps of a piece...].
Value arrange_in_pieces(Value weights) {
  const int axes = weights.rank() - 2;
  Dims shape = weights.shape;
  for (int axis = axes + 1; axis >= 2; --axis) {
    const int last = axes + 1;  // each piece axis that moves to the front keeps the next one here
    const int64_t taps = weights.dim(last).planned();
    const int64_t pieces = (taps + 2) / 3;
    if (pieces > 1) {
      const int64_t whole = 3 * (pieces - 1);
      Dims gap = weights.shape;
      gap[static_cast<size_t>(last)] = 3 * pieces - taps;
      weights = concat({slice(weights, last, 0, whole), broadcast_to(like(weights, 0), gap),
                        slice(weights, last, whole, taps - whole)},
                       last);
    }
    shape[static_cast<size_t>(axis)] = std::min<int64_t>(taps, 3);
    shape[1] = shape[1] * pieces;
    weights =
        move_axis(split_axis(weights, last, {pieces, shape[static_cast<size_t>(axis)]}), last, 1);
  }
  return reshape(weights, shape);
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
  const auto [side, taps, square, pieces_y, pieces_x] = form;
  if (y.stride * x.stride > 1) bind_blocks(binder, args, node);
  args.taps_y = square ? taps : 1;
  args.taps_x = taps;
  args.side = side;
  bind_pieces(binder, args, node, form);
  const int64_t depth = args.pieces * args.inputs;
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
  const bool light = points * depth * args.outputs <= level_two_floats;
  const bool has_room = !light && points * depth <= 36 * (count < 20 ? 256 : 128);
  const int64_t wanted =
      points * depth > 36 * 256 || (points == 36 && !has_room) || (light && points * depth > 256)
          ? 12
          : 24;
  const int64_t groups = (count + group - 1) / group;
  args.square_block =
      group * even_block(groups, std::min(wanted / group, light ? groups / 2 : groups), 1);
  // A last block of a few squares would read all the weights for them alone.
  const int64_t whole_blocks = count / args.square_block;
  if (!light && whole_blocks > 0 && whole_blocks < 4 && count % args.square_block < group / 2) {
    args.square_block = (count + whole_blocks - 1) / whole_blocks;
  }
  const int64_t places = (args.square_block + group - 1) / group * group;
  args.column_block = shared_block(
      args.outputs, most_multiply_adds / (points * std::min(args.square_block, count + 1) * depth),
      2 * lanes);
  args.input_point_size =
      padded_size(places * args.pieces * ((args.inputs + lanes - 1) / lanes * lanes));
  args.product_point_size = padded_size(places * args.column_block);
  args.patch_size = padded_size(points * depth);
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
  const double transforms_ns = 0.2 * static_cast<double>(points * rows * (depth + columns));
  add_tiled_step(binder, (side == 2 ? small_winograd_method : winograd_method).conv_name,
                 square ? kernels.winograd : kernels.line_winograd, &args, args.window.tiling,
                 units, product_ns(node, points * rows, columns, depth) + transforms_ns);
  binder.step_work().operations =
      static_cast<double>(count * points) *
      static_cast<double>(depth * args.outputs + 3 * (depth + args.outputs));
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
      weights.dim(0) != 1 || weights.count().planned() > builder.sketch().most_expanded_weights) {
    return false;
  }
  const auto [y, x] = axes_of(node);
  const bool strided = y.stride * x.stride > 1;
  const int64_t inputs = weights.dim(2).pin() * y.stride * x.stride;
  const Form form = form_of(node, in_pairs);
  // With more, the smallest unit would take several tiles' time.
  if (inputs < vector_kernels(builder.sketch()).lanes ||
      form.points() * form.pieces() * inputs > 36 * 512) {
    return false;
  }
  if (!strided && y.kernel >= 3 && x.kernel >= 3) return true;
  if (in_pairs) return false;
  if (y.kernel == 2 * y.stride && x.kernel == 2 * x.stride) {
    return !strided ||
           (y.dilation * x.dilation == 1 && has_quads(node.inputs[product_data], x) &&
            y.pad_before.is(0) && x.pad_before.is(0) && y.stays_inside() && x.stays_inside());
  }
  return y.kernel == 1 && !strided && y.pad_before.is(0) && y.pad_after.is(0) && x.kernel >= 3;
}

template <bool InPairs>
std::optional<double> winograd_cycles(const WindowSizes& sizes, const Node& node) {
  if (!has_form(node, InPairs)) return std::nullopt;
  const auto [y, x] = axes_of(node);
  const Form form = form_of(node, InPairs);
  const auto points = static_cast<double>(form.points());
  const auto squares =
      static_cast<double>((count_squares(node, form) / agents_in(node.outputs[0])).planned());
  const auto depth = sizes.inputs * static_cast<double>(y.stride * x.stride * form.pieces());
  const double vectors = std::ceil(sizes.outputs / sizes.lanes);
  const double products = std::max(std::max(squares, 3.0) * (0.55 * depth + 3) * points * vectors,
                                   fetch_cycles(sizes, points * depth * vectors));
  const double transforms = squares * (points * 2.5 * (depth / sizes.lanes + vectors) + 60);
  return (products + transforms) / sizes.pixels +
         (sizes.planar_data && x.stride == 1 ? transpose_cycles : 0) * sizes.inputs / sizes.lanes;
}

template <bool InPairs>
void pack_winograd(Builder& builder, Node& node) {
  const auto [y, x] = axes_of(node);
  Value& weights = node.inputs[product_weights];
  (y.stride * x.stride > 1) ? arrange_for_blocks(node) : make_channels_contiguous(node.inputs[0]);
  const Form form = form_of(node, InPairs);
  const Value filters = pick(weights, 0, 0);
  const Value direct = pack_panels(filters, filters.rank() - 1);
  const Value panels =
      form.pieces() > 1 ? pack_panels(arrange_in_pieces(filters), filters.rank() - 1) : direct;
  builder.sketch().buffer(panels).packed = form.pieces() == 1;
  const Value gains = channel_gains(builder, panels, filters.dim(1).pin() * form.pieces());
  weights = transform_weights(builder, panels, form);
  node.inputs.insert(node.inputs.end(), {direct, gains});
  pack_epilogue(node, 1);
  node.kernel = InPairs          ? &winograd_kernel<2>
                : form.taps == 3 ? &winograd_kernel<4>
                                 : &winograd_kernel<3>;
}

}  // namespace

// The smallest layers gain most for their bytes, since they tend to have the most pixels.
int64_t most_for_winograd(Sketch& sketch, const Nodes& nodes) {
  constexpr int64_t small_model = int64_t{192} << 20;
  int64_t stored = 0;
  for (const Buffer& buffer : sketch.buffers) {
    if (buffer.kind == Buffer::Kind::constant)
      stored += static_cast<int64_t>(buffer.planned_bytes());
  }
  std::vector<int64_t> counts;
  for (const Node& node : nodes) {
    if (!node.is(kernels::conv)) continue;
    const Value& weights = node.inputs[product_weights];
    if (weights.dim(0).is(1) &&
        weights.count().planned() > (weights.dim(1) * weights.dim(2)).planned())
      counts.push_back(weights.count().planned());
  }
  std::ranges::sort(counts);
  int64_t room = std::max(small_model - stored, stored / 16);
  for (const int64_t count : counts) {
    if ((room -= 4 * count * int64_t{sizeof(float)}) < 0) return count - 1;
  }
  return INT64_MAX;
}

const WindowMethod winograd_method = {"winograd", nullptr, winograd_cycles<false>,
                                      pack_winograd<false>};
const WindowMethod small_winograd_method = {"small winograd", nullptr, winograd_cycles<true>,
                                            pack_winograd<true>};

}  // namespace hunch
