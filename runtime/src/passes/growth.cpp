// Follows one axis of an input through the layers that only move or convert its elements.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "passes/checks.h"
#include "passes/rewriter.h"
#include "passes/state.h"

namespace hunch {
namespace {

/// Where the axis is in some tensor.
struct Trail {
  int64_t axis = 0;
  int64_t rank = 0;
  bool grown = false;

  auto operator<=>(const Trail& other) const = default;
};

using TrailAt = std::pair<const OutputSlot*, Trail>;
using Integers = std::vector<int64_t>;

/// These keep each axis of their first input in its place.
constexpr std::string_view axis_keepers[] = {
    "Identity", "Cast", "CastLike", "QuantizeLinear", "DequantizeLinear", "Slice", "Split", "Clip"};

const Tensor* stored_input(const Layer& layer, int index) {
  const OutputSlot* source = source_of(layer, index);
  return source != nullptr ? source->layer().constant() : nullptr;
}

int64_t from_front(int64_t axis, int64_t rank) { return axis < 0 ? axis + rank : axis; }

int64_t axis_of(const Layer& layer, int64_t rank) {
  return from_front(attribute_or<int64_t>(layer, "axis", 0), rank);
}

std::optional<Trail> through_transpose(const Layer& layer, Trail trail) {
  const auto* order = layer.attribute<Integers>("perm");
  trail.axis = order != nullptr ? std::ranges::find(*order, trail.axis) - order->begin()
                                : trail.rank - 1 - trail.axis;
  return trail;
}

std::optional<Trail> through_gather(const Layer& layer, Trail trail) {
  const Tensor* indices = stored_input(layer, 1);
  const int64_t axis = axis_of(layer, trail.rank);
  if (axis == trail.axis) return std::nullopt;
  // Indices that are computed reorder the beams of a search, and are a list.
  const int added = indices != nullptr ? indices->shape().rank() - 1 : 0;
  if (axis < trail.axis) trail.axis += added;
  trail.rank += added;
  return trail;
}

/// For Squeeze and Unsqueeze.
std::optional<Trail> through_unit_axes(const Layer& layer, Trail trail) {
  const Tensor* listed = stored_input(layer, 1);
  if (listed == nullptr || listed->data_type() != DataType::int64) return std::nullopt;
  const bool adds = layer.type() == "Unsqueeze";
  std::set<int64_t> axes;
  for (const int64_t axis : listed->as<int64_t>()) {
    axes.insert(from_front(axis, trail.rank + (adds ? listed->count() : 0)));
  }
  if (adds) {
    for (const int64_t axis : axes) trail.axis += axis <= trail.axis ? 1 : 0;
  } else if (axes.contains(trail.axis)) {
    return std::nullopt;
  } else {
    trail.axis -= std::distance(axes.begin(), axes.lower_bound(trail.axis));
  }
  trail.rank += adds ? std::ssize(axes) : -std::ssize(axes);
  return trail;
}

/// The trail in the outputs of the layer that `reader` belongs to.
std::optional<Trail> through(const InputSlot& reader, Trail trail) {
  const Layer& layer = reader.layer();
  const std::string& type = layer.type();
  if (type == "Concat") {
    trail.grown |= layer.input_count() > 1 && axis_of(layer, trail.rank) == trail.axis;
    return trail;
  }
  if (reader.index() != 0) return std::nullopt;
  if (type == "Transpose") return through_transpose(layer, trail);
  if (type == "Gather") return through_gather(layer, trail);
  if (type == "Squeeze" || type == "Unsqueeze") return through_unit_axes(layer, trail);
  return std::ranges::count(axis_keepers, type) > 0 ? std::optional(trail) : std::nullopt;
}

std::vector<std::pair<uint32_t, Trail>> follow_axis(const OutputSlot& start, Trail trail);

/// An If passes its inputs after the condition to each branch.
void through_branches(const InputSlot& reader, Trail trail, std::vector<TrailAt>& pending) {
  const Layer& layer = reader.layer();
  for (const char* name : {"then_branch", "else_branch"}) {
    const auto* branch = layer.attribute<Subgraph>(name);
    if (branch == nullptr || !*branch) continue;
    const std::vector<Port> inputs = (*branch)->inputs();
    const std::vector<Port> outputs = (*branch)->outputs();
    if (reader.index() < 1 || reader.index() > std::ssize(inputs)) continue;
    const Layer& start =
        *(*branch)->find_layer(inputs[static_cast<size_t>(reader.index() - 1)].layer_id);
    for (const auto& [end, found] : follow_axis(start.output(), trail)) {
      const auto index = std::ranges::find(outputs, end, &Port::layer_id) - outputs.begin();
      if (index >= layer.output_count()) continue;
      pending.emplace_back(&layer.output(static_cast<int>(index)), found);
    }
  }
}

/// Returns the ids of the Output layers that the axis reaches, and how it arrives there.
std::vector<std::pair<uint32_t, Trail>> follow_axis(const OutputSlot& start, Trail trail) {
  constexpr int past_key = 4;       // Attention's input, before past_value
  constexpr int present_key = 1;    // its output, before present_value
  constexpr int sequence_axis = 2;  // of all four
  std::vector<std::pair<uint32_t, Trail>> ends;
  std::vector<TrailAt> pending{{&start, trail}};
  std::set<TrailAt> seen;
  while (!pending.empty()) {
    const auto [slot, here] = pending.back();
    pending.pop_back();
    if (here.rank < 1 || here.rank > max_rank || !seen.emplace(slot, here).second) continue;
    for (const InputSlot* reader : slot->readers()) {
      const Layer& layer = reader->layer();
      if (layer.type() == "Output") {
        ends.emplace_back(layer.id(), here);
      } else if (layer.type() == "If") {
        through_branches(*reader, here, pending);
      } else if (layer.type() == "Attention") {
        const int cache = reader->index() - past_key;
        if (cache < 0 || cache > 1 || present_key + cache >= layer.output_count()) continue;
        pending.emplace_back(&layer.output(present_key + cache),
                             Trail{here.axis, here.rank, here.grown || here.axis == sequence_axis});
      } else if (const std::optional<Trail> next = through(*reader, here)) {
        for (int i = 0; i < layer.output_count(); ++i)
          pending.emplace_back(&layer.output(i), *next);
      }
    }
  }
  return ends;
}

/// Exporters write "past_sequence_length" and "total_sequence_length", or "n" and "n + 1". Names
/// that merely differ show nothing, since they also make one up for an output's batch.
bool names_show_growth(const std::string& before, const std::string& after) {
  if (before.empty() || after.empty() || before == after) return false;
  return before.starts_with("past") ||
         (after.find('+') != std::string::npos && after.find(before) != std::string::npos);
}

}  // namespace

bool state_grows(const Model& model, const Port& input, const Port& output, int axis) {
  const std::vector<Dimension>& before = input.descriptor.shape();
  const std::vector<Dimension>& after = output.descriptor.shape();
  const OutputSlot& start = model.find_layer(input.layer_id)->output();
  bool arrives = false;
  for (const auto& [end, trail] : follow_axis(start, {axis, std::ssize(before)})) {
    if (end != output.layer_id || trail.axis != axis) continue;
    if (trail.grown) return true;
    arrives = true;
  }
  if (arrives) return false;
  if (after.size() == before.size()) {
    const auto index = static_cast<size_t>(axis);
    const std::string& name = before[index].name;
    // Only a batch is spared the trial, since people also give a length one name on both sides.
    if (name == after[index].name && fold_case(name).starts_with("batch")) return false;
    if (names_show_growth(name, after[index].name)) return true;
  }
  // An extent that is larger at both sizes, and not the same, is the input's and more.
  int64_t previous = 0;
  for (const int64_t size : {1, 2}) {
    const std::optional<Shape> shape = trial_shape(model, output, size);
    if (!shape || shape->rank() != std::ssize(before) || (*shape)[axis] <= std::max(size, previous))
      return false;
    previous = (*shape)[axis];
  }
  return true;
}

}  // namespace hunch
