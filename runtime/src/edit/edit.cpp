// The edits of edit.h.
#include "hunch/edit.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/failure.h"
#include "edit/insert.h"
#include "graph/describe.h"
#include "graph/model_access.h"
#include "graph/notes.h"

namespace hunch {
namespace {

using LayerSet = std::unordered_set<const Layer*>;

const OutputSlot& tensor_named(const Model& model, std::string_view name) {
  std::vector<const OutputSlot*> by_tensor;
  std::vector<const OutputSlot*> by_port;
  std::vector<const OutputSlot*> by_layer;
  for (const Layer* layer : name.empty() ? std::vector<const Layer*>() : model.layers()) {
    if (layer->type() == "Output" && layer->name() == name && layer->input(0).source()) {
      by_port.push_back(layer->input(0).source());
    }
    const bool begins = !layer->name().empty() && name.starts_with(layer->name());
    for (int i = 0; i < layer->output_count(); ++i) {
      if (layer->output(i).name() == name) by_tensor.push_back(&layer->output(i));
      if (begins &&
          ((i == 0 && name == layer->name()) || name == text("{}:{}", layer->name(), i))) {
        by_layer.push_back(&layer->output(i));
      }
    }
  }
  for (const auto* found : {&by_tensor, &by_port, &by_layer}) {
    if (found->size() == 1) return *found->front();
    if (found->empty()) continue;
    fail(ErrorCode::invalid_argument, "'{}' names {} tensors; the first are made by {} and {}",
         name, found->size(), describe((*found)[0]->layer()), describe((*found)[1]->layer()));
  }
  for (const std::vector<Port>& ports : {model.outputs(), model.inputs()}) {
    const std::optional<size_t> found = try_find_port(ports, name);
    if (!found) continue;
    const Layer& end = *model.find_layer(ports[*found].layer_id);
    if (end.output_count() > 0) return end.output();
    if (end.input(0).source()) return *end.input(0).source();
  }
  fail(ErrorCode::invalid_argument, "the model has no tensor, output or layer named '{}'", name);
}

OutputSlot& tensor_named(Model& model, std::string_view name) {
  return const_cast<OutputSlot&>(tensor_named(std::as_const(model), name));
}

/// Null if there is none.
Layer* output_named(Model& model, std::string_view name) {
  const std::vector<Port> ports = model.outputs();
  const std::optional<size_t> found = try_find_port(ports, name);
  return found ? model.find_layer(ports[*found].layer_id) : nullptr;
}

/// What the model declares of a tensor. Importers put an output's declaration on its port.
const TensorDescriptor& declared(const OutputSlot& slot) {
  for (const InputSlot* reader : slot.readers()) {
    if (reader->layer().type() == "Output" && slot.layer().type() != "Input") {
      return reader->descriptor();
    }
  }
  return slot.descriptor();
}

enum class Direction { upstream, downstream };

/// The result includes the layers that the search starts from.
LayerSet reachable(std::vector<const Layer*> pending, Direction direction) {
  LayerSet reached;
  while (!pending.empty()) {
    const Layer* layer = pending.back();
    pending.pop_back();
    if (!reached.insert(layer).second) continue;
    for (int i = 0; direction == Direction::upstream && i < layer->input_count(); ++i) {
      if (const OutputSlot* source = layer->input(i).source()) pending.push_back(&source->layer());
    }
    for (int i = 0; direction == Direction::downstream && i < layer->output_count(); ++i) {
      for (const InputSlot* reader : layer->output(i).readers())
        pending.push_back(&reader->layer());
    }
  }
  return reached;
}

/// Returns the Output layers that `names` ask for.
std::vector<const Layer*> cut_outputs(Model& model, const std::vector<std::string>& names) {
  std::vector<const Layer*> outputs;
  if (names.empty()) {
    for (const Port& port : model.outputs()) outputs.push_back(model.find_layer(port.layer_id));
  }
  for (const std::string& name : names) {
    if (!output_named(model, name)) unwrap(model.add_output(name, tensor_named(model, name)));
    outputs.push_back(output_named(model, name));
  }
  return outputs;
}

/// Returns the Input layers that `inputs` ask for.
std::vector<const Layer*> cut_inputs(Model& model, const std::vector<CutInput>& inputs) {
  std::vector<OutputSlot*> tensors(inputs.size());
  std::ranges::transform(inputs, tensors.begin(),
                         [&](const CutInput& input) { return &tensor_named(model, input.tensor); });
  std::vector<const Layer*> layers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    OutputSlot* slot = tensors[i];
    const TensorDescriptor descriptor = inputs[i].descriptor.value_or(declared(*slot));
    if (slot->layer().type() != "Input") {
      slot = unwrap(model.add_input(inputs[i].tensor, {}));
      unwrap(tensors[i]->move_readers_to(*slot));
      tensors[i]->set_name({});  // its layer may stay for another output
    }
    slot->set_descriptor(descriptor);
    layers.push_back(&slot->layer());
  }
  return layers;
}

/// Calls `change(layer, descriptor)` on a copy of every descriptor, and only then stores them, so
/// that a failure changes nothing.
template <class Change>
void change_descriptors(Model& model, const Change& change) {
  std::vector<std::pair<OutputSlot*, TensorDescriptor>> made;
  std::vector<std::pair<InputSlot*, TensorDescriptor>> overrides;
  for (Layer* layer : model.layers()) {
    for (int i = 0; i < layer->output_count(); ++i) {
      OutputSlot& slot = layer->output(i);
      change(*layer, made.emplace_back(&slot, slot.descriptor()).second);
    }
    for (int i = 0; i < layer->input_count(); ++i) {
      InputSlot& slot = layer->input(i);
      if (!slot.has_override()) continue;
      change(*layer, overrides.emplace_back(&slot, slot.descriptor()).second);
    }
  }
  for (auto& [slot, descriptor] : made) slot->set_descriptor(std::move(descriptor));
  for (auto& [slot, descriptor] : overrides) slot->override_descriptor(std::move(descriptor));
}

/// Gives the ports of `joined` that come from `second` their labels, textures and state.
void join_notes(Model& joined, const Model& second, const std::map<BindingId, BindingId>& ids) {
  const ModelNotes& from = ModelAccess::notes(second);
  ModelNotes& to = ModelAccess::notes(joined);
  to.metadata.insert(from.metadata.begin(), from.metadata.end());
  for (const auto& [id, notes] : from.ports) {
    if (ids.contains(id)) to.ports[ids.at(id)] = notes;
  }
  for (const FeedBack& link : second.feed_backs()) {
    if (!ids.contains(link.input)) continue;
    unwrap(joined.feed_back(ids.at(link.output), ids.at(link.input), link.initial));
  }
}

}  // namespace

