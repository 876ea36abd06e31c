// Windows over many axes or channels, and large pools, as several smaller windows.
#include <algorithm>

#include "backends/cpu/windows.h"

namespace hunch {
namespace {

using namespace kernels;

/// The window and padding of `node` along its axes from `first` to `last`, and then `more` axes
/// along which it does nothing.
void keep_axes(Node& node, int first, int last, int more = 0) {
  const Window whole = window_of(node);
  Window part{last - first + more};
  Dims pads(static_cast<size_t>(2 * part.rank));
  for (int axis = 0; axis < part.rank; ++axis) {
    const bool kept = first + axis < last;
    part.kernel[axis] = kept ? whole.kernel[first + axis] : 1;
    part.stride[axis] = kept ? whole.stride[first + axis] : 1;
    part.dilation[axis] = kept ? whole.dilation[first + axis] : 1;
    for (int side = 0; kept && side < 2; ++side) {
      pads[static_cast<size_t>(side * part.rank + axis)] =
          node.sizes[static_cast<size_t>(side * whole.rank + first + axis)];
    }
  }
  node.sizes = pads;
  if (node.is(kernels::conv)) return node.set_params(part);
  node.set_params(PoolParams{part, node.params<PoolParams>().op});
}

/// `value` under `shape`. If that takes a copy, `channels_last` gives its layout.
Value reshape_along(const Value& value, const Dims& shape, bool channels_last) {
  if (std::optional<Value> view = try_reshape(value, shape)) return *std::move(view);
  Builder& builder = *value.builder;
  Value result = channels_last ? builder.allocate_image(value.type, shape)
                               : builder.allocate(value.type, shape);
  copy_into(value, *try_reshape(result, value.shape));
  return result;
}

/// [N, C, D, rest...] has a slice for each index of N and D: [N * D, C, rest...].
Dims shape_of_slices(const Value& volume) {
  Dims shape = volume.shape;
  shape[0] = shape[0] * shape[2];
  shape.erase(shape.begin() + 2);
  return shape;
}

Value slices_of(const Value& volume) {
  return reshape_along(move_axis(volume, 2, 1), shape_of_slices(volume), volume.is_contiguous(1));
}

Value copy_of_reach(const Value& image, int axis, const Axis& along, double padding,
                    const std::vector<int>& order) {
  const Dim reach = max((along.output - 1) * along.stride + along.span(), 0);
  Dims shape = image.shape;
  shape[static_cast<size_t>(axis)] = reach;
  Value padded = image.builder->allocate(image.type, shape, order);
  const Dim begin = min(max(along.pad_before, 0), reach);
  const Dim skipped = min(max(-along.pad_before, 0), along.input);
  const Dim count = min(along.input - skipped, reach - begin);
  copy_into(like(image, padding), slice(padded, axis, 0, begin));
  copy_into(slice(image, axis, skipped, count), slice(padded, axis, begin, count));
  copy_into(like(image, padding), slice(padded, axis, begin + count, reach - begin - count));
  return padded;
}

/// Packs `node` to write `target` under `shape`.
void pack_into(Builder& builder, Node& node, const Value& target, const Dims& shape,
               bool channels_last) {
  if (const std::optional<Value> view = try_reshape(target, shape)) {
    node.outputs = {*view};
    return pack_window(builder, node);
  }
  const Value result = channels_last ? builder.allocate_image(target.type, shape)
                                     : builder.allocate(target.type, shape);
  node.outputs = {result};
  pack_window(builder, node);
  follow_with_copy(builder, node, *try_reshape(result, target.shape), target);
}

/// The taps along the first axis become channels, and each output slice an image of its own. So
/// every method for images serves volumes too, Winograd's among them.
void fold_first_axis(Builder& builder, Node& node) {
  const Window window = window_of(node);
  const Value out = node.outputs[0];
  Value data = node.inputs[product_data];
  Value& weights = node.inputs[product_weights];
  const bool channels_last = out.is_contiguous(1) && !out.dim(1).is(1);
  const int64_t taps = window.kernel[0];
  if (taps > 1 || !node.sizes[0].is(0) || !node.sizes[static_cast<size_t>(window.rank)].is(0)) {
    // With the slices next to the channels in memory, those under a window are contiguous.
    std::vector<int> order = all_axes(data.rank());
    std::swap(order[1], order[2]);
    if (channels_last) std::rotate(order.begin() + 1, order.begin() + 3, order.end());
    const Axis along = {data.dim(2),      out.dim(2),         taps,
                        window.stride[0], window.dilation[0], node.sizes[0]};
    data = copy_of_reach(data, 2, along, 0, order);
  }
  // [N, output slices, groups, taps, channels, rest...]
  Value under =
      insert_axis(split_axis(move_axis(data, 2, 1), 2, {weights.dim(0), weights.dim(2)}), 3, taps);
  under.shape[1] = out.dim(2);
  under.strides[1] = data.stride(2) * window.stride[0];
  under.strides[3] = data.stride(2) * window.dilation[0];
  Dims shape = shape_of_slices(data);
  shape[0] = out.dim(0) * out.dim(2);
  shape[1] = shape[1] * taps;
  node.inputs[product_data] = reshape_along(under, shape, channels_last);

  shape = weights.shape;
  shape[2] = shape[2] * taps;
  shape.erase(shape.begin() + 3);
  weights = reshape(move_axis(weights, 3, 2), shape);
  if (Value& residual = node.inputs[product_residual]) residual = slices_of(residual);
  keep_axes(node, 1, static_cast<int>(window.rank));
  pack_into(builder, node, move_axis(out, 2, 1), shape_of_slices(out), channels_last);
}

/// A pool along the other axes of each slice, and then one along the first.
void separate_first_axis(Builder& builder, Node& node) {
  const auto rank = static_cast<int>(window_of(node).rank);
  const Value out = node.outputs[0];
  const Value data = node.inputs[0];
  const bool channels_last = out.is_contiguous(1) && !out.dim(1).is(1);
  Dims shape = out.shape;
  shape[2] = data.dim(2);
  const Value half =
      channels_last ? builder.allocate_image(out.type, shape) : builder.allocate(out.type, shape);
  Node within = node;
  keep_axes(within, 1, rank);
  if (channels_last) {
    within.inputs = {slices_of(data)};
    pack_into(builder, within, move_axis(half, 2, 1), shape_of_slices(half), true);
  } else {
    // The slices of planes are more planes.
    const auto as_planes = [](Dims extents) {
      extents[1] = extents[1] * extents[2];
      extents.erase(extents.begin() + 2);
      return extents;
    };
    within.inputs = {reshape(data, as_planes(data.shape))};
    pack_into(builder, within, half, as_planes(half.shape), false);
  }
  builder.emit(std::move(within));

  const auto as_image = [](const Value& volume) -> Dims {
    return {volume.dim(0), volume.dim(1), volume.dim(2),
            product(std::span(volume.shape).subspan(3))};
  };
  keep_axes(node, 0, 1, 1);
  node.inputs = {reshape(half, as_image(half))};
  pack_into(builder, node, out, as_image(out), channels_last);
}

/// In planes, a wide stride along x is slow to pick out, so the rows are better combined first.
bool has_sparse_columns(const Node& node) {
  const auto [y, x] = axes_of(node);
  return node.inputs[0].stride(-1).is(1) && x.stride > 2 && y.stride > 1 && y.kernel > 1;
}

bool is_worth_separating(const Node& node) {
  const auto [y, x] = axes_of(node);
  // An average would be rounded twice, so it takes more to pay for that.
  const int64_t second_pass = node.params<PoolParams>().op >= PoolOp::average ? 24 : 10;
  return y.kernel * x.kernel > y.stride * x.kernel + y.kernel + second_pass;
}

/// Two pools of an image, along `first` of its axes and then along the other.
void separate_axes(Builder& builder, Node& node, size_t first) {
  const auto leave_out = [](Node& pass, size_t axis) {
    PoolParams params = pass.params<PoolParams>();
    params.window.kernel[axis] = params.window.stride[axis] = params.window.dilation[axis] = 1;
    pass.set_params(params);
    pass.sizes[axis] = pass.sizes[2 + axis] = 0;
  };
  Node before = node;
  leave_out(before, 1 - first);
  leave_out(node, first);
  const Value& out = node.outputs[0];
  Dims shape = node.inputs[0].shape;
  shape[2 + first] = out.shape[2 + first];
  before.outputs = node.inputs = {allocate_result(before.inputs[0], shape, Reads::one_channel)};
  pack_window(builder, before);
  builder.emit(std::move(before));
  pack_window(builder, node);
}

/// The most channels for which the few pixels of a unit take about a tile, if channels stay apart
/// and the vector goes across them.
int64_t most_channels(const Node& node) {
  constexpr int64_t most_terms = 1 << 16;
  const auto [y, x] = axes_of(node);
  const Dim channels = node.outputs[0].dim(1);
  const bool stay_apart =
      node.is(kernels::pool) || node.inputs[product_weights].dim(0).is(channels.planned());
  if (!stay_apart || !channels.is_static() || !node.inputs[0].dim(1).is(channels.planned()) ||
      !node.outputs[0].is_contiguous(1)) {
    return INT64_MAX;
  }
  return std::max<int64_t>(most_terms / (y.kernel * x.kernel) / max_lanes, 1) * max_lanes;
}

/// The first half of the channels, and then the second.
void halve_channels(Builder& builder, Node& node) {
  const int64_t channels = node.outputs[0].dim(1).planned();
  const int64_t half = (channels / 2 + max_lanes - 1) / max_lanes * max_lanes;
  const auto keep = [&](Node& part, int64_t begin, int64_t count) {
    part.multiply_adds = part.multiply_adds / channels * count;
    part.outputs[0] = slice(part.outputs[0], 1, begin, count);
    for (size_t i = 0; Value & input : part.inputs) {
      const bool is_image = i == product_data || i == product_residual;
      if (input) input = slice(input, is_image ? 1 : 0, begin, count);
      ++i;
    }
    pack_window(builder, part);
  };
  Node first = node;
  keep(first, 0, half);
  builder.emit(std::move(first));
  keep(node, half, channels - half);
}

}  // namespace

Value with_reach(const Value& image, int axis, const Axis& along, double padding,
                 const std::vector<int>& order) {
  if (!along.pad_before.is(0) || !along.stays_inside())
    return copy_of_reach(image, axis, along, padding, order);
  return slice(image, axis, 0, max((along.output - 1) * along.stride + along.span(), 0));
}

bool join_last_axes(Node& node) {
  Window window = window_of(node);
  const int64_t last = window.rank - 1;
  const auto pads = [&](int64_t axis, int64_t side) -> Dim& {
    return node.sizes[static_cast<size_t>(side * window.rank + axis)];
  };
  const Dim width = node.outputs[0].dim(-1);
  if (last < 1 || window.kernel[last] * window.stride[last] * window.stride[last - 1] > 1 ||
      !pads(last, 0).is(0) || !same(width, node.inputs[0].dim(-1)) ||
      (window.kernel[last - 1] > 1 && !width.is_static()) || width.is(0)) {
    return false;
  }
  Value* const images[] = {node.inputs.data(), &node.inputs[product_residual], node.outputs.data()};
  const auto has_gaps = [&](const Value* image) {
    return *image && !same(image->stride(-2), image->stride(-1) * width);
  };
  if (std::ranges::any_of(images, has_gaps)) return false;
  for (Value* image : images) {
    if (!*image) continue;
    image->shape.end()[-2] = image->dim(-2) * width;
    image->shape.pop_back();
    image->strides.erase(image->strides.end() - 2);
  }
  Value& weights = node.inputs[product_weights];
  weights = pick(weights, weights.rank() - 1, 0);
  for (const int64_t side : {0, 1}) pads(last - 1, side) = pads(last - 1, side) * width;
  if (window.kernel[last - 1] > 1) window.dilation[last - 1] *= width.planned();
  node.set_params(window);
  keep_axes(node, 0, static_cast<int>(last));
  return true;
}

bool split_window(Builder& builder, Node& node) {
  const int64_t rank = window_of(node).rank;
  if (node.is(kernels::conv) && rank > 2) {
    fold_first_axis(builder, node);
  } else if (rank > 2) {
    separate_first_axis(builder, node);
  } else if (node.is(kernels::pool) && (has_sparse_columns(node) || is_worth_separating(node))) {
    separate_axes(builder, node, has_sparse_columns(node) ? 0 : 1);
  } else if (node.outputs[0].dim(1).planned() / 2 >= most_channels(node)) {
    halve_channels(builder, node);
  } else {
    return false;
  }
  return true;
}

}  // namespace hunch
