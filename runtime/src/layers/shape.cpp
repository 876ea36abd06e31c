// Layers that read a shape, or show the same elements under another. Most are views.
#include <algorithm>
#include <cstdlib>

#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// Equal at every size. Unlike `same`, it does not confuse a height and a width of one maximum.
bool identical(Dim a, Dim b) { return (a - b).is(0); }

/// The products of the static and of the dynamic extents.
std::pair<Dim, Dim> static_and_dynamic(const Dims& extents) {
  Dim fixed = 1;
  Dim dynamic = 1;
  for (const Dim extent : extents) {
    Dim& part = extent.is_static() ? fixed : dynamic;
    part = part * extent;
  }
  return {fixed, dynamic};
}

/// The extent that, with `known`, holds the elements of `whole`. Common factors are cancelled
/// first, so that [batch, 3, 4] as [batch, -1] gives a static 12, even for an empty batch.
Dim infer_extent(Dims whole, const Dims& known) {
  Dims rest;
  for (const Dim extent : known) {
    const auto match =
        std::ranges::find_if(whole, [&](Dim other) { return identical(extent, other); });
    if (match == whole.end()) {
      rest.push_back(extent);
    } else {
      whole.erase(match);
    }
  }
  const auto [whole_fixed, whole_dynamic] = static_and_dynamic(whole);
  const auto [rest_fixed, rest_dynamic] = static_and_dynamic(rest);
  require(rest_fixed != 0, "cannot infer the extent -1 beside an extent of 0");
  if (same(whole_dynamic, rest_dynamic)) return whole_fixed / rest_fixed;
  if (rest_dynamic.is(1) && whole_fixed % rest_fixed == 0) {
    return whole_dynamic * (whole_fixed / rest_fixed);
  }
  return product(whole) / max(product(rest), 1);
}

/// `extent`, or `original` where that is zero, with no guard against a dynamic one becoming zero.
Dim unless_zero(Dim extent, Dim original) {
  if (extent.is_static()) return extent.is(0) ? original : extent;
  return identical(extent, original) ? original : extent + (1 - min(extent, 1)) * original;
}

void lower_reshape(Lowering& l) {
  const Value data = l.input(0);
  const Dims requested = dims_input(l, 1, "shape");
  const bool zero_copies = !l.flag("allowzero");
  Dims shape;
  int inferred = -1;
  for (int axis = 0; axis < std::ssize(requested); ++axis) {
    const Dim extent = requested[axis];
    if (extent < 0) {
      require(extent == -1 && inferred < 0, "shape {} may have one -1 and no other negative extent",
              to_string(requested));
      inferred = axis;
    } else if (zero_copies && axis < data.rank()) {
      shape.push_back(unless_zero(extent, data.dim(axis)));
    } else {
      require(!zero_copies || extent != 0, "shape copies axis {}, but the input has rank {}", axis,
              data.rank());
      shape.push_back(extent);
    }
  }
  if (inferred >= 0) shape.insert(shape.begin() + inferred, infer_extent(data.shape, shape));
  if (product(shape) != data.count()) {
    fail(ErrorCode::invalid_model, "cannot reshape {} to {}", to_string(data.shape),
         to_string(requested));
  }
  // A Reshape that undoes another needs neither's copy.
  const std::optional<Value> source = before_reshape(data);
  const std::optional<Value> view = source ? try_reshape(*source, shape) : std::nullopt;
  l.set_output(view ? *view : reshape(data, shape));
}

KnownShape reshaped_shape(const Layer&, KnownShapes inputs) {
  const auto& shape = inputs[1].list;
  return shape ? KnownShape{std::ssize(*shape), 0, shape->empty() ? 0 : shape->back()}
               : KnownShape();
}

void lower_flatten(Lowering& l) {
  const Value x = l.input(0);
  const int64_t given = l.integer("axis");
  const int axis = given == x.rank() ? x.rank() : normalize_axis(given, x.rank());
  l.set_output(
      reshape(x, {product(extents_of(x, 0, axis)), product(extents_of(x, axis, x.rank()))}));
}

KnownShape flattened_shape(const Layer&, KnownShapes) { return {2}; }

