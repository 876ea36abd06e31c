// 3x3 convolutions, and those with three taps along one axis, on the Winograd kernels.
#include <algorithm>
#include <numbers>

#include "cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// A Conv whose weights are [36 or 6, panels * inputs * lanes].
const Primitive winograd = {"winograd", nullptr};

/// The [36, 9] matrix that takes a 3x3 filter to the kernel's points, by x and then by y; or the
/// [6, 3] one for a line.
std::vector<float> filter_transform(bool square) {
  constexpr double b = std::numbers::sqrt2;
  constexpr double a = 1 / b;
  // The powers of each point, over the product of its distances to the other finite ones.
  constexpr double line[6][3] = {{1, 0, 0},
                                 {1 / -1.5, a / -1.5, a * a / -1.5},
                                 {1 / -1.5, -a / -1.5, a * a / -1.5},
                                 {1 / 6.0, b / 6, b * b / 6},
                                 {1 / 6.0, -b / 6, b * b / 6},
                                 {0, 0, 1}};
  std::vector<float> matrix;
  for (const auto& x : line) {
    if (!square) {
      for (const double factor : x) matrix.push_back(static_cast<float>(factor));
      continue;
    }
    for (const auto& y : line) {
      for (int tap = 0; tap < 9; ++tap)
        matrix.push_back(static_cast<float>(y[tap / 3] * x[tap % 3]));
    }
  }
  return matrix;
}

Value transform_weights(Builder& builder, const Value& weights, bool square) {
  const int64_t points = square ? 36 : 6;
  const int64_t taps = square ? 9 : 3;
  const Value panels = pack_panels(pick(weights, 0, 0), weights.rank() - 2);
  const Dim lanes = panels.dim(-1);
  const Dim vectors = panels.count() / (lanes * taps);
  Value result = builder.allocate(DataType::float32, {points, vectors * lanes});
  builder.trace().buffer(result).packed = true;
  builder.emit({.primitive = &kernels::matmul,
                .inputs = {reshape(builder.table(filter_transform(square)), {points, taps}),
                           reshape(panels, {vectors, taps, lanes}),
                           {},
                           {},
                           {}},
                .outputs = {result},
                .packed = true});
  return result;
}

/// A little more room for each square keeps them out of each other's cache sets.
int64_t padded_size(int64_t floats) { return (floats + 31) / 32 * 32 + max_lanes; }

Dim quartets_in_row(const Axis& x) {
  return x.output / (4 * x.dilation) * x.dilation + min(x.output % (4 * x.dilation), x.dilation);
}

void bind_winograd(Binder& binder, const Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  auto& args = binder.make<WinogradArgs>();
  const size_t strips = bind_window(binder, args.window, node, 1, 1);
  args.inputs = node.inputs[product_data].dim(1).pin();
  args.outputs = out.dim(1).pin();
  const bool square = y.kernel == 3;
  const int64_t points = square ? 36 : 6;
  const Dim squares = out.dim(0) * (square ? ceil_div(y.output, 4) * ceil_div(x.output, 4)
                                           : y.output * quartets_in_row(x));
  binder.set(args.squares, squares);

  // Twelve squares are enough to hide fetching the weights, and few enough to stay in L2. Two
  // threads share a small image by squares if the weights are cheap to read twice.
  const KernelSet& kernels = *binder.trace().kernels;
  const int64_t lanes = kernels.lanes;
  constexpr int64_t most_multiply_adds = 900'000;
  constexpr int64_t level_two_floats = 100'000;
  const int64_t count = squares.planned();
  const int64_t wanted =
      square ? 12
             : std::clamp<int64_t>(most_multiply_adds / (points * args.inputs * 2 * lanes), 12, 36);
  const bool light = points * args.inputs * args.outputs <= level_two_floats;
  args.square_block = count > 8 * wanted     ? wanted / 6 * 6
                      : light && count >= 12 ? even_block(count, std::min(wanted, count / 2), 2)
                                             : even_block(count, wanted, 2);
  args.column_block = shared_block(
      args.outputs, most_multiply_adds / (points * args.square_block * args.inputs), 2 * lanes);
  args.input_square_size = padded_size(points * args.inputs);
  args.output_square_size = padded_size(points * args.column_block);
  const int64_t floats = args.square_block * (args.input_square_size + args.output_square_size);
  binder.need_scratch(static_cast<size_t>(floats) * sizeof(float) + strips);

  const Dim units = bind_loops(
      binder, args.loops,
      {{ceil_div(args.outputs, args.column_block)}, {ceil_div(squares, args.square_block)}});
  const int64_t columns = std::min(args.column_block, args.outputs);
  const double transforms_ns =
      (square ? 8.0 : 1.0) * static_cast<double>(args.square_block * (args.inputs + columns));
  add_tiled_step(
      binder, "winograd", square ? kernels.winograd : kernels.line_winograd, &args,
      args.window.tiling, units,
      product_ns(node, points * args.square_block, columns, args.inputs) + transforms_ns);
}

}  // namespace

bool try_winograd(Builder& builder, Node& node) {
  Value& weights = node.inputs[product_weights];
  Trace& trace = builder.trace();
  // Below these sizes the transforms, or the squares' overhang, cost more than they save. Above
  // the largest depth, the smallest unit would take several tiles' time.
  const auto suits = [](const Axis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1 && axis.output.planned() >= 7;
  };
  const auto [y, x] = axes_of(node);
  const bool square = suits(y) && suits(x);
  const bool line = y.kernel == 1 && y.stride == 1 && y.pad_before.is(0) && y.pad_after.is(0) &&
                    x.kernel == 3 && x.stride == 1 && weights.dim(2) >= 32 &&
                    x.output.planned() >= 24 &&
                    3 * quartets_in_row(x).planned() <= x.output.planned();
  if ((!square && !line) || !builder.is_constant(weights) || trace.buffer(weights).integral ||
      weights.dim(0) != 1 || weights.dim(2) < 16 || weights.dim(2) > 512) {
    return false;
  }
  // So few squares would wait for weights that have outgrown the caches.
  if (square && y.output.planned() * x.output.planned() <= 64 &&
      weights.count().planned() >= int64_t{1} << 20) {
    return false;
  }
  make_channels_contiguous(builder, node);
  weights = transform_weights(builder, weights, square);
  pack_epilogue(node, 1);
  node.primitive = &winograd;
  return true;
}

const Candidate winograd_candidate = {&winograd, nullptr, nullptr, bind_winograd};

}  // namespace hunch
