// Resize.
#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <utility>

#include "ir/sketch.h"
#include "kernels/reference/resample.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

using kernels::Arithmetic;
using kernels::Coordinates;
using kernels::Filter;
using kernels::ResizeParams;

/// The outputs of the primitive `resize_taps`.
struct Taps {
  Value indices;
  Value weights;
  Value outside;
};

struct ResizedAxis {
  int axis = 0;
  ResizeParams params;
  Dim from;
  Dim to;
  // The scale, unless the parameters give it.
  Dim numerator = 1;
  Dim denominator = 1;
  Taps taps;
};

ResizeParams read_params(const Lowering& l) {
  ResizeParams params;
  params.filter = static_cast<Filter>(l.choice("mode", {"nearest", "linear", "cubic"}));
  params.coordinates = static_cast<Coordinates>(
      l.choice("coordinate_transformation_mode",
               {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  params.rounding = static_cast<kernels::Rounding>(
      l.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  const int arithmetic = l.choice("nearest_arithmetic", {"exact", "float32", "fixed16"});
  if (params.filter == Filter::nearest) params.arithmetic = static_cast<Arithmetic>(arithmetic);
  params.cubic_a = l.real("cubic_coeff_a");
  params.antialias = l.flag("antialias") && params.filter != Filter::nearest;
  params.exclude_outside = l.flag("exclude_outside");
  return params;
}

/// Older files write an empty tensor for an input that they leave out.
bool is_given(const Lowering& l, int index) {
  return l.has_input(index) && l.input(index).count() != 0;
}

std::vector<double> reals_input(const Lowering& l, int index, const char* name, size_t count) {
  const Value list = typed_input(l, index, Types::reals, name);
  require_shape(list, {count}, name);
  return l.builder().reals(list);
}

/// floor(extent * scale), with the product rounded to float32 as ONNX's shape inference does.
Dim scaled_extent(Dim extent, double scale) {
  // With a scale of few digits nothing is rounded, and the extent can stay dynamic.
  constexpr int64_t denominator = 256;
  const double numerator = scale * denominator;
  if (scale == std::floor(scale)) return extent * static_cast<int64_t>(scale);
  if (numerator == std::floor(numerator)) {
    return extent * static_cast<int64_t>(numerator) / denominator;
  }
  const float scaled = static_cast<float>(extent.pin()) * static_cast<float>(scale);
  require(scaled < 0x1p62f, "the scale {} makes too large an extent", scale);
  return static_cast<int64_t>(scaled);
}

/// 1 / scale as PyTorch has it: from the number that the author wrote, such as 1.7 or 2 / 3, which
/// the file holds only as a float32. That number is taken to be the simplest fraction that fits.
float step_of(double scale) {
  // These are the last two convergents of the continued fraction.
  double above[] = {0, 1};
  double below[] = {1, 0};
  for (double rest = scale; below[1] < 0x1p24; rest = 1 / (rest - std::floor(rest))) {
    for (double* terms : {above, below}) {
      terms[0] = std::exchange(terms[1], std::floor(rest) * terms[1] + terms[0]);
    }
    const double fraction = above[1] / below[1];
    if (static_cast<float>(fraction) == static_cast<float>(scale)) {
      return static_cast<float>(1 / fraction);
    }
  }
  return static_cast<float>(1 / scale);
}

void apply_scales(const Lowering& l, std::vector<ResizedAxis>& axes) {
  const std::vector<double> scales = reals_input(l, 2, "scales", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    require(scales[i] > 0 && scales[i] <= INT32_MAX,
            "scales should be positive and at most {}, but holds {}", INT32_MAX, scales[i]);
    axes[i].params.scale = scales[i];
    if (axes[i].params.arithmetic == Arithmetic::float32) axes[i].params.step = step_of(scales[i]);
    axes[i].to = scaled_extent(axes[i].from, scales[i]);
  }
}

void apply_sizes(const Lowering& l, std::vector<ResizedAxis>& axes, int policy) {
  const Dims sizes = extents_input(l, 3, "sizes");
  require(sizes.size() == axes.size(), "sizes should have {} values, but has {}", axes.size(),
          sizes.size());
  size_t ruling = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    axes[i].numerator = axes[i].to = sizes[i];
    axes[i].denominator = axes[i].from;
    if (policy == 0) continue;
    require(axes[i].from > 0, "an empty tensor has no aspect ratio to keep");
    const bool smaller = sizes[i] * axes[ruling].from < sizes[ruling] * axes[i].from;
    if (smaller == (policy == 1)) ruling = i;
  }
  if (policy == 0) return;
  for (ResizedAxis& axis : axes) {
    axis.numerator = sizes[ruling];
    axis.denominator = axes[ruling].from;
    axis.to = (axis.from * axis.numerator * 2 + axis.denominator) / (axis.denominator * 2);
  }
}

std::vector<ResizedAxis> read_axes(const Lowering& l, const Value& x) {
  const ResizeParams params = read_params(l);
  std::vector<int> listed = normalize_axes(l.integers("axes"), x.rank());
  if (listed.empty()) listed = all_axes(x.rank());
  std::vector<ResizedAxis> axes;
  axes.reserve(listed.size());
  for (const int axis : listed) axes.push_back({axis, params, x.dim(axis)});

  const int policy = l.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  require(is_given(l, 2) != is_given(l, 3), "needs exactly one of the inputs scales and sizes");
  if (is_given(l, 2)) {
    apply_scales(l, axes);
  } else {
    apply_sizes(l, axes, policy);
  }
  if (params.coordinates == Coordinates::tf_crop_and_resize && is_given(l, 1)) {
    const std::vector<double> roi = reals_input(l, 1, "roi", 2 * axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i].params.roi_start = roi[i];
      axes[i].params.roi_end = roi[axes.size() + i];
    }
  }
  return axes;
}

/// The scale, if it is a whole number at every size; else 0.
int64_t whole_scale(const ResizedAxis& axis) {
  const double scale = axis.params.scale;
  if (scale != 0) return scale == std::floor(scale) ? static_cast<int64_t>(scale) : 0;
  const int64_t factor =
      axis.numerator.planned() / std::max<int64_t>(axis.denominator.planned(), 1);
  return same(axis.numerator, axis.denominator * factor) ? factor : 0;
}

bool is_unchanged(const ResizedAxis& axis) {
  return axis.params.roi_start == 0 && axis.params.roi_end == 1 && whole_scale(axis) == 1;
}

/// How many times over the result holds each element, if that is all that happens; else 0.
int64_t repeats(const ResizedAxis& axis) {
  const ResizeParams& params = axis.params;
  if (params.filter != Filter::nearest || params.coordinates == Coordinates::align_corners ||
      params.coordinates == Coordinates::tf_crop_and_resize) {
    return 0;
  }
  // The other transformations treat every element alike, so the second of three speaks for all,
  // unless a rounded step makes them drift.
  const int64_t factor = whole_scale(axis);
  const int64_t checked =
      params.arithmetic == Arithmetic::exact ? 2 : std::max<int64_t>(axis.from.planned(), 2);
  if (factor == 0 || factor > INT32_MAX || checked > 1 << 20) return 0;
  const kernels::ResizeSizes sizes{checked + 1, (checked + 1) * factor, factor, 1};
  const auto source = [&](int64_t place) { return kernels::nearest_source(params, sizes, place); };
  for (int64_t i = 1; i < checked; ++i) {
    if (source(i * factor) != i || source((i + 1) * factor - 1) != i) return 0;
  }
  return factor;
}

bool has_resize_kernel(const Value& x) { return x.builder->sketch().prefers.direct_sampling; }

/// `x` as a slice, if nearest resizing takes evenly spaced elements along `axis`; else absent.
Value take_evenly(const Value& x, const ResizedAxis& axis) {
  const bool fixed = std::ranges::all_of(
      std::array{axis.from, axis.to, axis.numerator, axis.denominator}, &Dim::is_static);
  if (!fixed || axis.params.filter != Filter::nearest ||
      axis.params.coordinates == Coordinates::tf_crop_and_resize || axis.to < 2 ||
      axis.to > min(axis.from, 1 << 20)) {
    return {};
  }
  const kernels::ResizeSizes sizes{axis.from.planned(), axis.to.planned(), axis.numerator.planned(),
                                   axis.denominator.planned()};
  const auto source = [&](int64_t place) {
    return kernels::nearest_source(axis.params, sizes, place);
  };
  const int64_t first = source(0);
  const int64_t step = source(1) - first;
  for (int64_t i = 2; i < sizes.to; ++i) {
    if (source(i) != first + i * step) return {};
  }
  return slice(x, axis.axis, first, axis.to, step);
}

/// The order in memory of the axes of `x` once it has `shape`. An image gets the layout of
/// convolutions, and anything else keeps the one that it has. So does a planar image if the back
/// end has a kernel for it, unless its channels fill a vector better than its rows.
std::vector<int> resized_order(const Value& x, const Dims& shape, bool image) {
  std::vector<int> order = memory_order(x);
  if (!image) return order;
  const bool planar = x.varies_along(x.rank() - 1) && order.back() == x.rank() - 1;
  if (has_resize_kernel(x) && planar &&
      (x.dim(1).planned() < 16 || max(shape.back(), x.dim(-1)).planned() >= 32)) {
    return order;
  }
  order = all_axes(x.rank());
  if (x.builder->wants_vector_layouts())
    std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Value allocate_like(const Value& x, const Dims& shape, bool image) {
  return x.builder->allocate(x.type, shape, resized_order(x, shape, image));
}

Value repeat_elements(const Value& x, std::vector<ResizedAxis> axes, bool image) {
  Dims shape = x.shape;
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.from * repeats(axis);
  Value y = allocate_like(x, shape, image);
  Value source = x;
  Value target = y;
  std::ranges::sort(axes, std::greater(), &ResizedAxis::axis);
  for (const ResizedAxis& axis : axes) {
    source = insert_axis(source, axis.axis + 1, repeats(axis));
    target = split_axis(target, axis.axis, {axis.from, repeats(axis)});
  }
  copy_into(source, target);
  return y;
}

/// How many elements the filter can reach.
Dim tap_count(const ResizedAxis& axis) {
  const auto radius = static_cast<int64_t>(axis.params.filter);
  if (radius == 0) return 1;
  if (!axis.params.antialias) return 2 * radius;
  if (axis.params.scale == 0) {
    return max(ceil_div(axis.denominator * radius, max(axis.numerator, 1)), radius) * 2;
  }
  const double reach = static_cast<double>(radius) / std::clamp(axis.params.scale, 0x1p-40, 1.0);
  return min(axis.to, 1) * (2 * static_cast<int64_t>(std::ceil(reach)));
}

Taps make_taps(Builder& builder, const ResizedAxis& axis, DataType type) {
  require(axis.from > 0 || axis.to == 0, "axis {} is empty, and cannot grow", axis.axis);
  const Dim count = tap_count(axis);
  Taps taps{builder.allocate(DataType::int64, {axis.to, count}),
            builder.allocate(type, {axis.to, count}),
            builder.allocate(DataType::boolean, {axis.to})};
  builder.emit({.primitive = &kernels::resize_taps,
                .outputs = {taps.indices, taps.weights, taps.outside},
                .sizes = {axis.from, axis.to, axis.numerator, axis.denominator},
                .units = axis.to,
                .unit_cost = 2 + count.planned()},
               axis.params);
  return taps;
}

/// `resample` out of primitives that have vector kernels: a gather for each tap, and their sum.
Value gather_taps(const Value& x, int axis, const Taps& taps, int64_t count) {
  if (count == 1) return take(x, axis, pick(taps.indices, 1, 0));
  Value sum;
  for (int64_t tap = 0; tap < count; ++tap) {
    const Value taken = take(cast(x, DataType::float32), axis, pick(taps.indices, 1, tap));
    const Value term = taken * spread(pick(taps.weights, 1, tap), axis, taken.shape);
    sum = sum ? sum + term : term;
  }
  sum.type = x.type;
  return sum;
}

Value resample(const Value& x, int axis, const Taps& taps, bool image) {
  // Each gathered tap takes a step, and as much memory as the result.
  constexpr int64_t max_gathered_taps = 8;
  const Dim count = taps.indices.dim(1);
  if (x.builder->wants_vector_layouts() && count.is_static() && count >= 1 &&
      count <= max_gathered_taps && (count == 1 || taps.weights.type == DataType::float32)) {
    return gather_taps(x, axis, taps, count.planned());
  }
  Dims shape = x.shape;
  shape[axis] = taps.indices.dim(0);
  Value y = allocate_like(x, shape, image);
  // The kernel walks the result in the order of its memory.
  const std::vector<int> order = memory_order(y);
  x.builder->emit({.primitive = &kernels::resample,
                   .inputs = {transpose(x, order), taps.indices, taps.weights},
                   .outputs = {transpose(y, order)},
                   .units = y.count(),
                   .unit_cost = std::max<int64_t>(taps.indices.dim(1).planned(), 1)},
                  int64_t{std::ranges::find(order, axis) - order.begin()});
  return y;
}

/// One or two axes of `x` in one pass. The result has `type`, and its axes lie in `order`.
Value resize_pair(const Value& x, std::span<const ResizedAxis> pair, const std::vector<int>& order,
                  DataType type) {
  const ResizedAxis& columns = pair.back();
  const ResizedAxis* rows = pair.size() > 1 ? pair.data() : nullptr;
  Dims shape = x.shape;
  for (const ResizedAxis& axis : pair) shape[axis.axis] = axis.to;
  Value y = x.builder->allocate(type, shape, order);
  const auto place = [&](const ResizedAxis& axis) {
    return static_cast<int>(std::ranges::find(order, axis.axis) - order.begin());
  };
  // Whatever lies inside the columns counts as channels.
  const auto as_image = [&](const Value& value) {
    const int last = place(columns);
    Value view = transpose(value, order);
    if (rows) view = move_axis(view, place(*rows), last - 1);
    Dims extents = extents_of(view, 0, last + 1);
    extents.push_back(product(extents_of(view, last + 1, view.rank())));
    if (last == 0) extents.insert(extents.begin(), 1);
    return reshape(view, extents);
  };
  x.builder->emit(
      {.primitive = &kernels::resize,
       .inputs = {as_image(x), columns.taps.indices, columns.taps.weights,
                  rows ? rows->taps.indices : Value(), rows ? rows->taps.weights : Value()},
       .outputs = {as_image(y)},
       .units = y.count(),
       .unit_cost = std::max<int64_t>(
           4 * (columns.taps.indices.dim(1) * (rows ? rows->taps.indices.dim(1) : 1)).planned(),
           1)});
  return y;
}

/// For a back end with the primitive `resize`. The result has `type`.
Value resize_in_pairs(Value x, std::vector<ResizedAxis> axes, bool image, DataType type) {
  Dims shape = x.shape;
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.to;
  const std::vector<int> order = resized_order(x, shape, image);
  std::ranges::sort(axes, {},
                    [&](const ResizedAxis& axis) { return std::ranges::find(order, axis.axis); });
  for (size_t end = axes.size(); end > 0;) {
    const size_t count = std::min<size_t>(end, 2);
    end -= count;
    x = resize_pair(x, std::span(axes).subspan(end, count), order,
                    end == 0 ? type : DataType::float32);
  }
  return x;
}

void lower_resize(Lowering& l) {
  const Value x = l.input(0);
  std::vector<ResizedAxis> axes = read_axes(l, x);
  std::erase_if(axes, is_unchanged);
  if (axes.empty()) return l.set_output(x);
  const bool image = std::ranges::min(axes, {}, &ResizedAxis::axis).axis >= 2;
  if (std::ranges::all_of(axes, repeats)) return l.set_output(repeat_elements(x, axes, image));

  Value taken = has_resize_kernel(x) ? x : Value();
  for (const ResizedAxis& axis : axes) taken = taken ? take_evenly(taken, axis) : taken;
  if (taken) return l.set_output(copy(taken, memory_order(x)));

  const ResizeParams params = axes[0].params;
  const bool nearest = params.filter == Filter::nearest;
  if (!nearest) require_types(x.type, Types::numbers, "X");
  const bool rounds = !nearest && !is_floating_point(x.type);
  const bool wide = size_of(x.type) > (rounds ? 2 : 4);
  const DataType work = wide ? DataType::float64 : DataType::float32;

  // Shrinking first, and growing last, keeps what lies between small.
  std::ranges::stable_sort(axes, {}, [](const ResizedAxis& axis) {
    return std::tuple(axis.to.planned() > axis.from.planned(), -axis.axis);
  });
  for (ResizedAxis& axis : axes) axis.taps = make_taps(l.builder(), axis, work);
  const bool fills = params.coordinates == Coordinates::tf_crop_and_resize;
  const bool bytes = x.type == DataType::uint8 || x.type == DataType::int8;
  Value y = rounds ? cast(x, work) : x;
  // A constant is resized while planning, by reference kernels, which are faster axis by axis.
  if (has_resize_kernel(x) && !l.builder().is_constant(x) &&
      (bytes || compute_type(y.type) == DataType::float32)) {
    if (bytes && !fills) return l.set_output(resize_in_pairs(x, axes, image, x.type));
    y = resize_in_pairs(y, axes, image, y.type);
  } else {
    for (const ResizedAxis& axis : axes) y = resample(y, axis.axis, axis.taps, image);
  }
  if (fills) {
    const Value filling = like(y, l.real("extrapolation_value"));
    for (const ResizedAxis& axis : axes)
      y = select(spread(axis.taps.outside, axis.axis, y.shape), filling, y);
  }
  l.set_output(rounds ? cast(map(Op::round, y), x.type) : y);
}

}  // namespace

LayerRows resize_layers() {
  return {
      {"Resize",
       "X roi? scales? sizes?",
       "Y",
       {string_attribute("mode", "nearest"),
        string_attribute("coordinate_transformation_mode", "half_pixel"),
        string_attribute("nearest_mode", "round_prefer_floor"),
        string_attribute("nearest_arithmetic", "exact"),
        string_attribute("keep_aspect_ratio_policy", "stretch"),
        optional_attribute("axes", AttributeKind::integers), integer_attribute("antialias", 0),
        real_attribute("cubic_coeff_a", -0.75f), integer_attribute("exclude_outside", 0),
        real_attribute("extrapolation_value", 0)},
       lower_resize},
  };
}

}  // namespace hunch