void lower_squeeze(Lowering& l) {
  Value x = l.input(0);
  const std::vector<int> axes = normalize_axes(integers_input(l, 1, "axes"), x.rank());
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes.empty() ? x.dim(axis) != 1 : std::ranges::count(axes, axis) == 0) continue;
    require(x.dim(axis) == 1, "axis {} should have extent 1, but has {}", axis,
            x.dim(axis).planned());
    x = pick(x, axis, 0);
  }
  l.set_output(x);
}

void lower_unsqueeze(Lowering& l) {
  Value x = l.input(0);
  const std::vector<int64_t> given = integers_input(l, 1, "axes");
  std::vector<int> axes = normalize_axes(given, x.rank() + static_cast<int>(given.size()));
  std::ranges::sort(axes);
  for (const int axis : axes) x = insert_axis(x, axis);
  l.set_output(x);
}

/// Of Unsqueeze if `change` is 1, and of Squeeze if it is -1.
template <int change>
KnownShape unit_axes_shape(const Layer&, KnownShapes inputs) {
  const auto& axes = inputs[1].list;
  if (inputs[0].rank < 0 || !axes || axes->empty()) return {};
  return {inputs[0].rank + change * std::ssize(*axes)};
}

void lower_transpose(Lowering& l) {
  const Value x = l.input(0);
  std::vector<int> order = all_axes(x.rank());
  std::ranges::reverse(order);
  if (l.has("perm")) order = normalize_axes(l.integers("perm"), x.rank());
  require(std::ssize(order) == x.rank(), "perm should list {} axes, but lists {}", x.rank(),
          order.size());
  l.set_output(transpose(x, order));
}

KnownShape transposed_shape(const Layer& layer, KnownShapes inputs) {
  const auto* perm = layer.attribute<std::vector<int64_t>>("perm");
  return {perm != nullptr ? std::ssize(*perm) : inputs[0].rank};
}

void lower_identity(Lowering& l) { l.set_output_flow(0, l.flow(0)); }

void lower_rank(Lowering& l) { l.set_output(l.builder().size(l.input(0).rank())); }

void lower_size(Lowering& l) { l.set_output(l.builder().size(l.input(0).count())); }

void lower_shape(Lowering& l) {
  const Value x = l.input(0);
  const auto clamped = [&](int64_t axis) {
    return static_cast<int>(std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank()));
  };
  const int start = clamped(l.integer("start"));
  const int end = l.has("end") ? clamped(l.integer("end")) : x.rank();
  l.set_output(l.builder().sizes(extents_of(x, start, std::max(start, end))));
}

/// No extent reaches this, so a bound beyond it means "to the end" at every size.
constexpr int64_t unbounded = int64_t{1} << 62;

/// `index`, counted from the end if it is negative, within [low, high].
Dim clamp_index(Dim index, Dim extent, Dim low, Dim high) {
  if (index < 0) return min(max(index + extent, low), high);
  if (index.is_static() && index >= unbounded) return high;
  return identical(index, high) ? high : min(index, high);
}

void lower_slice(Lowering& l) {
  Value x = l.input(0);
  const Dims starts = dims_input(l, 1, "starts", x.rank());
  const Dims ends = dims_input(l, 2, "ends");
  const size_t count = starts.size();
  const std::vector<int> axes = l.has_input(3)
                                    ? normalize_axes(integers_input(l, 3, "axes"), x.rank())
                                    : all_axes(static_cast<int>(count));
  const std::vector<int64_t> steps =
      l.has_input(4) ? integers_input(l, 4, "steps") : std::vector<int64_t>(count, 1);
  require(
      ends.size() == count && axes.size() == count && steps.size() == count,
      "starts, ends, axes and steps should be equally long, but have {}, {}, {} and {} elements",
      count, ends.size(), axes.size(), steps.size());
  for (size_t i = 0; i < count; ++i) x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  l.set_output(x);
}