Result<OutputSlot*> find_tensor(Model& model, std::string_view name) {
  return guarded([&] { return &tensor_named(model, name); });
}

Result<const OutputSlot*> find_tensor(const Model& model, std::string_view name) {
  return guarded([&] { return &tensor_named(model, name); });
}

Result<BindingId> expose_tensor(Model& model, std::string_view tensor,
                                std::string_view output_name) {
  return guarded([&] {
    return unwrap(model.add_output(std::string(output_name.empty() ? tensor : output_name),
                                   tensor_named(model, tensor)));
  });
}

Result<Model> cut_model(const Model& model, const Cut& cut) {
  return guarded([&] {
    Model part = model.clone();
    std::vector<const Layer*> outputs = cut_outputs(part, cut.outputs);
    const std::vector<const Layer*> inputs = cut_inputs(part, cut.inputs);
    const LayerSet needed = reachable(std::move(outputs), Direction::upstream);
    for (const Layer* input : inputs) {
      if (needed.contains(input)) continue;
      fail(ErrorCode::invalid_argument, "no output of the cut depends on its input '{}'",
           input->name());
    }
    const std::vector<Layer*> layers = part.layers();
    for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
      if (!needed.contains(*layer)) unwrap(part.remove(**layer));
    }
    return part;
  });
}

