#include "editor/document/outline.h"

#include <unordered_set>

#include "hunch/custom_layer.h"
#include "internal.h"

namespace hunch::editor {

bool does_work(const Layer& layer) { return !is_graph_end(layer.type()); }

std::string_view title_of(const Layer& layer) {
  return layer.name().empty() ? layer.type() : layer.name();
}

std::string title_of(const OutputSlot& tensor) {
  if (!tensor.name().empty()) return tensor.name();
  const std::string_view layer = title_of(tensor.layer());
  return tensor.index() == 0 ? std::string(layer) : text("{}:{}", layer, tensor.index());
}

std::string operator_of(const Layer& layer) {
  const auto* type =
      layer.type() == "StandIn" ? layer.attribute<std::string>(stand_in_type) : nullptr;
  return type ? *type : layer.type();
}

const OutputSlot* tensor_of(const Layer& layer, int output) {
  if (layer.type() == "Output") return layer.input(0).source();
  return output < layer.output_count() ? &layer.output(output) : nullptr;
}

Outline::Outline(Model model)
    : inputs(model.inputs()), outputs(model.outputs()), model_(std::move(model)) {
  add(model_, nullptr);
  add_up();
}

void Outline::add(const Model& graph, const Layer* holder) {
  for (const Layer* layer : unwrap(graph.sorted_layers())) {
    if (places_.contains(layer)) return;  // two layers share this subgraph
    for (const auto& [name, inner] : subgraphs_of(*layer)) add(inner, layer);
    places_[layer] = {&graph, holder, layers_.size()};
    layers_.push_back(layer);
    if (!layer->name().empty()) layers_by_name_.emplace(layer->name(), layer);
    for (int i = 0; i < layer->output_count(); ++i) {
      const OutputSlot& tensor = layer->output(i);
      if (!tensor.name().empty()) tensors_by_name_.emplace(tensor.name(), &tensor);
    }
  }
}

void Outline::add_up() {
  std::unordered_set<const void*> counted;
  for (const Layer* layer : layers_) {
    const Tensor* weight = layer->constant();
    if (does_work(*layer)) {
      ++working_layers;
      ++operator_counts[operator_of(*layer)];
    } else if (weight && counted.insert(weight->view().data).second) {
      weight_count += static_cast<size_t>(weight->count());
      weight_bytes += weight->bytes().size();
    }
  }
}

std::vector<const OutputSlot*> Outline::computed_tensors() const {
  std::vector<const OutputSlot*> tensors;
  for (const Layer* layer : layers_) {
    for (int i = 0; does_work(*layer) && i < layer->output_count(); ++i) {
      tensors.push_back(&layer->output(i));
    }
  }
  return tensors;
}

const Outline::Place* Outline::place_of(const Layer& layer) const {
  const auto found = places_.find(&layer);
  return found == places_.end() ? nullptr : &found->second;
}

const Layer& Outline::top_of(const Layer& layer) const {
  const Layer* top = &layer;
  while (const Layer* holder = place_of(*top)->holder) top = holder;
  return *top;
}

const Layer* Outline::find_layer(std::string_view name) const {
  // A layer often shares its name with the Output that reads it.
  const auto merit = [&](const Layer* layer) {
    return std::pair(!does_work(*layer), place_of(*layer)->position);
  };
  const Layer* best = nullptr;
  for (auto [at, end] = layers_by_name_.equal_range(name); at != end; ++at) {
    if (!best || merit(at->second) < merit(best)) best = at->second;
  }
  return best;
}

const Layer* Outline::match(const Layer& other) const {
  if (place_of(other)) return &other;
  const Layer* same_id = model_.find_layer(other.id());
  if (same_id && same_id->name() == other.name() && same_id->type() == other.type()) return same_id;
  for (auto [at, end] = layers_by_name_.equal_range(other.name()); at != end; ++at) {
    if (at->second->type() == other.type()) return at->second;
  }
  return nullptr;
}

const OutputSlot* Outline::match(const OutputSlot& other) const {
  if (place_of(other.layer())) return &other;
  if (!other.name().empty()) {
    const auto found = tensors_by_name_.find(other.name());
    return found == tensors_by_name_.end() ? nullptr : found->second;
  }
  const Layer* layer = match(other.layer());
  return layer ? tensor_of(*layer, other.index()) : nullptr;
}

}  // namespace hunch::editor
