// Layers that rescale a tensor by its statistics, or by stored ones.
#include <algorithm>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

using kernels::ReduceOp;

Value channels_input(const Lowering& l, int least_rank) {
  Value x = typed_input(l, 0, Types::reals, "X");
  require_min_rank(x, least_rank, "X");
  return x;
}

/// An input with a number for each channel of `x`, in the type of `x`.
Value per_channel(const Lowering& l, int index, const Value& x, const char* name) {
  const Value value = typed_input(l, index, Types::reals, name);
  require_shape(value, {x.rank() > 1 ? x.dim(1) : Dim(1)}, name);
  return cast(value, x.type);
}

Value scale_channels(const Value& x, const Value& scale, const Value& bias) {
  if (x.rank() < 2) return x * scale + bias;
  return x * spread(scale, 1, x.shape) + spread(bias, 1, x.shape);
}

/// `x` in a type at least as precise as the attribute `stash_type`.
Value stashed(const Lowering& l, const Value& x) {
  const DataType type = l.data_type("stash_type");
  require_types(type, Types::reals, "attribute 'stash_type'");
  return type == DataType::float64 ? cast(x, type) : x;
}

/// `y * scale`. The optimiser gives a scale of 1 to a normalisation that it finds without one.
Value times_scale(const Value& y, const Value& scale) {
  const Value scaled = y * broadcast_to(scale, y.shape);
  const bool is_one =
      scale.rank() == 0 && y.builder->is_constant(scale) && y.builder->real(scale) == 1;
  return is_one ? y : scaled;
}

void lower_batch_normalization(Lowering& l) {
  const Value x = channels_input(l, 1);
  Value mean = per_channel(l, 3, x, "input_mean");
  Value variance = per_channel(l, 4, x, "input_var");
  if (l.flag("training_mode")) {
    std::vector<int> axes = all_axes(x.rank());
    std::erase(axes, 1);
    const Moments current = moments(x, axes);
    const double momentum = l.real("momentum");
    const auto update = [&](int output, Value& running, const Value& now) {
      const Value flat = reshape(now, running.shape);
      const Value next = running * momentum + flat * (1 - momentum);
      l.set_output(output, cast(next, l.input(output + 2).type));
      running = flat;
    };
    update(1, mean, current.mean);
    update(2, variance, current.variance);
  } else {
    require(l.output_count() == 1, "has {} outputs, but only one without training_mode",
            l.output_count());
  }
  const Value scale = per_channel(l, 1, x, "scale") / map(Op::sqrt, variance + l.real("epsilon"));
  l.set_output(scale_channels(x, scale, per_channel(l, 2, x, "B") - mean * scale));
}

void lower_scale_bias(Lowering& l) {
  const Value x = channels_input(l, 2);
  l.set_output(scale_channels(x, per_channel(l, 1, x, "scale"), per_channel(l, 2, x, "bias")));
}

/// Normalises `x` in `groups` of channels, and then applies a `scale` and `bias` for each channel.
/// `stash` is `x` in the type to compute in.
Value normalize_groups(const Value& x, const Value& stash, Dim groups, float epsilon,
                       const Value& scale, const Value& bias) {
  const Value grouped = same(groups, x.dim(1)) ? insert_axis(stash, 2)
                                               : split_axis(stash, 1, {groups, x.dim(1) / groups});
  // A short group is cheap to pass over again, and its statistics would be as much to read.
  if (stash.type != x.type || normalizes_rows(grouped, 2, 256)) {
    return scale_channels(cast(reshape(normalize(grouped, 2, epsilon), x.shape), x.type), scale,
                          bias);
  }
  Dims channels(x.shape.size(), 1);
  std::copy_n(x.shape.begin(), 2, channels.begin());
  Dims split(grouped.shape.size(), 1);
  std::copy_n(grouped.shape.begin(), 3, split.begin());
  const auto for_channels = [&](const Value& each) {
    return reshape(broadcast_to(each, split), channels);
  };
  const auto [mean, variance] = moments(grouped, axis_range(2, grouped.rank()));
  const Value factor = spread(scale, 1, channels) / map(Op::sqrt, for_channels(variance) + epsilon);
  return (x - for_channels(mean)) * factor + spread(bias, 1, x.shape);
}

void lower_instance_normalization(Lowering& l) {
  const Value x = channels_input(l, 3);
  const Value scale = per_channel(l, 1, x, "scale");
  const Value bias = per_channel(l, 2, x, "B");
  const Dim groups = x.dim(1);
  // PyTorch's GroupNorm is this between two Reshapes. Unless the image is planar they are copies,
  // which are left without a reader if it is normalised as it was.
  const std::optional<Value> image = before_reshape(x);
  if (!image || image->rank() < 3 || !same(image->dim(0), x.dim(0)) || !groups.is_static() ||
      groups.is(0) || !same(image->dim(1) % groups, 0)) {
    return l.set_output(normalize_groups(x, x, groups, l.real("epsilon"), scale, bias));
  }
  const auto repeated = [&](const Value& each) {
    return reshape(insert_axis(each, 1, image->dim(1) / groups), {image->dim(1)});
  };
  l.set_output(reshape(
      normalize_groups(*image, *image, groups, l.real("epsilon"), repeated(scale), repeated(bias)),
      x.shape));
}

