// Ways of moving elements that TensorFlow Lite and Arm NN have and ONNX lacks.
#include <algorithm>
#include <bit>

#include "layers/common.h"
#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

/// How the spatial axes of an image divide into blocks, and the margin on each side of each.
struct Blocks {
  int first_axis = 0;
  Dims sizes;
  Dims margins;

  int count() const { return static_cast<int>(sizes.size()); }
  Dim before(int i) const { return margins[static_cast<size_t>(i) * 2]; }
  Dim margin(int i) const { return before(i) + margins[static_cast<size_t>(i) * 2 + 1]; }

  /// An image as [block sizes..., N, ...], whose spatial axes now count blocks.
  Value by_place(Value image) const {
    for (int i = 0; i < count(); ++i) {
      const int axis = first_axis + 2 * i;
      image =
          move_axis(split_axis(image, axis, {image.dim(axis) / sizes[i], sizes[i]}), axis + 1, i);
    }
    return image;
  }

  /// A batch of such places under the same axes.
  Value split_batch(const Value& batch) const {
    Dims extents = sizes;
    extents.push_back(batch.dim(0) / product(sizes));
    return split_axis(batch, 0, extents);
  }

  Value without_margins(Value image) const {
    for (int i = 0; i < count(); ++i) {
      const Dim extent = image.dim(first_axis + i);
      require(margin(i) <= extent, "cannot crop {} from the {} elements of axis {}",
              margin(i).planned(), extent.planned(), first_axis + i);
      image = slice(image, first_axis + i, before(i), extent - margin(i));
    }
    return image;
  }
};

Blocks read_blocks(const Lowering& l, const char* margins_name) {
  const Value x = l.input(0);
  Blocks blocks{normalize_axis(l.integer("axis"), x.rank())};
  require(blocks.first_axis > 0, "attribute 'axis' should not name the batch axis");
  for (const int64_t size : integers_input(l, 1, "block_shape")) {
    require(size > 0, "block_shape should be positive, but holds {}", size);
    blocks.sizes.emplace_back(size);
  }
  require_min_rank(x, blocks.first_axis + blocks.count(), "the input");
  blocks.margins.resize(blocks.sizes.size() * 2);
  if (const Value margins = typed_input(l, 2, Types::integers, margins_name)) {
    require_shape(margins, {blocks.count(), 2}, margins_name);
    blocks.margins = l.builder().dims(margins);
  }
  for (const Dim margin : blocks.margins) {
    require(margin >= 0, "{} should not be negative, but holds {}", margins_name, margin.planned());
  }
  return blocks;
}

void lower_space_to_batch(Lowering& l) {
  Builder& builder = l.builder();
  Value x = l.input(0);
  const Blocks blocks = read_blocks(l, "paddings");
  const Value fill = l.has_input(3) ? scalar_input(l, 3, Types::any, "constant_value") : like(x, 0);
  require_same_type(fill, x, "constant_value");
  Dims padded = x.shape;
  Dims shape = x.shape;
  shape[0] = shape[0] * product(blocks.sizes);
  for (int i = 0; i < blocks.count(); ++i) {
    const int axis = blocks.first_axis + i;
    padded[axis] = padded[axis] + blocks.margin(i);
    require(padded[axis] % blocks.sizes[i] == 0,
            "axis {}, padded to {}, does not divide into blocks of {}", axis,
            padded[axis].planned(), blocks.sizes[i].planned());
    shape[axis] = padded[axis] / blocks.sizes[i];
  }
  const std::vector<int> order = memory_order(x);
  if (!std::ranges::all_of(blocks.margins, [](Dim margin) { return margin.is(0); })) {
    const Value whole = builder.allocate(x.type, padded, order);
    copy_into(fill, whole);
    overwrite(x, blocks.without_margins(whole));
    x = whole;
  }
  const Value y = builder.allocate(x.type, shape, order);
  copy_into(blocks.by_place(x), blocks.split_batch(y));
  l.set_output(y);
}

void lower_batch_to_space(Lowering& l) {
  const Value x = l.input(0);
  const Blocks blocks = read_blocks(l, "crops");
  const Dim places = product(blocks.sizes);
  require(x.dim(0) % places == 0, "a batch of {} does not divide into blocks of {}",
          x.dim(0).planned(), places.planned());
  Dims shape = x.shape;
  shape[0] = shape[0] / places;
  for (int i = 0; i < blocks.count(); ++i) {
    shape[blocks.first_axis + i] = x.dim(blocks.first_axis + i) * blocks.sizes[i];
  }
  const Value y = l.builder().allocate(x.type, shape, memory_order(x));
  copy_into(blocks.split_batch(x), blocks.by_place(y));
  l.set_output(blocks.without_margins(y));
}