Dims split_lengths(const Lowering& l, Dim extent) {
  const int parts = l.output_count();
  if (l.has_input(1)) {
    require(!l.has("num_outputs"), "takes either split or num_outputs, but has both");
    Dims lengths = extents_input(l, 1, "split", parts);
    require(std::ssize(lengths) == parts, "has {} outputs, but split lists {} lengths", parts,
            lengths.size());
    return lengths;
  }
  if (!l.has("num_outputs")) {
    require(extent % parts == 0, "cannot split an extent of {} into {} equal parts",
            extent.planned(), parts);
    return Dims(static_cast<size_t>(parts), extent / parts);
  }
  require(l.integer("num_outputs") == parts, "has {} outputs, but num_outputs is {}", parts,
          l.integer("num_outputs"));
  const Dim chunk = ceil_div(extent, parts);
  Dims lengths;
  for (int i = 0; i < parts; ++i) lengths.push_back(min(chunk, max(extent - chunk * i, 0)));
  return lengths;
}

void lower_split(Lowering& l) {
  const Value x = l.input(0);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  int output = 0;
  for (const Value& part : split_into(x, axis, split_lengths(l, x.dim(axis)))) {
    l.set_output(output++, part);
  }
}

void lower_concat(Lowering& l) {
  l.set_output(concat(l.inputs(), normalize_axis(l.integer("axis"), l.input(0).rank())));
}

KnownShape concat_shape(const Layer& layer, KnownShapes inputs) {
  const int64_t rank = std::ranges::max(inputs, {}, &KnownShape::rank).rank;
  const int64_t axis = *layer.attribute<int64_t>("axis");
  const bool keeps_last = axis < -1 || (axis >= 0 && axis < rank - 1);
  return {rank, 0, keeps_last ? shape_of_all(layer, inputs).last_extent : 0};
}

void lower_expand(Lowering& l) {
  const Value x = l.input(0);
  l.set_output(broadcast_to(x, broadcast_shapes(x.shape, extents_input(l, 1, "shape"))));
}

void lower_tile(Lowering& l) {
  Value x = l.input(0);
  const Dims repeats = extents_input(l, 1, "repeats");
  require(std::ssize(repeats) == x.rank(), "repeats should list {} counts, but lists {}", x.rank(),
          repeats.size());
  const Value once = x;
  Dims shape = x.shape;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (repeats[axis].is(1)) continue;
    shape[axis] = shape[axis] * repeats[axis];
    x = insert_axis(x, axis, repeats[axis]);
  }
  if (const std::optional<Value> view = try_reshape(x, shape)) return l.set_output(*view);
  const Value y = l.builder().allocate(x.type, shape, memory_order(once));
  Value target = y;
  for (int axis = once.rank() - 1; axis >= 0; --axis) {
    if (!repeats[axis].is(1)) target = split_axis(target, axis, {repeats[axis], once.dim(axis)});
  }
  copy_into(x, target);
  l.set_output(y);
}

Dim block_size(const Lowering& l) {
  require_rank(l.input(0), 4, "the input");
  const int64_t block = l.integer("blocksize");
  require(block > 0, "blocksize should be positive, but is {}", block);
  return block;
}

// An image is [N, C, H * block, W * block] in space and [N, C * block * block, H, W] in depth.
// These show each as [N, C, H, block, W, block].

Value blocks_in_space(const Value& x, Dim block) {
  return split_axis(split_axis(x, 3, {x.dim(3) / block, block}), 2, {x.dim(2) / block, block});
}

Value blocks_in_depth(const Value& x, Dim block, bool channel_first) {
  const Dim channels = x.dim(1) / (block * block);
  return channel_first ? transpose(split_axis(x, 1, {channels, block, block}), {0, 1, 4, 2, 5, 3})
                       : transpose(split_axis(x, 1, {block, block, channels}), {0, 3, 4, 1, 5, 2});
}

void lower_depth_to_space(Lowering& l) {
  const Value x = l.input(0);
  const Dim block = block_size(l);
  const Dim area = block * block;
  require(x.dim(1) % area == 0, "{} channels do not divide into blocks of {}", x.dim(1).planned(),
          area.planned());
  const bool channel_first = l.choice("mode", {"DCR", "CRD"}) == 1;
  const Value y = l.builder().allocate(
      x.type, {x.dim(0), x.dim(1) / area, x.dim(2) * block, x.dim(3) * block}, memory_order(x));
  copy_into(blocks_in_depth(x, block, channel_first), blocks_in_space(y, block));
  l.set_output(y);
}

