// A model that no longer changes, with its layers and tensors indexed through all subgraphs.
#pragma once

#include <map>
#include <unordered_map>

#include "hunch/model.h"

namespace hunch::editor {

/// Anything but an Input, Output or Constant.
bool does_work(const Layer& layer);
/// Its name, or else its type.
std::string_view title_of(const Layer& layer);
/// Its name, or else that of its layer.
std::string title_of(const OutputSlot& tensor);
/// For a StandIn, the operator that it stands for.
std::string operator_of(const Layer& layer);
/// The tensor to show for a layer: the one that it makes or, for an Output, reads. May be null.
const OutputSlot* tensor_of(const Layer& layer, int output = 0);

/// Any number of threads may read it. Pointers to its layers identify them while it lives.
class Outline {
 public:
  struct Place {
    const Model* graph = nullptr;
    const Layer* holder = nullptr;  // the layer whose subgraph that is; null at the top
    size_t position = 0;            // in `layers`
  };

  /// Throws on a cycle.
  explicit Outline(Model model);

  const Model& model() const { return model_; }
  /// Each after its sources, and after the layers of its subgraphs.
  std::span<const Layer* const> layers() const { return layers_; }
  /// What the layers that do work make, in the same order.
  std::vector<const OutputSlot*> computed_tensors() const;

  /// The Input or Output layer of one of the model's ports.
  const Layer& layer_of(const Port& port) const { return *model_.find_layer(port.layer_id); }
  /// Null for a layer of another model.
  const Place* place_of(const Layer& layer) const;
  /// The layer itself, or the one at the top that holds it.
  const Layer& top_of(const Layer& layer) const;

  /// These return null if there is none.
  const Layer* find_layer(std::string_view name) const;
  /// What corresponds to a layer or tensor of another version of the model, going by names.
  const Layer* match(const Layer& other) const;
  const OutputSlot* match(const OutputSlot& other) const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, size_t> operator_counts;
  size_t working_layers = 0;
  size_t weight_count = 0;
  size_t weight_bytes = 0;

 private:
  void add(const Model& graph, const Layer* holder);
  void add_up();

  Model model_;
  std::vector<const Layer*> layers_;
  std::unordered_map<const Layer*, Place> places_;
  std::unordered_multimap<std::string_view, const Layer*> layers_by_name_;
  std::unordered_map<std::string_view, const OutputSlot*> tensors_by_name_;
};

}  // namespace hunch::editor
