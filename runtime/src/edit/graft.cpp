#include <unordered_map>

#include "base/failure.h"
#include "edit/insert.h"
#include "graph/model_access.h"
#include "tensor/convert.h"

namespace hunch {
namespace {

std::string prefixed(std::string_view prefix, const std::string& name) {
  return name.empty() ? name : text("{}{}", prefix, name);
}

/// Adds a copy of `layer` that has no connections.
Layer& add_twin(Model& target, const Layer& layer, std::string_view prefix) {
  Layer& twin = *unwrap(target.add_layer(
      layer.type(), prefixed(prefix, layer.name()),
      std::vector<OutputSlot*>(static_cast<size_t>(layer.input_count())), layer.output_count()));
  twin.set_flags(layer.flags());
  for (const auto& [name, value] : layer.attributes()) twin.set_attribute(name, value);
  std::vector<std::string> absorbed;
  for (const std::string& name : layer.absorbed()) absorbed.push_back(prefixed(prefix, name));
  ModelAccess::set_absorbed(twin, std::move(absorbed));
  for (int i = 0; i < layer.output_count(); ++i) {
    twin.output(i).set_name(prefixed(prefix, layer.output(i).name()));
    twin.output(i).set_descriptor(layer.output(i).descriptor());
  }
  return twin;
}

void check_types_agree(const Port& port, const OutputSlot& given) {
  const DataType expected = port.descriptor.data_type();
  const DataType found = given.descriptor().data_type();
  if (expected != found && expected != DataType::undefined && found != DataType::undefined) {
    fail(ErrorCode::invalid_argument, "input '{}' should be {}, but is given {}", port.name,
         to_string(expected), to_string(found));
  }
}

/// `given`, with the scale that `port` expects if it is known to have another.
OutputSlot& with_scale_of(const Port& port, OutputSlot& given, Model& model,
                          std::string_view prefix) {
  const TensorDescriptor& has = given.descriptor();
  const TensorDescriptor& wants = port.descriptor;
  if (!differ_in_scale(has, wants)) return given;
  return add_rescaling(model, prefixed(prefix, port.name), given, wants.data_type(),
                       has.quantization(), wants.quantization());
}

}  // namespace

std::vector<OutputSlot*> graft(Model& target, const Model& source,
                               const std::vector<OutputSlot*>& inputs, std::string_view prefix) {
  std::unordered_map<const OutputSlot*, OutputSlot*> slots;
  for (size_t i = 0; const Port& port : source.inputs()) {
    check_types_agree(port, *inputs.at(i));
    slots[&source.find_layer(port.layer_id)->output()] =
        &with_scale_of(port, *inputs[i++], target, prefix);
  }
  std::vector<std::pair<const Layer*, Layer*>> twins;
  for (const Layer* layer : source.layers()) {
    if (layer->type() == "Input" || layer->type() == "Output") continue;
    Layer& twin = *twins.emplace_back(layer, &add_twin(target, *layer, prefix)).second;
    for (int i = 0; i < twin.output_count(); ++i) slots[&layer->output(i)] = &twin.output(i);
  }
  for (const auto& [layer, twin] : twins) {
    for (int i = 0; i < layer->input_count(); ++i) {
      const InputSlot& reader = layer->input(i);
      if (reader.source()) unwrap(slots.at(reader.source())->connect(twin->input(i)));
      if (reader.has_override()) twin->input(i).override_descriptor(reader.descriptor());
    }
  }
  std::vector<OutputSlot*> outputs;
  for (const Port& port : source.outputs()) {
    const OutputSlot* slot = source.find_layer(port.layer_id)->input(0).source();
    if (!slot) fail(ErrorCode::invalid_model, "output '{}' has no source", port.name);
    outputs.push_back(slots.at(slot));
  }
  return outputs;
}

}  // namespace hunch
