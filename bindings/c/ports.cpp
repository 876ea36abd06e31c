// The inputs and outputs of models, and of all that is made from them.
#include <algorithm>

#include "bindings/c/objects.h"
#include "internal.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

hunch_port describe_port(const PortOwner& owner, std::vector<Port> PortOwner::*kind, size_t index) {
  check_index(index, (owner.*kind).size());
  const Port& port = (owner.*kind)[index];
  const PortExtras& extras = owner.extras.at(port.id);
  const TensorDescriptor& tensor = port.descriptor;
  const bool has_rank = tensor.has_shape() && tensor.shape().size() <= max_rank;
  hunch_port described{port.name.c_str(), static_cast<hunch_binding>(port.id),
                       static_cast<int32_t>(tensor.data_type()),
                       static_cast<int32_t>(tensor.layout()),
                       has_rank ? static_cast<int32_t>(tensor.shape().size()) : -1};
  for (int axis = 0; axis < described.rank; ++axis) {
    const Dimension& dimension = tensor.shape()[static_cast<size_t>(axis)];
    described.shape[axis] = dimension.is_dynamic() ? -1 : dimension.extent;
    described.dimension_names[axis] = dimension.name.c_str();
  }
  described.labels = extras.labels.data();
  described.label_count = extras.labels.size();
  described.has_texture = port.texture.has_value();
  described.is_state = extras.is_state;
  described.tensor = port.tensor.c_str();
  described.scales = tensor.quantization().scales.data();
  described.zero_points = extras.zero_points.data();
  described.scale_count = static_cast<int32_t>(extras.zero_points.size());
  const int axis = tensor.quantization().axis.value_or(0);
  described.quantization_axis = described.scale_count <= 1 ? -1
                                : axis < 0                 ? axis + described.rank
                                                           : axis;
  return described;
}

hunch_binding find_binding(const std::vector<Port>& ports, const char* name, const char* kind) {
  return static_cast<hunch_binding>(ports[find_port(ports, required(name, "name"), kind)].id);
}

PortExtras extras_of(const Port& port) {
  PortExtras extras;
  for (const std::string& label : port.labels) extras.labels.push_back(label.c_str());
  if (port.descriptor.is_quantized()) {
    const Quantization& quantization = port.descriptor.quantization();
    extras.zero_points = quantization.zero_points;
    const int64_t shared = extras.zero_points.empty() ? 0 : extras.zero_points.front();
    extras.zero_points.resize(quantization.scales.size(), shared);
  }
  return extras;
}

}  // namespace

void PortOwner::keep_ports(const Model& model) {
  inputs = model.inputs();
  outputs = model.outputs();
  extras.clear();
  for (const auto* ports : {&inputs, &outputs}) {
    for (const Port& port : *ports) extras[port.id] = extras_of(port);
  }
  for (const FeedBack& link : model.feed_backs()) {
    extras[link.input].is_state = extras[link.output].is_state = true;
  }
}

const Port* PortOwner::find_port(hunch_binding id) const {
  for (const auto* ports : {&inputs, &outputs}) {
    const auto found = std::ranges::find(*ports, BindingId{id}, &Port::id);
    if (found != ports->end()) return &*found;
  }
  return nullptr;
}

hunch_status hunch_count_ports(hunch_handle owner, size_t* inputs, size_t* outputs) {
  return call(__func__, [&] {
    const PortOwner& ports = ports_of(owner);
    result(inputs, "inputs") = ports.inputs.size();
    result(outputs, "outputs") = ports.outputs.size();
  });
}

hunch_status hunch_describe_input(hunch_handle owner, size_t index, hunch_port* port, size_t size) {
  return call(__func__, [&] {
    write_struct(port, size, describe_port(ports_of(owner), &PortOwner::inputs, index), "port");
  });
}

hunch_status hunch_describe_output(hunch_handle owner, size_t index, hunch_port* port,
                                   size_t size) {
  return call(__func__, [&] {
    write_struct(port, size, describe_port(ports_of(owner), &PortOwner::outputs, index), "port");
  });
}

hunch_status hunch_find_input(hunch_handle owner, const char* name, hunch_binding* input) {
  return call(__func__, [&] {
    result(input, "input") = find_binding(ports_of(owner).inputs, name, "input");
  });
}

hunch_status hunch_find_output(hunch_handle owner, const char* name, hunch_binding* output) {
  return call(__func__, [&] {
    result(output, "output") = find_binding(ports_of(owner).outputs, name, "output");
  });
}
