// Products and pools whose smallest unit would take several tiles' time, as several shorter ones.
#include <algorithm>
#include <cmath>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// With more terms, a register tile of results would take over 50 µs, or its weights as long to
/// come from memory.
constexpr int64_t deepest_matmul = 2 * max_running_depth;
constexpr int64_t deepest_conv = 4 * max_running_depth;
/// The same for the kernels of other types than float32.
constexpr int64_t deepest_typed = 1024;
/// From this stride on, the planar kernel's bands would be mostly gaps.
constexpr int64_t sparse_stride = 32;

int64_t parts_for(int64_t terms, int64_t most) { return terms > most ? (2 * terms - 1) / most : 1; }

/// `value` as the type that it is stored in, which is what the node computes with.
Value as_stored(Value value) {
  if (value) value.type = value.builder->sketch().buffer(value).type;
  return value;
}

/// The parts of the depth become a further batch axis, over which a reduction then sums.
Value multiply_in_parts(const Node& node, int64_t parts) {
  const Value data = as_stored(node.inputs[product_data]);
  const Value weights = as_stored(node.inputs[product_weights]);
  const int rows = data.rank() - 2;
  const Dim length = data.dim(-1) / (parts * max_lanes) * max_lanes;
  const Dim most = length * parts;
  const Value left = split_axis(slice(data, rows + 1, 0, most), rows + 1, {parts, length});
  const Value right = split_axis(slice(weights, rows, 0, most), rows, {parts, length});
  const Value products = hunch::matmul(move_axis(left, rows + 1, 0), move_axis(right, rows, 0));
  const Value sums = hunch::reduce(products, ReduceOp::sum, {0}, false);
  const Value bias = as_stored(node.inputs[product_bias]);
  const Dim rest = data.dim(-1) - most;
  if (rest.is(0)) return bias ? sums + bias : sums;
  return sums +
         hunch::matmul(slice(data, rows + 1, most, rest), slice(weights, rows, most, rest), bias);
}

WindowShape window_shape(const Node& node) {
  const Window& window = window_of(node);
  const auto list = [&](const int64_t* first) { return std::vector(first, first + window.rank); };
  const auto middle = node.sizes.begin() + window.rank;
  return {list(window.kernel), list(window.stride), list(window.dilation),
          Dims(node.sizes.begin(), middle), Dims(middle, node.sizes.end())};
}

/// Cuts the input channels, or the taps along an axis if those are more. Fusion makes each part the
/// residual of the next.
Value convolve_in_parts(Builder& builder, const Node& node, int64_t parts) {
  const Value weights = as_stored(node.inputs[product_weights]);
  const Value out = as_stored(node.outputs[0]);
  const auto first = weights.shape.begin() + (weights.dim(0).is(1) ? 2 : 3);
  const auto longest = std::ranges::max_element(first, weights.shape.end(), {}, &Dim::planned);
  const auto axis = static_cast<int>(longest - weights.shape.begin());
  const int64_t extent = longest->pin();
  const int64_t size = even_block(extent, extent / parts, axis == 2 ? max_lanes : 1);
  Value sum;
  for (int64_t begin = 0; begin < extent; begin += size) {
    const int64_t count = std::min(size, extent - begin);
    Value data = as_stored(node.inputs[product_data]);
    WindowShape window = window_shape(node);
    if (axis == 2) {
      data = slice(data, 1, begin, count);
    } else {
      const auto i = static_cast<size_t>(axis - 3);
      window.kernel[i] = count;
      window.pads_before[i] = window.pads_before[i] - begin * window.dilations[i];
      window.pads_after[i] = window.pads_after[i] - (extent - begin - count) * window.dilations[i];
    }
    const Value part = builder.allocate(out.type, out.shape, memory_order(out));
    conv_into(data, slice(weights, axis, begin, count),
              sum ? Value() : as_stored(node.inputs[product_bias]), window, part);
    sum = sum ? part + sum : part;
  }
  return sum;
}

