// Shortens chains of Reshape, Flatten, Squeeze and Unsqueeze.
#include <algorithm>

#include "passes/passes.h"

namespace hunch {
namespace {

bool only_reshapes(const Layer& layer) {
  const std::string& type = layer.type();
  return type == "Reshape" || type == "Flatten" || type == "Squeeze" || type == "Unsqueeze";
}

// Whether this Reshape's result depends only on how many elements it gets. A 0 copies an extent.
bool ignores_input_shape(const Layer& layer) {
  if (layer.type() != "Reshape") return false;
  const auto shape = constant_integers(layer, 1);
  return shape &&
         (attribute_or<int64_t>(layer, "allowzero", 0) != 0 || std::ranges::count(*shape, 0) == 0);
}

// Both types count axes in the tensor of higher rank, so equal lists name the same axes.
bool undo_each_other(const Layer& first, const Layer& second) {
  if ((first.type() != "Squeeze" || second.type() != "Unsqueeze") &&
      (first.type() != "Unsqueeze" || second.type() != "Squeeze")) {
    return false;
  }
  const auto first_axes = constant_integers(first, 1);
  const auto second_axes = constant_integers(second, 1);
  return first_axes && second_axes && !first_axes->empty() &&
         std::ranges::equal(*first_axes, *second_axes);
}

}  // namespace

bool merge_reshapes(Rewriter& rewriter, Layer& layer) {
  Layer* first = producer_of(layer, 0);
  if (first == nullptr || !only_reshapes(*first)) return false;
  OutputSlot& origin = *first->input(0).source();
  const bool first_goes = has_one_reader(*first);
  if (undo_each_other(*first, layer)) {
    if (first_goes) origin.layer().absorb(*first);
    rewriter.bypass(layer, origin);
    return true;
  }
  if (!ignores_input_shape(layer)) return false;
  if (first_goes && first->type() == "Reshape") {
    // Keeping the first of a chain spares copying the list of absorbed names at each step.
    first->remove_attribute("allowzero");
    if (const auto* allow = layer.find_attribute("allowzero")) {
      first->set_attribute("allowzero", *allow);
    }
    rewriter.rewire(*first, 1, *layer.input(1).source());
    rewriter.merge_into(layer, first->output());
    return true;
  }
  if (first_goes) layer.absorb(*first);
  rewriter.rewire(layer, 0, origin);
  return true;
}

}  // namespace hunch
