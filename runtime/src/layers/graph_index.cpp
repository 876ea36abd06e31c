#include "layers/graph_index.h"

#include "base/failure.h"

namespace hunch {

GraphIndex::GraphIndex(const Model& model) {
  const std::vector<const Layer*> sorted = unwrap(model.sorted_layers());
  first_cell.reserve(sorted.size());
  for (const Layer* layer : sorted) {
    first_cell[layer] = static_cast<int>(last_read.size());
    last_read.resize(last_read.size() + static_cast<size_t>(layer->output_count()), -1);
    const std::string& type = layer->type();
    if (type == "Input" || type == "Output" || type == "Constant") continue;
    for (int i = 0; i < layer->input_count(); ++i) {
      const OutputSlot* source = layer->input(i).source();
      if (source) last_read[static_cast<size_t>(cell(*source))] = size();
    }
    layers.push_back(layer);
  }
  for (const Port& port : model.inputs()) {
    inputs.push_back(&model.find_layer(port.layer_id)->output());
  }
  for (const Port& port : model.outputs()) {
    outputs.push_back(model.find_layer(port.layer_id)->input(0).source());
    last_read[static_cast<size_t>(cell(*outputs.back()))] = size();
  }
}

}  // namespace hunch
