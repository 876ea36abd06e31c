// Layers that add borders to a tensor, or crop them.
#include <algorithm>

#include "layers/families.h"
#include "layers/operands.h"

namespace hunch {
namespace {

enum class Mode { constant, reflect, edge, wrap };

/// What is added along one axis. Nothing here is negative.
struct Margin {
  int axis;
  Dim before;
  Dim after;
  Dim extent;  // of the result
};

/// Crops `x` where the padding is negative, and returns what is left to add to reach `extent`.
Margin crop(Value& x, int axis, Dim before, Dim after, Dim extent) {
  if (before.is_static() && after.is_static() && before >= 0 && after >= 0) {
    return {axis, before, after, extent};
  }
  const Dim lead = before.is_static() && before <= 0 ? 0 : min(max(before, 0), extent);
  const Dim start = min(max(-before, 0), x.dim(axis));
  const Dim kept = min(x.dim(axis) - start, extent - lead);
  x = slice(x, axis, start, kept);
  return {axis, lead, after.is_static() && after <= 0 ? 0 : extent - lead - kept, extent};
}

/// A border that fills up to a multiple or a fixed length grows as the input shrinks, and a step
/// cannot outgrow its plan. So it gets no step of its own.
bool varies(const Margin& margin) {
  return !margin.before.is_static() || !margin.after.is_static();
}

bool adds_nothing(const Margin& margin) { return margin.before.is(0) && margin.after.is(0); }

Value allocate_padded(const Value& x, std::span<const Margin> margins) {
  Dims shape = x.shape;
  for (const Margin& margin : margins) shape[margin.axis] = margin.extent;
  return x.builder->allocate(x.type, shape, memory_order(x));
}

Value pad_with(const Value& fill, const Value& x, std::vector<Margin> margins) {
  std::erase_if(margins, adds_nothing);
  if (margins.empty()) return x;
  Value padded = allocate_padded(x, margins);
  Value inside = padded;
  if (std::ranges::any_of(margins, varies)) {
    for (const Margin& m : margins) inside = slice(inside, m.axis, m.before, x.dim(m.axis));
    copy_into(fill, padded);
    overwrite(x, inside);
    return padded;
  }
  for (const auto& [axis, before, after, extent] : margins) {
    if (!before.is(0)) copy_into(fill, slice(inside, axis, 0, before));
    if (!after.is(0)) copy_into(fill, slice(inside, axis, before + x.dim(axis), after));
    inside = slice(inside, axis, before, x.dim(axis));
  }
  copy_into(x, inside);
  return padded;
}

/// Whether both borders are views of `x`, which they are unless they go round it more than once.
bool borders_are_views(const Value& x, const Margin& margin, Mode mode) {
  if (mode == Mode::edge) return true;
  return max(margin.before, margin.after) <= x.dim(margin.axis) - (mode == Mode::reflect ? 1 : 0);
}

Value border(const Value& x, int axis, Dim count, Mode mode, bool before) {
  const Dim extent = x.dim(axis);
  if (mode == Mode::edge) return insert_axis(pick(x, axis, before ? 0 : extent - 1), axis, count);
  if (mode == Mode::wrap) return slice(x, axis, before ? extent - count : 0, count);
  return slice(x, axis, before ? count : max(extent - 2, 0), count, -1);
}

/// One copy for each combination of border or middle along the axes of `margins`.
void copy_with_borders(const Value& x, const Value& target, std::span<const Margin> margins,
                       Mode mode) {
  if (margins.empty()) {
    copy_into(x, target);
    return;
  }
  const Margin& margin = margins.front();
  const int axis = margin.axis;
  const auto place = [&](const Value& part, Dim start) {
    copy_with_borders(part, slice(target, axis, start, part.dim(axis)), margins.subspan(1), mode);
  };
  if (!margin.before.is(0)) place(border(x, axis, margin.before, mode, true), 0);
  place(x, margin.before);
  if (!margin.after.is(0)) {
    place(border(x, axis, margin.after, mode, false), margin.before + x.dim(axis));
  }
}

Value pad_by_index(const Value& x, const Margin& margin, Mode mode) {
  Builder& builder = *x.builder;
  const Dim extent = x.dim(margin.axis);
  Value index = iota(builder, margin.extent) - builder.size(margin.before);
  if (mode == Mode::edge) {
    return take(x, margin.axis, map(Op::min, map(Op::max, index, 0.0), builder.size(extent - 1)));
  }
  const Value period = builder.size(mode == Mode::wrap ? extent : max(extent * 2 - 2, 1));
  index = map(Op::mod, index, period);
  if (mode == Mode::reflect) index = map(Op::min, index, period - index);
  return take(x, margin.axis, index);
}

Value pad_from_itself(Value x, const std::vector<Margin>& margins, Mode mode) {
  std::vector<Margin> by_view;
  for (const Margin& margin : margins) {
    if (adds_nothing(margin)) continue;
    if (x.dim(margin.axis) == 0) {
      require(margin.extent == 0, "axis {} is empty, so only a constant can pad it", margin.axis);
    } else if (!varies(margin) && borders_are_views(x, margin, mode)) {
      by_view.push_back(margin);
    } else {
      x = pad_by_index(x, margin, mode);
    }
  }
  // The copies triple with each axis, so a pass takes two axes at most.
  for (size_t first = 0; first < by_view.size(); first += 2) {
    const auto pass =
        std::span(by_view).subspan(first, std::min<size_t>(2, by_view.size() - first));
    const Value padded = allocate_padded(x, pass);
    copy_with_borders(x, padded, pass, mode);
    x = padded;
  }
  return x;
}

void lower_pad(Lowering& l) {
  Value x = l.input(0);
  const auto mode = static_cast<Mode>(l.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  const Dims pads = dims_input(l, 1, "pads", 2 * max_rank);
  const std::vector<int> axes =
      l.has_input(3) ? normalize_axes(integers_input(l, 3, "axes"), x.rank()) : all_axes(x.rank());
  require(pads.size() == 2 * axes.size(), "pads should have {} elements, but has {}",
          2 * axes.size(), pads.size());
  std::vector<Margin> margins;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim before = pads[i];
    const Dim after = pads[axes.size() + i];
    if (before.is(0) && after.is(0)) continue;
    const Dim extent = x.dim(axes[i]) + before + after;
    require(extent >= 0, "pads {} and {} remove more than the {} elements of axis {}",
            before.planned(), after.planned(), x.dim(axes[i]).planned(), axes[i]);
    margins.push_back(crop(x, axes[i], before, after, extent));
  }
  if (mode != Mode::constant) {
    l.set_output(pad_from_itself(x, margins, mode));
    return;
  }
  // Some exporters write an empty tensor for a value that is left out.
  const bool has_fill = l.has_input(2) && !l.input(2).count().is(0);
  const Value fill = has_fill ? scalar_input(l, 2, Types::any, "constant_value") : like(x, 0);
  require_same_type(fill, x, "constant_value");
  l.set_output(pad_with(fill, x, margins));
}

void lower_center_crop_pad(Lowering& l) {
  Value x = l.input(0);
  const Dims extents = extents_input(l, 1, "shape");
  const std::vector<int> axes =
      l.has("axes") ? normalize_axes(l.integers("axes"), x.rank()) : all_axes(x.rank());
  require(extents.size() == axes.size(), "shape should have {} elements, but has {}", axes.size(),
          extents.size());
  std::vector<Margin> margins;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim growth = extents[i] - x.dim(axes[i]);
    const Dim before = max(growth, 0) / 2 - max(-growth, 0) / 2;
    margins.push_back(crop(x, axes[i], before, growth - before, extents[i]));
  }
  l.set_output(pad_with(like(x, 0), x, margins));
}

}  // namespace

LayerRows padding_layers() {
  return {
      {"CenterCropPad",
       "input_data shape",
       "output_data",
       {optional_attribute("axes", AttributeKind::integers)},
       lower_center_crop_pad},
      {"Pad",
       "data pads constant_value? axes?",
       "output",
       {string_attribute("mode", "constant")},
       lower_pad},
  };
}

}  // namespace hunch
