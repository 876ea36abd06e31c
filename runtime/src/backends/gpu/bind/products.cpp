// Which kernel takes a MatMul or Conv, and how its weights are packed.
#include <algorithm>

#include "backends/cpu/windows.h"
#include "backends/gpu/bind/product_launch.h"
#include "backends/gpu/candidates.h"

namespace hunch::gpu {
namespace {

bool tuned_matmul_applies(Sketch& sketch, const Node& node) {
  return is_float(sketch, node) && step_along(node.outputs[0], -1).is(1);
}

bool tuned_conv_applies(Sketch& sketch, const Node& node) {
  if (!is_float(sketch, node) || node.outputs[0].rank() > 4 ||
      !step_along(node.outputs[0], 1).is(1)) {
    return false;
  }
  // Coordinates are ints, also those of the outputs that fill up a tile.
  return std::ranges::all_of(axes_of(node), [](const auto& axis) {
    return (axis.output.planned() + 32) * axis.stride + axis.span() < 1 << 30;
  });
}

/// `matrices` [batch..., depth, columns] as [batch..., panels, depth, columns of a panel].
Value constant_panels(Builder& builder, const Value& matrices, bool halve) {
  const GpuBackend& backend = backend_of(builder.sketch());
  const int last = matrices.rank() - 1;
  const int64_t columns = matrices.dim(last).planned();
  const int64_t lanes = product_lanes(backend);
  const int64_t width =
      std::min<int64_t>((columns + lanes - 1) / lanes * lanes, panel_columns(backend));
  const int64_t whole = columns / width;
  const int64_t rest = columns % width;

  Dims shape = matrices.shape;
  shape.back() = width;
  shape.insert(shape.end() - 2, ceil_div(columns, width));
  Value panels = builder.allocate(matrices.type, shape);
  const Value leading = split_axis(slice(matrices, last, 0, whole * width), last, {whole, width});
  copy_into(leading, move_axis(slice(panels, last - 1, 0, whole), last - 1, last));
  if (rest > 0) {
    const Value tail = pick(panels, last - 1, whole);
    copy_into(slice(matrices, last, whole * width, rest), slice(tail, last, 0, rest));
    copy_into(like(matrices, 0), slice(tail, last, rest, width - rest));
  }
  if (halve) panels = with_storage(panels, DataType::float16);
  builder.sketch().buffer(panels).packed = true;
  return panels;
}

/// Gives `node` the weights `matrices` [batch..., depth, columns], and a neutral bias and slope if
/// it has none. Weights that change from run to run are read where they are.
void pack_product(Builder& builder, Node& node, Value matrices, int channel_axis) {
  Sketch& sketch = builder.sketch();
  Value& weights = node.inputs[kernels::product_weights];
  const bool integral = sketch.buffer(weights).integral;
  const Dims batch(matrices.shape.begin(), matrices.shape.end() - 2);
  matrices = without_repeats(matrices, 2);
  if (builder.is_constant(matrices) && !matrices.count().is(0)) {
    weights = constant_panels(builder, matrices, backend_of(sketch).float16_storage && !integral);
  } else {
    // A CPU would gather each vector again for every few rows.
    const double rows_each = static_cast<double>(node.multiply_adds) /
                             static_cast<double>(std::max<int64_t>(matrices.count().planned(), 1));
    const bool gathers =
        runs_serially(backend_of(sketch)) && !step_along(matrices, -1).is(1) && rows_each > 16;
    weights = insert_axis(gathers ? copy(matrices) : matrices, matrices.rank() - 2);
  }
  sketch.buffer(weights).integral = integral;
  Dims shape = weights.shape;
  std::ranges::copy(batch, shape.begin());
  weights = broadcast_to(weights, shape);

  for (const auto& [input, neutral] :
       {std::pair{kernels::product_bias, 0}, {kernels::product_slope, 1}}) {
    if (node.inputs[input]) continue;
    node.inputs[input] = broadcast_to(builder.scalar(neutral, DataType::float32),
                                      {node.outputs[0].dim(channel_axis)});
  }
}

void pack_tuned_matmul(Builder& builder, Node& node) {
  pack_product(builder, node, node.inputs[kernels::product_weights], -1);
}

constexpr NodeKernel depthwise_conv{.primitive = &kernels::conv,
                                    .bind = bind_depthwise,
                                    .converts = true,
                                    .has_epilogue = true,
                                    .on_device = true};

void pack_tuned_conv(Builder& builder, Node& node) {
  const Value weights = node.inputs[kernels::product_weights];
  const int last = weights.rank() - 1;
  const Dim groups = weights.dim(0);
  // The kernels divide by the channels, through numbers that are worked out once.
  const int64_t inputs = weights.dim(2).pin();
  const Dim depth = product(std::span(weights.shape).subspan(2));
  const Value matrices =
      reshape(move_axis(move_axis(weights, 2, last), 1, last), {groups, depth, weights.dim(1)});
  const bool depthwise = inputs == 1 && weights.dim(1).is(1) && !groups.is(1);
  if (depthwise) {
    node.kernel = &depthwise_conv;
    make_channels_contiguous(node.inputs[0]);
  }
  pack_product(builder, node, depthwise ? transpose(pick(matrices, 2, 0), {1, 0}) : matrices, 1);
}

}  // namespace

Candidates product_candidates() {
  return {{&kernels::matmul, bind_product, tuned_matmul_applies, pack_tuned_matmul, true, true},
          {&kernels::conv, bind_product, tuned_conv_applies, pack_tuned_conv, true, true},
          {&kernels::matmul, bind_plain_matmul},
          {&kernels::conv, bind_plain_conv}};
}

}  // namespace hunch::gpu
