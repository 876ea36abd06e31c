#include "layers/window.h"

#include <algorithm>

namespace hunch {

std::vector<AttributeInfo> window_attributes(bool kernel_required,
                                             std::initializer_list<AttributeInfo> others) {
  const auto kernel = kernel_required ? required_attribute : optional_attribute;
  std::vector<AttributeInfo> attributes = {kernel("kernel_shape", AttributeKind::integers),
                                           optional_attribute("strides", AttributeKind::integers),
                                           optional_attribute("dilations", AttributeKind::integers),
                                           optional_attribute("pads", AttributeKind::integers),
                                           string_attribute("auto_pad", "NOTSET")};
  attributes.insert(attributes.end(), others);
  return attributes;
}

int spatial_rank(const Value& data, std::string_view name) {
  require_min_rank(data, 3, name);
  return data.rank() - 2;
}

std::vector<int64_t> list_attribute(const Lowering& l, std::string_view name, int count,
                                    int64_t least) {
  std::vector<int64_t> list;
  if (l.has(name)) list = l.integers(name);
  if (list.empty() && name != "kernel_shape") list.assign(static_cast<size_t>(count), least);
  require(std::ssize(list) == count, "attribute '{}' should have {} values, but has {}", name,
          count, list.size());
  for (const int64_t number : list) {
    require(number >= least && number <= INT32_MAX,
            "attribute '{}' should hold values from {} to {}, but holds {}", name, least, INT32_MAX,
            number);
  }
  return list;
}

std::vector<int64_t> kernel_of(const Lowering& l, const Value& weights) {
  std::vector<int64_t> kernel;
  for (int axis = 2; axis < weights.rank(); ++axis) {
    kernel.push_back(weights.dim(axis).pin());
    require(kernel.back() >= 1 && kernel.back() <= INT32_MAX,
            "the weights have a kernel extent of {}", kernel.back());
  }
  const std::vector<int64_t> declared = l.integers("kernel_shape");
  if (!declared.empty() && declared != kernel) {
    fail(ErrorCode::invalid_model, "attribute 'kernel_shape' is [{}], but the weights are {}",
         join(declared), to_string(weights));
  }
  return kernel;
}

WindowShape read_window(const Lowering& l, std::vector<int64_t> kernel) {
  const auto rank = static_cast<int>(kernel.size());
  const std::vector<int64_t> pads = list_attribute(l, "pads", 2 * rank, 0);
  return {std::move(kernel), list_attribute(l, "strides", rank, 1),
          list_attribute(l, "dilations", rank, 1), Dims(pads.begin(), pads.begin() + rank),
          Dims(pads.begin() + rank, pads.end())};
}

AutoPad read_auto_pad(const Lowering& l) {
  const auto auto_pad =
      static_cast<AutoPad>(l.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
  const std::vector<int64_t> pads = l.integers("pads");
  require(auto_pad == AutoPad::not_set || std::ranges::count(pads, 0) == std::ssize(pads),
          "attribute 'pads' cannot be used with auto_pad {}", l.string("auto_pad"));
  return auto_pad;
}

int64_t window_span(const WindowShape& window, int axis) {
  return (window.kernel[axis] - 1) * window.dilations[axis] + 1;
}

void share_padding(WindowShape& window, int axis, Dim total, bool upper) {
  window.pads_before[axis] = upper ? total / 2 : total - total / 2;
  window.pads_after[axis] = total - window.pads_before[axis];
}

Dims slide(WindowShape& window, const Dims& extents, AutoPad auto_pad, bool ceil_mode) {
  Dims places;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const Dim extent = extents[axis];
    const int64_t stride = window.strides[axis];
    const int64_t span = window_span(window, axis);
    if (auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower) {
      places.push_back(ceil_div(extent, stride));
      // Without a stride the padding does not depend on the extent, and so stays static.
      const Dim last = stride == 1 ? Dim(1) : extent - (places.back() - 1) * stride;
      share_padding(window, axis, max(span - last, 0), auto_pad == AutoPad::same_upper);
      continue;
    }
    const Dim before = window.pads_before[axis];
    const Dim padding = before + window.pads_after[axis];
    Dim count = (extent + (padding - span + stride)) / stride;
    if (ceil_mode && auto_pad == AutoPad::not_set) {
      // A last window that overhangs counts, unless it would start after the input.
      count = ceil_div(extent + (padding - span + stride), stride);
      count = max(count - 1, min(count, ceil_div(extent + before, stride)));
    }
    require(count > 0, "the window spans {} along axis {}, but the padded input only {}", span,
            axis + 2, extent.planned() + padding.planned());
    places.push_back(count);
  }
  return places;
}

Dims image_shape(Dim batch, Dim channels, const Dims& extents) {
  Dims shape = {batch, channels};
  shape.insert(shape.end(), extents.begin(), extents.end());
  return shape;
}

}  // namespace hunch
