// Whether a list of labels fits an output.
#include <algorithm>
#include <set>

#include "base/failure.h"
#include "graph/model_access.h"
#include "graph/notes.h"
#include "passes/checks.h"

namespace hunch {
namespace {

/// These pass on the numbers of their inputs, or of their first, perhaps shifted or masked.
constexpr std::string_view joining_layers[] = {"Concat", "Where", "Add", "Sub"};
constexpr std::string_view moving_layers[] = {
    "Identity",  "Cast",   "Reshape", "Flatten",        "Squeeze",         "Unsqueeze",
    "Transpose", "Slice",  "Pad",     "Gather",         "GatherElements",  "GatherND",
    "Mod",       "Resize", "Split",   "QuantizeLinear", "DequantizeLinear"};

bool picks_classes(const OutputSlot& slot) {
  const std::string& type = slot.layer().type();
  if (type == "TopK" || type == "DetectionPostProcess") return slot.index() == 1;
  return type == "ArgMax" || type == "ArgMin" || type == "NonMaxSuppression";
}

/// Whether the output holds the numbers of classes, for which any count of labels may be right.
bool holds_class_numbers(const Model& model, const Port& output) {
  const DataType type = output.descriptor.data_type();
  if (!is_floating_point(type) && size_of(type) >= sizeof(int32_t)) return true;
  std::vector<const OutputSlot*> pending{model.find_layer(output.layer_id)->input(0).source()};
  std::set<const OutputSlot*> seen{nullptr};
  while (!pending.empty()) {
    const OutputSlot* slot = pending.back();
    pending.pop_back();
    if (!seen.insert(slot).second) continue;
    if (picks_classes(*slot)) return true;
    const Layer& layer = slot->layer();
    const bool joins = std::ranges::count(joining_layers, layer.type()) > 0;
    if (!joins && std::ranges::count(moving_layers, layer.type()) == 0) continue;
    for (int i = 0; i < layer.input_count() && (joins || i == 0); ++i) {
      pending.push_back(layer.input(i).source());
    }
  }
  return false;
}

/// A row has a box, perhaps a confidence or an angle, and the classes. YOLO's may end with 32
/// weights of masks or with a person's 17 key points of 3 values, or hold all that for 3 anchors.
bool is_detector_row(int64_t extent, int64_t classes) {
  for (const int64_t tail : {0, 32, 17 * 3}) {
    if (extent == 4 + classes + tail || extent == 5 + classes + tail) return true;
  }
  return extent == 3 * (5 + classes);
}

bool has_axis_for(const std::vector<Dimension>& shape, int64_t count) {
  // The first of several axes counts samples, unless the others are all 1.
  const auto is_one = [](const Dimension& axis) { return axis.extent == 1; };
  const auto rest = std::span(shape).subspan(shape.size() > 1 ? 1 : 0);
  if (std::ranges::all_of(rest, is_one)) {
    // One score tells one class from none, or two apart.
    return count <= 2 || (shape.size() > 1 && shape[0].extent == count);
  }
  // A tensor without a batch may begin with its classes.
  if (shape.size() > 2 && shape[0].extent == count && count > 1) return true;
  // Other outputs are one list of scores, however many axes of 1 surround it.
  const bool is_grid = std::ssize(rest) - std::ranges::count_if(rest, is_one) > 1;
  const bool has_rows = is_grid || shape.size() == 3;
  const bool fits = std::ranges::any_of(rest, [&](const Dimension& axis) {
    if (is_one(axis)) return (has_rows && count == 1) || (is_grid && count == 2);
    return axis.extent == count || (has_rows && is_detector_row(axis.extent, count));
  });
  // Beside a fixed axis that could hold the classes, a dynamic one is taken for time or space.
  return fits || std::ranges::all_of(rest, [&](const Dimension& axis) {
           return axis.is_dynamic() || is_one(axis);
         });
}

/// The declared shape, with the extents that it leaves open but that no input's size changes.
TensorDescriptor with_inferred_extents(const Model& model, const Port& output) {
  TensorDescriptor descriptor = output.descriptor;
  const std::vector<Dimension>& declared = descriptor.shape();
  const auto after_batch = std::span(declared).subspan(declared.size() > 1 ? 1 : 0);
  if (descriptor.has_shape() && std::ranges::none_of(after_batch, &Dimension::is_dynamic)) {
    return descriptor;
  }
  const std::optional<Shape> small = trial_shape(model, output, 32);
  const std::optional<Shape> large = trial_shape(model, output, 64);
  if (!small || !large || small->rank() != large->rank()) return descriptor;
  std::vector<Dimension> shape(static_cast<size_t>(small->rank()));
  for (int axis = 0; axis < small->rank(); ++axis) {
    if ((*small)[axis] == (*large)[axis]) shape[static_cast<size_t>(axis)] = (*small)[axis];
  }
  return descriptor.set_shape(std::move(shape));
}

}  // namespace

void check_labels(const Model& model, const Port& output, size_t count) {
  if (count == 0 || holds_class_numbers(model, output)) return;
  const TensorDescriptor scores = with_inferred_extents(model, output);
  if (!scores.has_shape() || has_axis_for(scores.shape(), static_cast<int64_t>(count))) return;
  fail(ErrorCode::invalid_argument,
       "there {} {} label{} for output '{}', but it is {}, and has no axis of that many classes",
       count == 1 ? "is" : "are", count, count == 1 ? "" : "s", output.name, to_string(scores));
}

Status Model::set_labels(Binding output, std::vector<std::string> labels) {
  return guarded([&] {
    const Port port = port_of(outputs(), output, "output");
    check_labels(*this, port, labels.size());
    ModelAccess::notes(*this).ports[port.id].labels = std::move(labels);
  });
}

}  // namespace hunch
