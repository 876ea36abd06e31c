// The inputs and outputs of models, and of all that is made from them.
#include <algorithm>

#include "capi/objects.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

hunch_port describe_port(const std::vector<KeptPort>& ports, size_t index) {
  check_index(index, ports.size());
  const KeptPort& port = ports[index];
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
  described.labels = port.label_texts.data();
  described.label_count = port.label_texts.size();
  described.has_texture = port.texture.has_value();
  described.is_state = port.is_state;
  return described;
}

hunch_binding find_binding(const std::vector<KeptPort>& ports, const char* name, const char* kind) {
  const auto found =
      std::ranges::find(ports, std::string_view(required(name, "name")), &Port::name);
  if (found == ports.end()) {
    fail(ErrorCode::invalid_argument, "the model has no {} named '{}'; its {}s are: {}", kind, name,
         kind, join(ports, ", ", [](const Port& port) { return text("'{}'", port.name); }));
  }
  return static_cast<hunch_binding>(found->id);
}

}  // namespace

void PortOwner::keep_ports(const Model& model) {
  const std::vector<FeedBack> state = model.feed_backs();
  const auto keep = [&](std::vector<Port> ports, BindingId FeedBack::*end) {
    std::vector<KeptPort> kept;
    kept.reserve(ports.size());
    for (Port& given : ports) {
      KeptPort& port = kept.emplace_back(KeptPort{std::move(given)});
      for (const std::string& label : port.labels) port.label_texts.push_back(label.c_str());
      port.is_state = std::ranges::count(state, port.id, end) > 0;
    }
    return kept;
  };
  inputs = keep(model.inputs(), &FeedBack::input);
  outputs = keep(model.outputs(), &FeedBack::output);
}

const KeptPort* PortOwner::find_port(hunch_binding id) const {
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
    write_struct(port, size, describe_port(ports_of(owner).inputs, index), "port");
  });
}

hunch_status hunch_describe_output(hunch_handle owner, size_t index, hunch_port* port,
                                   size_t size) {
  return call(__func__, [&] {
    write_struct(port, size, describe_port(ports_of(owner).outputs, index), "port");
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