void lower_space_to_depth(Lowering& l) {
  const Value x = l.input(0);
  const Dim block = block_size(l);
  require(x.dim(2) % block == 0 && x.dim(3) % block == 0,
          "height {} and width {} should be multiples of blocksize {}", x.dim(2).planned(),
          x.dim(3).planned(), block.planned());
  const Value y = l.builder().allocate(
      x.type, {x.dim(0), x.dim(1) * block * block, x.dim(2) / block, x.dim(3) / block},
      memory_order(x));
  copy_into(blocks_in_space(x, block), blocks_in_depth(y, block, false));
  l.set_output(y);
}

}  // namespace

Value slice_axis(const Value& x, int axis, Dim start, Dim end, int64_t step) {
  require(step != 0, "the step along axis {} is zero", axis);
  const Dim extent = x.dim(axis);
  if (step > INT32_MAX || step < -INT32_MAX) {  // would overflow the stride
    const int64_t longest = std::max<int64_t>(extent.pin(), 1);
    step = std::clamp(step, -longest, longest);
  }
  Dim first;
  Dim span;
  if (step > 0) {
    first = start.is(0) ? start : clamp_index(start, extent, 0, extent);
    const Dim stop = clamp_index(end, extent, 0, extent);
    span = first.is(0) ? stop : max(stop - first, 0);
  } else {
    const Dim last = clamp_index(start, extent, 0, extent - 1);
    span = max(last - clamp_index(end, extent, -1, extent - 1), 0);
    first = max(last, 0);
  }
  return slice(x, axis, first, ceil_div(span, std::abs(step)), step);
}

LayerRows shape_layers() {
  using enum AttributeKind;
  using enum ElementUse;
  return {
      {"Concat",
       "inputs...",
       "concat_result",
       {required_attribute("axis", integer)},
       {lower_concat, concat_shape, rearranges}},
      {"DepthToSpace",
       "input",
       "output",
       {required_attribute("blocksize", integer), string_attribute("mode", "DCR")},
       {lower_depth_to_space, rank_of_first, rearranges}},
      {"Expand", "input shape", "output", {}, {lower_expand, nullptr, picks}},
      {"Flatten",
       "input",
       "output",
       {integer_attribute("axis", 1)},
       {lower_flatten, flattened_shape, rearranges}},
      {"Identity", "input", "output", {}, {lower_identity, shape_of_first, rearranges}},
      {"Rank", "data", "rank:int64", {}, {lower_rank, nullptr, ignores}},
      {"Reshape",
       "data shape",
       "reshaped",
       {integer_attribute("allowzero", 0)},
       {lower_reshape, reshaped_shape, rearranges}},
      {"Shape",
       "data",
       "shape:int64",
       {optional_attribute("end", integer), integer_attribute("start", 0)},
       {lower_shape, nullptr, ignores}},
      {"Size", "data", "size:int64", {}, {lower_size, nullptr, ignores}},
      {"Slice", "data starts ends axes? steps?", "output", {}, {lower_slice, rank_of_first, picks}},
      {"SpaceToDepth",
       "input",
       "output",
       {required_attribute("blocksize", integer)},
       {lower_space_to_depth, rank_of_first, rearranges}},
      {"Split",
       "input split?",
       "outputs...",
       {integer_attribute("axis", 0), optional_attribute("num_outputs", integer)},
       {lower_split, rank_of_first, rearranges}},
      {"Squeeze", "data axes?", "squeezed", {}, {lower_squeeze, unit_axes_shape<-1>, rearranges}},
      {"Tile", "input repeats", "output", {}, {lower_tile, rank_of_first, picks}},
      {"Transpose",
       "data",
       "transposed",
       {optional_attribute("perm", integers)},
       {lower_transpose, transposed_shape, rearranges}},
      {"Unsqueeze", "data axes", "expanded", {}, {lower_unsqueeze, unit_axes_shape<1>, rearranges}},
  };
}

}  // namespace hunch
