// Layers that read an image at places that the data chooses.
#include <numeric>
#include <utility>

#include "ir/sketch.h"
#include "kernels/reference/sample.h"
#include "layers/common.h"
#include "layers/families.h"

namespace hunch {
namespace {

using kernels::Filter;

bool samples_directly(const Value& x) { return x.builder->sketch().prefers.direct_sampling; }

/// Writes `data` [N, C, spatial...] at `places` [N, any..., spatial axes] to `y` [N, C, any...].
void sample_into(const Value& data, const Value& places, const kernels::SampleParams& params,
                 const Value& y, const Value& mask = {}) {
  Node node{.primitive = &kernels::sample,
            .inputs = {data, places},
            .outputs = {y},
            .units = y.count(),
            .unit_cost = 16};
  if (mask) node.inputs.push_back(mask);
  for (int axis = 2; axis < data.rank(); ++axis) node.unit_cost *= kernels::taps_of(params.filter);
  data.builder->emit(std::move(node), params);
}

Value allocate_samples(const Value& x, const Dims& shape, bool channels_last) {
  return channels_last && samples_directly(x) ? x.builder->allocate_image(x.type, shape)
                                              : x.builder->allocate(x.type, shape);
}

void lower_grid_sample(Lowering& l) {
  const Value x = l.input(0);
  const Value grid = typed_input(l, 1, Types::reals, "grid");
  const int rank = spatial_rank(x, "X");
  require_rank(grid, x.rank(), "grid");
  Dims shape = grid.shape;
  shape.front() = x.dim(0);
  shape.back() = rank;
  require_shape(grid, shape, "grid");

  const kernels::SampleParams params{
      static_cast<Filter>(l.choice("mode", {"nearest", "linear", "cubic"})),
      static_cast<kernels::Outside>(l.choice("padding_mode", {"zeros", "border", "reflection"})),
      l.flag("align_corners") ? kernels::Units::corners : kernels::Units::edges};
  const Dims extents = image_shape(x.dim(0), x.dim(1), extents_of(grid, 1, rank + 1));
  const Value y = allocate_samples(x, extents, x.stride(1).is(1));
  // The grid lists the last axis first.
  sample_into(x, slice(grid, rank + 1, rank - 1, rank, -1), params, y);
  l.set_output(y);
}

/// An affine grid as [N, rows, width * rank], from the `places` along each axis. It is a product in
/// which each row's places weight whole rows of `theta`'s columns, so that the vectors run along
/// the rows.
Value multiply_out_grid(const Value& theta, const std::vector<Value>& places) {
  const auto rank = static_cast<int>(places.size());
  const Value columns = copy(insert_axis(move_axis(theta, 2, 1), 2, places.back().dim(0)));
  const Value first_row = slice(columns, 1, rank, 1) +
                          slice(columns, 1, 0, 1) * copy(insert_axis(places.back(), 1, rank));
  const Value rows = concat({first_row, slice(columns, 1, 1, rank - 1)}, 1);
  Dims shape;
  for (int axis = 0; axis < rank - 1; ++axis) shape.push_back(places[axis].dim(0));
  shape.emplace_back(1);
  std::vector<Value> factors = {broadcast_to(like(theta, 1), shape)};
  for (int axis = rank - 2; axis >= 0; --axis) factors.push_back(spread(places[axis], axis, shape));
  return matmul(reshape(concat(factors, rank - 1), {product(shape), rank}),
                reshape(rows, {theta.dim(0), rank, places.back().dim(0) * rank}));
}

void lower_affine_grid(Lowering& l) {
  Builder& builder = l.builder();
  const Value theta = typed_input(l, 0, Types::reals, "theta");
  const Dims size = extents_input(l, 1, "size");
  require(size.size() == 4 || size.size() == 5, "size should have 4 or 5 values, but has {}",
          size.size());
  const int rank = static_cast<int>(size.size()) - 2;
  require_shape(theta, {size[0], rank, rank + 1}, "theta");

  Dims shape = size;
  shape.erase(shape.begin() + 1);
  shape.emplace_back(rank);
  const auto places = [&](int axis) {
    const Dim extent = shape[axis];
    const Value twice = cast(iota(builder, extent), theta.type) * 2.0;
    const auto number = [&](Dim dim) { return cast(builder.size(dim), theta.type); };
    return l.flag("align_corners") ? twice / number(max(extent - 1, 1)) - 1.0
                                   : (twice + 1.0) / number(extent) - 1.0;
  };
  if (samples_directly(theta) && compute_type(theta.type) == DataType::float32) {
    std::vector<Value> axes;
    for (int axis = 1; axis <= rank; ++axis) axes.push_back(places(axis));
    return l.set_output(reshape(multiply_out_grid(theta, axes), shape));
  }
  const auto column = [&](int index) {
    Value entries = pick(theta, 2, index);
    for (int i = 0; i < rank; ++i) entries = insert_axis(entries, 1);
    return entries;
  };
  Value grid = column(rank);
  for (int axis = 1; axis <= rank; ++axis)
    grid = grid + column(rank - axis) * spread(places(axis), axis, shape);
  l.set_output(grid);
}

void lower_roi_align(Lowering& l) {
  constexpr int64_t max_ratio = 256;
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value images = typed_input(l, 2, Types::integers, "batch_indices");
  require_rank(x, 4, "X");
  require_rank(images, 1, "batch_indices");
  const Value rois = shaped_input(l, 1, x, {images.dim(0), 4}, "rois");
  const int64_t height = l.integer("output_height");
  const int64_t width = l.integer("output_width");
  require(height > 0 && width > 0, "the output's size should be positive, but is {} by {}", height,
          width);
  const int64_t ratio = l.integer("sampling_ratio");
  require(ratio <= max_ratio, "attribute 'sampling_ratio' should be at most {}, but is {}",
          max_ratio, ratio);

  const Dims shape = {images.dim(0), x.dim(1), height, width};
  const Value y = allocate_samples(x, shape, x.dim(1).planned() > 1);
  // Without a ratio, the cost of a region that covers the image.
  const Dim samples =
      ratio > 0 ? Dim(ratio * ratio) : (x.dim(2) / height + 1) * (x.dim(3) / width + 1);
  Node node{.primitive = &kernels::roi_align,
            .inputs = {x, rois, images},
            .outputs = {y},
            .units = y.count(),
            .unit_cost = (samples * 16).planned()};
  node.set_params(kernels::RoiParams{
      l.real("spatial_scale"), ratio > 0 ? static_cast<int32_t>(ratio) : 0,
      l.choice("mode", {"avg", "max"}),
      l.choice("coordinate_transformation_mode", {"output_half_pixel", "half_pixel"})});
  l.builder().emit(std::move(node));
  l.set_output(y);
}

/// [taps, outputs, spatial axes]: where each tap of an undeformed window lies.
Value window_places(const Value& x, const WindowShape& window, const Dims& outputs) {
  Builder& builder = *x.builder;
  const Dims kernel(window.kernel.begin(), window.kernel.end());
  const auto steps = [&](const Dims& extents, int axis, int64_t step) {
    const Value along = cast(iota(builder, extents[axis]), x.type) * static_cast<double>(step);
    return reshape(spread(along, axis, extents), {product(extents), 1});
  };
  std::vector<Value> places;
  places.reserve(outputs.size());
  for (int axis = 0; axis < std::ssize(outputs); ++axis) {
    places.push_back(insert_axis(steps(kernel, axis, window.dilations[axis]), 1) +
                     steps(outputs, axis, window.strides[axis]) -
                     static_cast<double>(window.pads_before[axis].pin()));
  }
  return concat(places, 2);
}

/// What a deformable convolution samples: for each image and group of offsets, `data` [C,
/// spatial...] at `places` [taps, outputs, spatial axes], times an optional `mask` [taps, outputs].
struct Deformation {
  Value data;
  Value places;
  Value mask;
};

constexpr kernels::SampleParams deformed = {Filter::linear, kernels::Outside::zeros,
                                            kernels::Units::pixels};

/// Samples a matrix with a column for each output, and gives [N, G, M, outputs].
Value multiply_columns(const Deformation& taps, const Value& weights, Dim batch, Dim depth) {
  const Dim outputs = taps.places.dim(2);
  const bool masks = samples_directly(weights);
  Value columns = weights.builder->allocate(
      weights.type, {taps.data.dim(0), taps.data.dim(1), taps.places.dim(1), outputs});
  sample_into(taps.data, taps.places, deformed, columns, masks ? taps.mask : Value());
  if (taps.mask && !masks) columns = columns * insert_axis(taps.mask, 1);
  return matmul(reshape(weights, {weights.dim(0), weights.dim(1), depth}),
                reshape(columns, {batch, weights.dim(0), depth, outputs}));
}

/// The same with a row for each output, so that a sample is a run of channels and the weights are
/// packed once. The channels are cut into parts that lie within one group of either kind.
Value multiply_rows(const Deformation& taps, const Value& weights, Dim batch, Dim depth,
                    int64_t offset_groups, const Value& bias) {
  const int64_t groups = weights.dim(0).pin();
  const int64_t parts = std::lcm(groups, offset_groups);
  const int64_t each = parts / offset_groups;
  const Dim channels = taps.data.dim(1) / each;
  const Dim count = taps.places.dim(1);
  const Dim outputs = taps.places.dim(2);
  const auto for_parts = [&](const Value& value) {
    Dims shape = value.shape;
    shape[0] = batch * parts;
    return reshape(insert_axis(value, 1, each), shape);
  };
  const Value rows =
      weights.builder->allocate(weights.type, {batch * parts, channels, count, outputs},
                                parts == 1 ? std::vector{0, 3, 2, 1} : std::vector{3, 0, 2, 1});
  sample_into(reshape(taps.data, image_shape(batch * parts, channels,
                                             extents_of(taps.data, 2, taps.data.rank()))),
              for_parts(taps.places), deformed, rows, taps.mask ? for_parts(taps.mask) : Value());
  const Value by_tap =
      move_axis(reshape(weights, {groups, weights.dim(1), parts / groups, channels, count}), 4, 3);
  const Value data = reshape(transpose(rows, {3, 0, 2, 1}), {outputs, batch, groups, depth});
  const Value matrices = move_axis(reshape(by_tap, {groups, weights.dim(1), depth}), 1, 2);
  return move_axis(matmul(move_axis(data, 0, 2), matrices, bias), 2, 3);
}

/// Samples every tap into a matrix, which the weights then multiply.
void lower_deform_conv(Lowering& l) {
  const Value x = typed_input(l, 0, Types::reals, "X");
  const Value weights = grouped_weights(l, x, l.input(1));
  const int rank = x.rank() - 2;
  const int64_t groups = l.integer("offset_group");
  require(groups > 0 && x.dim(1) % groups == 0,
          "attribute 'offset_group' should divide the {} channels, but is {}", x.dim(1).planned(),
          groups);
  WindowShape window = read_window(l, kernel_of(l, l.input(1)));
  const Dims extents = extents_of(x, 2, x.rank());
  const Dims outputs = slide(window, extents, AutoPad::not_set);
  const Dim batch = x.dim(0);
  const Dim channels = x.dim(1) / groups;
  const Dim maps = l.input(1).dim(0);
  const Dim taps = product(extents_of(weights, 3, weights.rank()));
  const Dim count = product(outputs);

  const Value offsets =
      shaped_input(l, 2, x, image_shape(batch, taps * groups * rank, outputs), "offset");
  const Value places = move_axis(reshape(offsets, {batch * groups, taps, rank, count}), 2, 3) +
                       window_places(x, window, outputs);
  const Value mask = shaped_input(l, 4, x, image_shape(batch, taps * groups, outputs), "mask");
  const Deformation deformation = {reshape(x, image_shape(batch * groups, channels, extents)),
                                   places,
                                   mask ? reshape(mask, {batch * groups, taps, count}) : mask};
  const Dim depth = weights.dim(2) * taps;
  Value bias = shaped_input(l, 3, x, {maps}, "B");
  const bool wide = min(channels, weights.dim(2)).planned() >= 8;
  const Value sums = samples_directly(x) && wide
                         ? multiply_rows(deformation, weights, batch, depth, groups,
                                         weights.dim(0).is(1) ? std::exchange(bias, {}) : Value())
                         : multiply_columns(deformation, weights, batch, depth);
  const Value y = reshape(sums, image_shape(batch, maps, outputs));
  l.set_output(bias ? y + spread(bias, 1, y.shape) : y);
}

}  // namespace

LayerRows sampling_layers() {
  const AttributeInfo align_corners = integer_attribute("align_corners", 0);
  std::vector<AttributeInfo> deform_attributes = conv_attributes();
  std::erase_if(deform_attributes, [](const auto& info) { return info.name == "auto_pad"; });
  deform_attributes.push_back(integer_attribute("offset_group", 1));
  return {
      {"AffineGrid", "theta size", "grid", {align_corners}, lower_affine_grid},
      {"DeformConv", "X W offset B? mask?", "Y", deform_attributes, lower_deform_conv},
      {"GridSample",
       "X grid",
       "Y",
       {string_attribute("mode", "linear"), string_attribute("padding_mode", "zeros"),
        align_corners},
       lower_grid_sample},
      {"RoiAlign",
       "X rois batch_indices",
       "Y",
       {string_attribute("mode", "avg"),
        string_attribute("coordinate_transformation_mode", "half_pixel"),
        integer_attribute("output_height", 1), integer_attribute("output_width", 1),
        integer_attribute("sampling_ratio", 0), real_attribute("spatial_scale", 1)},
       lower_roi_align},
  };
}

}  // namespace hunch
