// What copying and loading a model need beyond the public API: restoring ids and provenance.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Input, Output and Constant, whose slots are fixed.
inline bool is_graph_end(std::string_view type) {
  return type == "Input" || type == "Output" || type == "Constant";
}

/// The graphs that a layer's attributes hold, by the attributes' names. Setting one of those
/// attributes leaves the other entries valid.
inline auto subgraphs_of(const Layer& layer) {
  std::vector<std::pair<const std::string&, const Model&>> found;
  for (const auto& [name, value] : layer.attributes()) {
    const Subgraph* graph = std::get_if<Subgraph>(&value);
    if (graph != nullptr && *graph) found.emplace_back(name, **graph);
  }
  return found;
}

/// Whether `holds` is true of the layer, or of any inside its subgraphs.
inline bool is_or_contains(const Layer& layer, bool (*holds)(const Layer&)) {
  for (const auto& [name, graph] : subgraphs_of(layer)) {
    for (const Layer* inner : graph.layers()) {
      if (is_or_contains(*inner, holds)) return true;
    }
  }
  return holds(layer);
}

/// The ids that a model will give out next.
struct NextIds {
  uint32_t layer = 1;
  int32_t binding = 0;
};

struct ModelNotes;

struct ModelAccess {
  static ModelNotes& notes(Model& model);
  static const ModelNotes& notes(const Model& model);

  /// Called before the layer's attributes or connections change.
  static void note_edit(const Layer& layer);

  /// As the Model's own, for a caller that knows `name` to be free. Checking that reads every port.
  static OutputSlot& add_input(Model& model, std::string name, TensorDescriptor descriptor);
  /// Unless it is blank, `declared` overrides the descriptor of `source` for the port.
  static BindingId add_output(Model& model, std::string name, OutputSlot& source,
                              TensorDescriptor declared = {});

  static NextIds next_ids(const Model& model);
  static void set_next_ids(Model& model, NextIds ids);

  /// Adds a layer without connections. `id` must be above that of every layer in `model`. `binding`
  /// is used by an Input or Output, whose name and binding the caller has checked to be unique.
  /// Throws a Failure if the slots don't suit the type.
  static Layer& restore_layer(Model& model, uint32_t id, std::string type, std::string name,
                              int inputs, int outputs, BindingId binding);

  static void set_absorbed(Layer& layer, std::vector<std::string> names) {
    layer.absorbed_ = std::move(names);
  }
};

}  // namespace hunch