/// [N, C, places..., taps...]: what lies under each window, with `padding` outside the image.
Value windows_over(Value image, const WindowShape& window, const Dims& places, double padding) {
  const auto rank = static_cast<int>(places.size());
  for (int axis = 2; const Dim count : places) {
    const auto i = static_cast<size_t>(axis - 2);
    const Axis along = {image.dim(axis),     count,
                        window.kernel[i],    window.strides[i],
                        window.dilations[i], window.pads_before[i],
                        window.pads_after[i]};
    image = with_reach(image, axis++, along, padding, memory_order(image));
  }
  for (int axis = 2; axis < 2 + rank; ++axis) {
    const auto i = static_cast<size_t>(axis - 2);
    image.shape.emplace_back(window.kernel[i]);
    image.strides.push_back(image.stride(axis) * window.dilations[i]);
    image.shape[i + 2] = places[i];
    image.strides[i + 2] = image.stride(axis) * window.strides[i];
  }
  return image;
}

Value pool_by_reducing(const Node& node) {
  const PoolOp op = node.params<PoolParams>().op;
  WindowShape window = window_shape(node);
  const Value data = as_stored(node.inputs[0]);
  const Dims places(node.outputs[0].shape.begin() + 2, node.outputs[0].shape.end());
  const std::vector<int> taps = axis_range(data.rank(), 2 * data.rank() - 2);
  if (op == PoolOp::max) {
    // A NaN wins a reduction, but not a pool.
    const Value numbers = select(hunch::map(Op::equal, data, data), data, like(data, -HUGE_VAL));
    return hunch::reduce(windows_over(numbers, window, places, -HUGE_VAL), ReduceOp::max, taps,
                         false);
  }
  Value sums = hunch::reduce(windows_over(data, window, places, 0), ReduceOp::sum, taps, false);
  if (op == PoolOp::sum) return sums;
  Dims counted = data.shape;
  counted[0] = counted[1] = 1;
  for (size_t i = 0; op == PoolOp::average_with_padding && i < places.size(); ++i) {
    counted[i + 2] = counted[i + 2] + std::exchange(window.pads_before[i], 0) +
                     std::exchange(window.pads_after[i], 0);
  }
  const Value ones = windows_over(broadcast_to(like(data, 1), counted), window, places, 0);
  return sums / hunch::map(Op::max, hunch::reduce(ones, ReduceOp::sum, taps, false), 1.0);
}

bool is_long_pool(Sketch& sketch, const Node& node) {
  const Window& window = window_of(node);
  bool is_long = false;
  for (int axis = 0; axis < window.rank; ++axis) {
    is_long |= window.kernel[axis] > deepest_matmul ||
               std::min(window.kernel[axis], window.stride[axis]) >= sparse_stride;
  }
  return is_long && node.outputs.size() == 1 && is_float(sketch, node) &&
         2 + 2 * window.rank <= max_dims;
}

/// Absent if the node is short enough.
Value in_parts(Builder& builder, const Node& node) {
  if (node.kernel) return {};
  if (node.is(kernels::pool)) {
    return is_long_pool(builder.sketch(), node) ? pool_by_reducing(node) : Value();
  }
  const bool convolves = node.is(kernels::conv);
  if (!convolves && !node.is(kernels::matmul)) return {};
  const Value& weights = node.inputs[product_weights];
  const Dim depth = convolves ? product(std::span(weights.shape).subspan(2)) : weights.dim(-2);
  const int64_t parts = parts_for(depth.planned(), !is_float(builder.sketch(), node) ? deepest_typed
                                                   : convolves                       ? deepest_conv
                                                               : deepest_matmul);
  if (parts == 1 || weights.rank() >= max_dims - 1) return {};
  return convolves ? convolve_in_parts(builder, node, parts) : multiply_in_parts(node, parts);
}

}  // namespace

void divide_long_sums(Builder& builder, Nodes& nodes) {
  pack_each(builder.sketch(), nodes, [&](Node& node) {
    const Value result = in_parts(builder, node);
    if (!result) return;
    node = {.primitive = &kernels::copy,
            .inputs = {result},
            .outputs = {as_stored(node.outputs[0])},
            .units = result.count(),
            .layers = node.layers};
  });
}

}  // namespace hunch
