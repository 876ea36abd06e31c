// Convolutions.
#include <numeric>

#include "ir/quantized.h"
#include "ir/sketch.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

/// Each phase of a transposed convolution is a step of the plan.
constexpr int64_t max_phases = 4096;

/// The first axis of `weights` split into the layer's groups.
Value split_groups(const Lowering& l, const Value& data, const Value& weights) {
  require_rank(weights, spatial_rank(data, "X") + 2, "W");
  require_same_type(weights, data, "W");
  const int64_t groups = l.integer("group");
  require(groups > 0 && weights.dim(0) % groups == 0,
          "attribute 'group' should divide the first extent of W, {}, but is {}",
          weights.dim(0).planned(), groups);
  return split_axis(weights, 0, {groups, weights.dim(0) / groups});
}

void check_channels(const Value& data, const Value& grouped) {
  const Dim channels = grouped.dim(0) * grouped.dim(2);
  require(data.dim(1) == channels, "X should have {} channels to fit W, but has {}",
          channels.planned(), data.dim(1).planned());
}

void lower_conv(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value weights = l.input(1);
  require_min_rank(weights, 3, "W");
  l.set_output(convolve(l, x, weights, shaped_input(l, 2, x, {weights.dim(0)}, "B")));
}

/// The spatial extents of a ConvTranspose's result. Sets the padding that gives them.
Dims transposed_extents(const Lowering& l, const Value& x, WindowShape& window) {
  const int rank = x.rank() - 2;
  const AutoPad auto_pad = read_auto_pad(l);
  const std::vector<int64_t> extra = list_attribute(l, "output_padding", rank, 0);
  // Some exporters include the batch and the channels.
  const auto given = static_cast<int>(l.integers("output_shape").size());
  const std::vector<int64_t> wanted =
      list_attribute(l, "output_shape", given == rank + 2 ? given : rank, 0);

  Dims extents;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = window.strides[axis];
    require(extra[axis] < std::max(stride, window.dilations[axis]),
            "attribute 'output_padding' should be less than the stride or the dilation, but is {}",
            extra[axis]);
    const int64_t reach = window_span(window, axis) + extra[axis] - stride;
    const Dim full = x.dim(axis + 2) * stride + reach;
    const bool upper = auto_pad == AutoPad::same_upper;
    if (given > 0) {
      extents.emplace_back(wanted[wanted.size() - rank + axis]);
      share_padding(window, axis, max(full - extents.back(), 0), upper);
    } else if (upper || auto_pad == AutoPad::same_lower) {
      extents.push_back(x.dim(axis + 2) * stride);
      share_padding(window, axis, reach, upper);
    } else {
      extents.push_back(full - (window.pads_before[axis] + window.pads_after[axis]));
      require(extents.back() > 0, "the padding leaves nothing of axis {}, of extent {}", axis + 2,
              full.planned());
    }
  }
  return extents;
}

/// The outputs of a transposed convolution that the same taps reach, as an ordinary convolution.
struct Phase {
  Value weights;  // absent if no tap reaches them
  WindowShape window;
  Value target;
};

/// Narrows `phase` to the outputs whose unpadded place along `axis` is `residue` modulo the stride.
void narrow(Phase& phase, const WindowShape& whole, int axis, int64_t residue) {
  const int64_t stride = whole.strides[axis];
  const int64_t dilation = whole.dilations[axis];
  const Dim extent = phase.target.dim(axis + 2);
  const Dim start = (residue - whole.pads_before[axis]) % stride;
  phase.target =
      slice(phase.target, axis + 2, min(start, extent), ceil_div(extent - start, stride), stride);

  const int64_t tap_step = stride / std::gcd(stride, dilation);
  int64_t last = whole.kernel[axis] - 1;
  const int64_t least = std::max<int64_t>(last - tap_step + 1, 0);
  while (last >= least && last * dilation % stride != residue) --last;
  if (last < least) phase.weights = {};
  if (!phase.weights) return;

  const int64_t taps = last / tap_step + 1;
  phase.weights = slice(phase.weights, axis + 3, last, taps, -tap_step);
  phase.window.kernel.push_back(taps);
  phase.window.strides.push_back(1);
  phase.window.dilations.push_back(tap_step * dilation / stride);
  phase.window.pads_before.push_back((last * dilation - start - whole.pads_before[axis]) / stride);
}

/// With few maps or pixels, the phases are better computed together, as the channels of one
/// convolution. That takes a kernel of whole strides, so that all have as many taps.
bool joins_phases(const Value& x, const Value& weights, const WindowShape& window,
                  const Dims& shape) {
  const int64_t maps = weights.dim(1).planned();
  const int64_t pixels = product(std::span(x.shape).subspan(2)).planned() * x.dim(0).planned();
  bool fits = x.builder->sketch().prefers.lanes > 0 && weights.dim(0).is(1) &&
              (maps % 16 != 0 || pixels < 100) && maps < 32 && 2 * x.rank() < kernels::max_dims &&
              !is_dequantized(x);
  for (size_t axis = 0; fits && axis < window.kernel.size(); ++axis) {
    const Dim full = (x.shape[2 + axis] - 1) * window.strides[axis] + window.kernel[axis];
    fits = window.dilations[axis] == 1 && window.kernel[axis] % window.strides[axis] == 0 &&
           window.pads_before[axis] >= 0 && window.pads_before[axis] + shape[2 + axis] <= full;
  }
  return fits;
}