Result<Model> join_models(const Model& first, const Model& second, const std::vector<Link>& links,
                          std::string_view prefix) {
  return guarded([&] {
    Model joined = first.clone();
    const std::vector<Port> inputs = second.inputs();
    std::vector<OutputSlot*> sources(inputs.size());
    for (const Link& link : links) {
      const size_t index =
          with_context("the second model", [&] { return find_port(inputs, link.input, "input"); });
      if (sources[index])
        fail(ErrorCode::invalid_argument, "input '{}' is linked twice", link.input);
      Layer* port = output_named(joined, link.tensor);
      OutputSlot* source = port ? port->input(0).source() : nullptr;
      if (!source) {
        source =
            with_context("the first model", [&] { return &tensor_named(joined, link.tensor); });
      }
      if (source->descriptor().data_type() == DataType::undefined ||
          declared(*source).is_quantized()) {
        source->set_descriptor(declared(*source));
      }
      sources[index] = source;
    }
    for (const Link& link : links) {
      if (Layer* port = output_named(joined, link.tensor)) unwrap(joined.remove(*port));
    }

    const auto add_port = [](auto added) {
      if (added || added.error().code != ErrorCode::invalid_argument) return unwrap(added);
      fail(ErrorCode::invalid_argument, "{}; give the second model a prefix",
           added.error().message);
    };
    std::map<BindingId, BindingId> ids;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (sources[i]) continue;
      ids[inputs[i].id] = BindingId{ModelAccess::next_ids(joined).binding};
      sources[i] =
          add_port(joined.add_input(text("{}{}", prefix, inputs[i].name), inputs[i].descriptor));
    }
    const std::vector<OutputSlot*> results = graft(joined, second, sources, prefix);
    for (size_t i = 0; const Port& port : second.outputs()) {
      OutputSlot& result = *results[i++];
      ids[port.id] = add_port(joined.add_output(text("{}{}", prefix, port.name), result));
      InputSlot& reader = *result.readers().back();
      if (reader.descriptor() != port.descriptor) reader.override_descriptor(port.descriptor);
    }
    join_notes(joined, second, ids);
    return joined;
  });
}

Status fix_dimension(Model& model, std::string_view name, int64_t extent) {
  return guarded([&] {
    require_argument(extent >= 0, "dimension '{}' cannot have the extent {}", name, extent);
    const auto is_it = [&](const Dimension& d) {
      return d.is_dynamic() && !name.empty() && d.name == name;
    };
    const std::vector<Port> inputs = model.inputs();
    if (std::ranges::none_of(inputs, [&](const Port& port) {
          return std::ranges::any_of(port.descriptor.shape(), is_it);
        })) {
      fail(ErrorCode::invalid_argument, "no input has a dimension named '{}'; the inputs are: {}",
           name, join(inputs, ", ", [](const Port& port) {
             return text("'{}' {}", port.name, to_string(port.descriptor));
           }));
    }
    change_descriptors(model, [&](const Layer&, TensorDescriptor& descriptor) {
      std::vector<Dimension> shape = descriptor.shape();
      std::replace_if(shape.begin(), shape.end(), is_it, Dimension(extent));
      if (descriptor.has_shape()) descriptor.set_shape(std::move(shape));
    });
  });
}

Status set_dimension(Model& model, Binding input, int axis, Dimension dimension) {
  return guarded([&] {
    const Port port = port_of(model.inputs(), input, "input");
    std::vector<Dimension> shape = port.descriptor.shape();
    const auto rank = static_cast<int>(shape.size());
    if (axis < -rank || axis >= rank) {
      fail(ErrorCode::invalid_argument, "input '{}' is {}, so it has no axis {}", port.name,
           to_string(port.descriptor), axis);
    }
    if (dimension.is_dynamic()) dimension.extent = Dimension::dynamic;
    Dimension& changed = shape[static_cast<size_t>(axis < 0 ? axis + rank : axis)];
    const bool outdates = !changed.is_dynamic() && changed.extent != dimension.extent;
    changed = std::move(dimension);

    const Layer* input_layer = model.find_layer(port.layer_id);
    const LayerSet outdated =
        outdates ? reachable({input_layer}, Direction::downstream) : LayerSet();
    change_descriptors(model, [&](const Layer& layer, TensorDescriptor& descriptor) {
      if (&layer == input_layer) {
        descriptor.set_shape(shape);
      } else if (outdated.contains(&layer) && descriptor.has_shape()) {
        descriptor.set_shape(std::vector<Dimension>(descriptor.shape().size()));
      }
    });
  });
}

}  // namespace hunch