void lower_group_normalization(Lowering& l) {
  const Value x = channels_input(l, 2);
  const int64_t groups = l.integer("num_groups");
  require(groups > 0 && x.dim(1) % groups == 0,
          "attribute 'num_groups' should divide the {} channels, but is {}", x.dim(1).planned(),
          groups);
  const Value scale = per_channel(l, 1, x, "scale");
  l.set_output(normalize_groups(x, stashed(l, x), groups, l.real("epsilon"), scale,
                                per_channel(l, 2, x, "bias")));
}

void lower_layer_normalization(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const float epsilon = l.real("epsilon");
  const Value precise = stashed(l, x);
  Value y = times_scale(cast(normalize(precise, axis, epsilon), x.type), l.input(1));
  if (l.has_input(2)) y = y + broadcast_to(l.input(2), x.shape);
  l.set_output(y);
  if (l.output_count() == 1) return;

  const auto [mean, variance] = moments(precise, axis_range(axis, x.rank()));
  l.set_output(1, cast(mean, l.data_type("stash_type")));
  l.set_output(2, cast(1.0 / map(Op::sqrt, variance + epsilon), l.data_type("stash_type")));
}

void lower_rms_normalization(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value scale = typed_input(l, 1, Types::reals, "scale");
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const Value y = normalize(stashed(l, x), axis, l.real("epsilon"), false);
  l.set_output(times_scale(cast(y, scale.type), scale));
}

void lower_lp_normalization(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const int64_t p = l.integer("p");
  require(p == 1 || p == 2, "attribute 'p' should be 1 or 2, but is {}", p);
  const Value sum = reduce(p == 1 ? map(Op::abs, x) : x * x, ReduceOp::sum, {axis}, true);
  const Value norm = p == 1 ? sum : map(Op::sqrt, sum);
  l.set_output(x / select(map(Op::equal, norm, 0.0), like(x, 1), norm));
}

void lower_mean_variance_normalization(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const std::vector<int> axes = normalize_axes(l.integers("axes"), x.rank());
  const auto [mean, variance] = moments(x, axes.empty() ? all_axes(x.rank()) : axes);
  l.set_output((x - mean) / (map(Op::sqrt, variance) + 1e-9));
}

void lower_lrn(Lowering& l) {
  const Value x = channels_input(l, 2);
  const int64_t size = l.integer("size");
  require(size > 0 && size <= INT32_MAX, "attribute 'size' should be positive, but is {}", size);
  // As an image of one column whose rows are the channels, and whose channels are the pixels.
  const Dims shape = {x.dim(0), x.dim(1), product(extents_of(x, 2, x.rank()))};
  const Value squares = move_axis(reshape(x * x, shape), 1, 2);
  const WindowShape window{{size}, {1}, {1}, {(size - 1) / 2}, {size / 2}};
  const Value sums = move_axis(pool(squares, kernels::PoolOp::sum, window, {x.dim(1)}), 2, 1);
  const double alpha = l.real("alpha") / static_cast<double>(size);
  l.set_output(x * map(Op::pow, reshape(sums, x.shape) * alpha + l.real("bias"), -l.real("beta")));
}

}  // namespace

LayerRows normalization_layers() {
  const AttributeInfo epsilon = real_attribute("epsilon", 1e-5f);
  const AttributeInfo stash_type = integer_attribute("stash_type", 1);
  const AttributeInfo axis = integer_attribute("axis", -1);
  return {
      {"BatchNormalization",
       "X scale B input_mean input_var",
       "Y running_mean? running_var?",
       {epsilon, real_attribute("momentum", 0.9f), integer_attribute("training_mode", 0)},
       lower_batch_normalization},
      {"GroupNormalization",
       "X scale bias",
       "Y",
       {required_attribute("num_groups", AttributeKind::integer), epsilon, stash_type},
       lower_group_normalization},
      {"InstanceNormalization", "input scale B", "output", {epsilon}, lower_instance_normalization},
      {"LRN",
       "X",
       "Y",
       {required_attribute("size", AttributeKind::integer), real_attribute("alpha", 1e-4f),
        real_attribute("beta", 0.75f), real_attribute("bias", 1)},
       lower_lrn},
      {"LayerNormalization",
       "X Scale B?",
       "Y Mean? InvStdDev?",
       {axis, epsilon, stash_type},
       lower_layer_normalization},
      {"LpNormalization",
       "input",
       "output",
       {axis, integer_attribute("p", 2)},
       lower_lp_normalization},
      {"MeanVarianceNormalization",
       "X",
       "Y",
       {{"axes", AttributeKind::integers, false, std::vector<int64_t>{0, 2, 3}}},
       lower_mean_variance_normalization},
      {"RMSNormalization", "X scale:T", "Y", {axis, epsilon, stash_type}, lower_rms_normalization},
      // Hunch's own: X * scale + bias, with one of each for every index of axis 1.
      {"ScaleBias", "X scale bias", "Y", {}, lower_scale_bias},
  };
}

}  // namespace hunch