void lower_channel_shuffle(Lowering& l) {
  const Value x = l.input(0);
  const int axis = normalize_axis(l.integer("axis"), x.rank());
  const int64_t groups = l.integer("group");
  require(groups > 0 && x.dim(axis) % groups == 0,
          "attribute 'group' should divide the {} channels, but is {}", x.dim(axis).planned(),
          groups);
  const Value grouped = split_axis(x, axis, {groups, x.dim(axis) / groups});
  l.set_output(reshape(move_axis(grouped, axis + 1, axis), x.shape));
}

void lower_stack(Lowering& l) {
  std::vector<Value> parts = l.inputs();
  const Dims shape = parts[0].shape;
  const int axis = normalize_axis(l.integer("axis"), parts[0].rank() + 1);
  for (Value& part : parts) {
    require_shape(part, shape, "each input");
    part = insert_axis(part, axis);
  }
  l.set_output(concat(parts, axis));
}

/// Python's x[begin:end:step] along `axis`, where either bound may be left out.
Value python_slice(const Value& x, int axis, std::optional<Dim> begin, std::optional<Dim> end,
                   int64_t step) {
  constexpr int64_t far = INT64_MAX;
  // ONNX starts a backward slice at the first element even if `begin` lies before it.
  if (step < 0 && begin && *begin < -x.dim(axis)) return slice(x, axis, 0, 0);
  return slice_axis(x, axis, begin.value_or(step > 0 ? 0 : far),
                    end.value_or(step > 0 ? far : -far), step);
}

void lower_strided_slice(Lowering& l) {
  constexpr int most = 2 * max_rank + 1;  // every axis dropped, as many added, and an ellipsis
  Value x = l.input(0);
  const Dims begin = dims_input(l, 1, "begin", most);
  const Dims end = dims_input(l, 2, "end", most);
  const size_t count = begin.size();
  const Dims steps = l.has_input(3) ? dims_input(l, 3, "strides", most) : Dims(count, 1);
  require(end.size() == count && steps.size() == count,
          "begin, end and strides should be equally long, but have {}, {} and {} elements", count,
          end.size(), steps.size());
  const auto mask = [&](const char* name) {
    return static_cast<uint64_t>(l.integer(name)) & ((uint64_t{1} << count) - 1);
  };
  const uint64_t ellipsis = mask("ellipsis_mask");
  const uint64_t new_axes = mask("new_axis_mask") & ~ellipsis;
  require(std::popcount(ellipsis) <= 1, "attribute 'ellipsis_mask' should have one bit at most");
  const int indexed = static_cast<int>(count) - std::popcount(ellipsis | new_axes);
  const int skipped = x.rank() - indexed;
  require(skipped >= 0, "slices {} axes, but the input has rank {}", indexed, x.rank());

  int axis = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto has = [&](uint64_t bits) { return (bits >> i & 1) != 0; };
    if (has(ellipsis)) {
      axis += skipped;
    } else if (has(new_axes)) {
      x = insert_axis(x, axis++);
    } else if (has(mask("shrink_axis_mask"))) {
      const Dim index = begin[i] < 0 ? begin[i] + x.dim(axis) : begin[i];
      require(index >= 0 && index < x.dim(axis), "index {} is outside an axis of extent {}",
              begin[i].planned(), x.dim(axis).planned());
      x = pick(x, axis, index);
    } else {
      x = python_slice(x, axis++, has(mask("begin_mask")) ? std::nullopt : std::optional(begin[i]),
                       has(mask("end_mask")) ? std::nullopt : std::optional(end[i]),
                       steps[i].pin());
    }
  }
  l.set_output(x);
}

}  // namespace

LayerRows rearranging_layers() {
  const AttributeInfo axis = integer_attribute("axis", 1);
  return {
      {"BatchToSpaceNd", "input block_shape crops?", "output", {axis}, lower_batch_to_space},
      {"ChannelShuffle",
       "input",
       "output",
       {axis, required_attribute("group", AttributeKind::integer)},
       {lower_channel_shuffle, shape_of_first, ElementUse::rearranges}},
      {"SpaceToBatchNd",
       "input block_shape paddings? constant_value?",
       "output",
       {axis},
       lower_space_to_batch},
      {"Stack",
       "inputs...",
       "output",
       {integer_attribute("axis", 0)},
       {lower_stack, nullptr, ElementUse::rearranges}},
      {"StridedSlice",
       "input begin end strides?",
       "output",
       {integer_attribute("begin_mask", 0), integer_attribute("end_mask", 0),
        integer_attribute("ellipsis_mask", 0), integer_attribute("new_axis_mask", 0),
        integer_attribute("shrink_axis_mask", 0)},
       lower_strided_slice},
  };
}

}  // namespace hunch
