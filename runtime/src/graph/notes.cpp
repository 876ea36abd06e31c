#include "graph/notes.h"

#include <algorithm>

#include "base/failure.h"
#include "graph/model_access.h"
#include "image/image_shape.h"

namespace hunch {
namespace {

void set_texture(Model& model, const Port& port, const char* kind,
                 const std::optional<TextureOptions>& options) {
  if (options) {
    with_context([&] { return text("the texture options of {} '{}'", kind, port.name); },
                 [&] { check_port_options(port.descriptor, *options); });
  }
  ModelAccess::notes(model).ports[port.id].texture = options;
}

void set_tensor_name(Model& model, const Port& port, std::string tensor) {
  ModelAccess::notes(model).ports[port.id].tensor = std::move(tensor);
}

void rename_port(Model& model, const std::vector<Port>& ports, const Binding& binding,
                 const char* kind, std::string name) {
  const Port port = port_of(ports, binding, kind);
  if (name == port.name) return;
  if (name.empty() || std::ranges::count(ports, name, &Port::name) > 0) {
    fail(ErrorCode::invalid_argument, "cannot rename {} '{}' to '{}': the name is {}", kind,
         port.name, name, name.empty() ? "empty" : "taken");
  }
  set_port_name(model, port, std::move(name));
}

bool types_may_agree(DataType a, DataType b) {
  return a == b || a == DataType::undefined || b == DataType::undefined;
}

}  // namespace

// An output's declared shape is only a hint, so a run checks that.
void check_feed_back(const Port& output, const Port& input, const Tensor& initial) {
  const TensorDescriptor& declared = input.descriptor;
  if (!types_may_agree(output.descriptor.data_type(), declared.data_type())) {
    fail(ErrorCode::invalid_argument, "the output is {}, but the input {}",
         to_string(output.descriptor), to_string(declared));
  }
  if (initial.data_type() == DataType::undefined) {
    if (declared.data_type() != DataType::undefined && declared.has_shape()) return;
    fail(ErrorCode::invalid_argument, "the input is {}: give it an initial value",
         to_string(declared));
  }
  if (!types_may_agree(initial.data_type(), declared.data_type()) ||
      !declared.accepts(initial.shape())) {
    fail(ErrorCode::invalid_argument, "the initial value should be {}, but is {} {}",
         to_string(declared), to_string(initial.data_type()), to_string(initial.shape()));
  }
}

void ModelNotes::forget(BindingId port) {
  ports.erase(port);
  std::erase_if(feed_backs, [&](const auto& entry) {
    return entry.second.input == port || entry.second.output == port;
  });
}

void set_port_name(Model& model, const Port& port, std::string name) {
  if (port.tensor.empty()) set_tensor_name(model, port, port.name);
  model.find_layer(port.layer_id)->set_name(std::move(name));
}

std::optional<size_t> try_find_port(std::span<const Port> ports, const Binding& binding) {
  std::optional<size_t> by_tensor;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (!ports[i].matches(binding)) continue;
    if (binding.by_id || ports[i].name == binding.name) return i;
    if (!by_tensor) by_tensor = i;
  }
  return by_tensor;
}

size_t find_port(std::span<const Port> ports, const Binding& binding, const char* kind) {
  if (const std::optional<size_t> found = try_find_port(ports, binding)) return *found;
  fail(ErrorCode::invalid_argument, "the model has no {} {}; its {}s are: {}", kind,
       binding.by_id ? text("with id {}", static_cast<int>(binding.id))
                     : text("named '{}'", binding.name),
       kind, join(ports, ", ", [](const Port& port) { return text("'{}'", port.name); }));
}

Port port_of(const std::vector<Port>& ports, const Binding& binding, const char* kind) {
  return ports[find_port(ports, binding, kind)];
}

Status Model::rename_input(Binding input, std::string name) {
  return guarded([&] { rename_port(*this, inputs(), input, "input", std::move(name)); });
}

Status Model::rename_output(Binding output, std::string name) {
  return guarded([&] { rename_port(*this, outputs(), output, "output", std::move(name)); });
}

Status Model::set_input_tensor_name(Binding input, std::string tensor) {
  return guarded(
      [&] { set_tensor_name(*this, port_of(inputs(), input, "input"), std::move(tensor)); });
}

Status Model::set_output_tensor_name(Binding output, std::string tensor) {
  return guarded(
      [&] { set_tensor_name(*this, port_of(outputs(), output, "output"), std::move(tensor)); });
}

Metadata& Model::metadata() { return ModelAccess::notes(*this).metadata; }
const Metadata& Model::metadata() const { return ModelAccess::notes(*this).metadata; }

Status Model::set_input_texture(Binding input, const std::optional<TextureOptions>& options) {
  return guarded([&] { set_texture(*this, port_of(inputs(), input, "input"), "input", options); });
}

Status Model::set_output_texture(Binding output, const std::optional<TextureOptions>& options) {
  return guarded(
      [&] { set_texture(*this, port_of(outputs(), output, "output"), "output", options); });
}

Status Model::remove_feed_back(Binding input) {
  return guarded(
      [&] { ModelAccess::notes(*this).feed_backs.erase(port_of(inputs(), input, "input").id); });
}

std::vector<FeedBack> Model::feed_backs() const {
  std::vector<FeedBack> links;
  for (const auto& [input, link] : ModelAccess::notes(*this).feed_backs) links.push_back(link);
  return links;
}

}  // namespace hunch