Value convolve_phases_together(const Value& x, Value weights, const Value& bias,
                               const WindowShape& whole, const Dims& shape) {
  const int rank = x.rank() - 2;
  // The weights become [phases..., maps, inputs, taps...], with the taps flipped.
  weights = pick(weights, 0, 0);
  WindowShape window = {{}, std::vector<int64_t>(rank, 1), whole.dilations};
  Dims grid = {x.dim(0), shape[1]};
  Dims full = grid;
  Dims channels;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t stride = whole.strides[axis];
    const int64_t taps = whole.kernel[axis] / stride;
    const int place = 2 * axis + 2;
    weights = slice(split_axis(weights, place, {taps, stride}), place, taps - 1, taps, -1);
    weights = move_axis(weights, place + 1, axis);
    window.kernel.push_back(taps);
    window.pads_before.emplace_back(taps - 1);
    grid[1] = grid[1] * stride;
    grid.push_back(x.dim(axis + 2) + (taps - 1));
    full.push_back(grid.back() * stride);
    channels.emplace_back(stride);
  }
  window.pads_after = window.pads_before;
  channels.push_back(shape[1]);
  Dims joined = {1, grid[1]};
  joined.insert(joined.end(), weights.shape.begin() + rank + 1, weights.shape.end());
  const Value sums = allocate_result(x, grid, Reads::window);
  conv_into(x, reshape(weights, joined),
            bias ? reshape(broadcast_to(bias, channels), {grid[1]}) : bias, window, sums);

  Value y = allocate_result(x, full, Reads::window);
  Value phases = y;
  for (int axis = rank; axis-- > 0;) {
    // Each phase that moves to the front puts the next axis in the same place.
    phases = split_axis(phases, rank + 1, {grid[axis + 2], whole.strides[axis]});
    phases = move_axis(phases, rank + 2, 1);
  }
  copy_into(split_axis(sums, 1, channels), phases);
  for (int axis = 0; axis < rank; ++axis) {
    y = slice(y, axis + 2, whole.pads_before[axis], shape[axis + 2]);
  }
  return y;
}

void lower_conv_transpose(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value weights = move_axis(split_groups(l, x, l.input(1)), 1, 2);
  check_channels(x, weights);
  const Dim maps = weights.dim(0) * weights.dim(1);
  const Value bias = shaped_input(l, 2, x, {maps}, "B");
  WindowShape window = read_window(l, kernel_of(l, l.input(1)));
  const Dims shape = image_shape(x.dim(0), maps, transposed_extents(l, x, window));

  int64_t phases = 1;
  for (const int64_t stride : window.strides) {
    phases *= stride;
    if (phases > max_phases) {
      fail(ErrorCode::unsupported, "the strides [{}] multiply to more than {}",
           join(window.strides), max_phases);
    }
  }

  if (phases > 1 && joins_phases(x, weights, window, shape)) {
    return l.set_output(convolve_phases_together(x, weights, bias, window, shape));
  }
  const Value y = allocate_result(x, shape, Reads::window);
  for (int64_t index = 0; index < phases; ++index) {
    Phase phase{weights, {}, y};
    int64_t rest = index;
    for (int axis = 0; axis < x.rank() - 2; ++axis) {
      narrow(phase, window, axis, rest % window.strides[axis]);
      rest /= window.strides[axis];
    }
    if (!phase.weights) {
      copy_into(bias ? spread(bias, 1, phase.target.shape) : like(x, 0), phase.target);
      continue;
    }
    for (int axis = 0; axis < x.rank() - 2; ++axis) {
      phase.window.pads_after.push_back(phase.target.dim(axis + 2) - x.dim(axis + 2) +
                                        (window_span(phase.window, axis) - 1) -
                                        phase.window.pads_before[axis]);
    }
    conv_into(x, phase.weights, bias, phase.window, phase.target);
  }
  l.set_output(y);
}

/// The data and the weights both have the result's rank.
KnownShape convolved_shape(const Layer&, KnownShapes inputs) {
  return {std::max(inputs[0].rank, inputs[1].rank)};
}

}  // namespace

std::vector<AttributeInfo> conv_attributes() {
  return window_attributes(false, {integer_attribute("group", 1)});
}

Value grouped_weights(const Lowering& l, const Value& data, const Value& weights) {
  Value grouped = split_groups(l, data, weights);
  check_channels(data, grouped);
  return grouped;
}

Value convolve(const Lowering& l, const Value& data, const Value& weights, const Value& bias) {
  const Value grouped = grouped_weights(l, data, weights);
  WindowShape window = read_window(l, kernel_of(l, weights));
  const Dims extents = slide(window, extents_of(data, 2, data.rank()), read_auto_pad(l));
  const Reads reads = grouped.dim(0).planned() > 1 && grouped.dim(2).is(1) ? Reads::one_channel
                      : std::ranges::max(window.kernel) == 1               ? Reads::one_pixel
                                                                           : Reads::window;
  Value result = allocate_result(data, image_shape(data.dim(0), weights.dim(0), extents), reads);
  conv_into(data, grouped, bias, window, result);
  return result;
}

LayerRows convolution_layers() {
  return {
      {"Conv", "X:T W:T B?", "Y", conv_attributes(), {lower_conv, convolved_shape}},
      {"ConvTranspose",
       "X:T W:T B?",
       "Y",
       window_attributes(false, {integer_attribute("group", 1),
                                 optional_attribute("output_padding", AttributeKind::integers),
                                 optional_attribute("output_shape", AttributeKind::integers)}),
       {lower_conv_transpose, convolved_shape}},
  };
}

}  // namespace hunch
