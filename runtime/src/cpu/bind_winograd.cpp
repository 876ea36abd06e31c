// 3x3 convolutions on the Winograd kernel.
#include <algorithm>
#include <numbers>

#include "cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// A Conv whose weights are [36, panels * inputs * lanes].
const Primitive winograd = {"winograd", nullptr};

/// The [36, 9] matrix that takes a 3x3 filter to the kernel's points, by x and then by y.
std::vector<float> filter_transform() {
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
    for (const auto& y : line) {
      for (int tap = 0; tap < 9; ++tap)
        matrix.push_back(static_cast<float>(y[tap / 3] * x[tap % 3]));
    }
  }
  return matrix;
}

Value transform_weights(Builder& builder, const Value& weights) {
  static const std::vector<float> transform = filter_transform();
  const Value panels = pack_panels(pick(weights, 0, 0), 3);
  const Dim lanes = panels.dim(-1);
  const Dim vectors = panels.count() / (lanes * 9);
  Value result = builder.allocate(DataType::float32, {36, vectors * lanes});
  builder.trace().buffer(result).packed = true;
  builder.emit({.primitive = &kernels::matmul,
                .inputs = {reshape(builder.table(transform), {36, 9}),
                           reshape(panels, {vectors, 9, lanes}),
                           {},
                           {},
                           {}},
                .outputs = {result},
                .packed = true});
  return result;
}

/// A matrix that is a little larger keeps the 36 of them out of each other's cache sets.
int64_t matrix_size(int64_t floats) { return (floats + 31) / 32 * 32 + max_lanes; }

void bind_winograd(Binder& binder, const Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  auto& args = binder.make<WinogradArgs>();
  const size_t strips = bind_window(binder, args.window, node, 1, 1);
  args.inputs = node.inputs[product_data].dim(1).pin();
  args.outputs = out.dim(1).pin();
  const Dim squares = out.dim(0) * ceil_div(y.output, 4) * ceil_div(x.output, 4);
  binder.set(args.squares, squares);

  // Twelve squares are enough to hide fetching the weights, and few enough to stay in L2.
  const int64_t lanes = binder.trace().kernels->lanes;
  args.square_block = even_block(squares.planned(), 12, 2);
  if (squares.planned() > 24) args.square_block = 12;
  constexpr int64_t most_multiply_adds = 900'000;
  args.column_block = even_block(
      args.outputs, most_multiply_adds / (36 * args.square_block * args.inputs), 2 * lanes);
  args.input_matrix_size = matrix_size(args.square_block * args.inputs);
  args.output_matrix_size = matrix_size(args.square_block * args.column_block);
  binder.need_scratch(36 * static_cast<size_t>(args.input_matrix_size + args.output_matrix_size) *
                          sizeof(float) +
                      strips);

  const Dim units = bind_loops(
      binder, args.loops,
      {{ceil_div(args.outputs, args.column_block)}, {ceil_div(squares, args.square_block)}});
  const int64_t columns = std::min(args.column_block, args.outputs);
  const double transforms_ns =
      8.0 * static_cast<double>(args.square_block * (args.inputs + columns));
  add_tiled_step(binder, "winograd", binder.trace().kernels->winograd, &args, args.window.tiling,
                 units,
                 product_ns(node, 36 * args.square_block, columns, args.inputs) + transforms_ns);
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
  if (!std::ranges::all_of(axes_of(node), suits) || !builder.is_constant(weights) ||
      trace.buffer(weights).integral || weights.dim(0) != 1 || weights.dim(2) < 16 ||
      weights.dim(2) > 512) {
    return false;
  }
  make_channels_contiguous(builder, node);
  weights = transform_weights(builder, weights);
  pack_epilogue(node, 1);
  node.primitive = &winograd;
  return true;
}

const Candidate winograd_candidate = {&winograd, nullptr, nullptr, bind_winograd};

}  // namespace hunch
