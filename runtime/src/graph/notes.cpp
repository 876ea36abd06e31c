#include "graph/notes.h"

#include <algorithm>

#include "base/failure.h"
#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "texture/checks.h"

namespace hunch {
namespace {

Port port_of(const std::vector<Port>& ports, const Binding& binding, const char* kind) {
  return ports[find_port(ports, binding, kind)];
}

void set_texture(Model& model, const Port& port, const char* kind,
                 const std::optional<TextureOptions>& options) {
  if (options) {
    with_context([&] { return text("the texture options of {} '{}'", kind, port.name); },
                 [&] { check_options(*options); });
  }
  ModelAccess::notes(model).ports[port.id].texture = options;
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

size_t find_port(std::span<const Port> ports, const Binding& binding, const char* kind) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (ports[i].matches(binding)) return i;
  }
  fail(ErrorCode::invalid_argument, "the model has no {} {}; its {}s are: {}", kind,
       binding.by_id ? text("with id {}", static_cast<int>(binding.id))
                     : text("named '{}'", binding.name),
       kind, join(ports, ", ", [](const Port& port) { return text("'{}'", port.name); }));
}

Shape default_state_shape(const Port& input) {
  std::vector<int64_t> extents;
  for (const Dimension& dimension : input.descriptor.shape()) {
    extents.push_back(dimension.is_dynamic() ? 1 : dimension.extent);
  }
  return Shape(extents);
}

Tensor initial_state(const FeedBack& link, const Port& input, const Limits& limits) {
  if (link.initial.data_type() != DataType::undefined) return link.initial;
  const auto zeros = [&] {
    const Shape shape = default_state_shape(input);
    check_tensor_size(limits, input.descriptor.data_type(), shape);
    return unwrap(Tensor::zeros(input.descriptor.data_type(), shape));
  };
  return with_context([&] { return text("the initial value of input '{}'", input.name); }, zeros);
}

Metadata& Model::metadata() { return ModelAccess::notes(*this).metadata; }
const Metadata& Model::metadata() const { return ModelAccess::notes(*this).metadata; }

Status Model::set_labels(Binding output, std::vector<std::string> labels) {
  return guarded([&] {
    const BindingId id = port_of(outputs(), output, "output").id;
    ModelAccess::notes(*this).ports[id].labels = std::move(labels);
  });
}

Status Model::set_input_texture(Binding input, const std::optional<TextureOptions>& options) {
  return guarded([&] { set_texture(*this, port_of(inputs(), input, "input"), "input", options); });
}

Status Model::set_output_texture(Binding output, const std::optional<TextureOptions>& options) {
  return guarded(
      [&] { set_texture(*this, port_of(outputs(), output, "output"), "output", options); });
}

Status Model::feed_back(Binding output, Binding input, Tensor initial) {
  return guarded([&] {
    const Port from = port_of(outputs(), output, "output");
    const Port to = port_of(inputs(), input, "input");
    auto& links = ModelAccess::notes(*this).feed_backs;
    with_context([&] { return text("cannot feed output '{}' back into '{}'", from.name, to.name); },
                 [&] {
                   check_feed_back(from, to, initial);
                   for (const auto& [id, link] : links) {
                     if (link.output != from.id || id == to.id) continue;
                     fail(ErrorCode::invalid_argument, "it feeds input '{}' already",
                          port_of(inputs(), id, "input").name);
                   }
                 });
    links[to.id] = {from.id, to.id, std::move(initial)};
  });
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
