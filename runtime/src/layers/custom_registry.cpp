#include "layers/custom_registry.h"

#include "base/failure.h"
#include "graph/describe.h"
#include "graph/model_access.h"
#include "layers/rules.h"

namespace hunch {
namespace {

constexpr char binding_attribute[] = "stand_in.binding";

/// A StandIn carries its type as an attribute, so that it reaches every lowering, in subgraphs too.
/// The attribute is an empty subgraph, and this is its deleter: a place that only this file can
/// fill, and that saving does not write, so no asset can forge a pointer to a kernel.
struct TypeHolder {
  std::shared_ptr<const CustomLayer> type;
  void operator()(const Model* empty) const { delete empty; }
};

std::string text_attribute(const Layer& layer, std::string_view name) {
  return attribute_or<std::string>(layer, name, {});
}

/// Whether `model` holds a StandIn at any depth. Describes in `unbound` those that have no type.
bool bind_types(Model& model, const CustomRegistry& registry, std::vector<std::string>& unbound) {
  bool found = false;
  for (Layer* layer : model.layers()) {
    const bool is_stand_in = layer->type() == "StandIn";
    if (is_stand_in) layer->remove_attribute(binding_attribute);
    for (const auto& [name, graph] : subgraphs_of(*layer)) {
      Model copy = graph.clone();
      if (!bind_types(copy, registry, unbound)) continue;
      layer->set_attribute(name, std::make_shared<const Model>(std::move(copy)));
      found = true;
    }
    if (!is_stand_in) continue;
    found = true;
    if (std::shared_ptr<const CustomLayer> type = registry.find(*layer)) {
      layer->set_attribute(binding_attribute, Subgraph(new Model, TypeHolder{std::move(type)}));
    } else {
      unbound.push_back(describe_stand_in(*layer));
    }
  }
  return found;
}

}  // namespace

void CustomRegistry::add(CustomLayer layer) {
  if (layer.type.empty()) fail(ErrorCode::invalid_argument, "a custom layer needs a type name");
  require_argument(layer.shapes && layer.kernel, "the custom layer type '{}' has no {}", layer.type,
                   layer.shapes ? "kernel" : "shape function");
  // Declared before the lock, so that a replaced type's functions are destroyed outside it.
  auto type = std::make_shared<const CustomLayer>(std::move(layer));
  const std::lock_guard lock(mutex_);
  types_[{type->domain, type->type}].swap(type);
}

std::shared_ptr<const CustomLayer> CustomRegistry::find(const Layer& stand_in) const {
  const std::lock_guard lock(mutex_);
  const auto found = types_.find(
      {text_attribute(stand_in, stand_in_domain), text_attribute(stand_in, stand_in_type)});
  return found == types_.end() ? nullptr : found->second;
}

void bind_stand_ins(Model& model, const CustomRegistry& registry) {
  constexpr size_t max_listed = 16;
  std::vector<std::string> unbound;
  bind_types(model, registry, unbound);
  if (unbound.empty()) return;
  fail(ErrorCode::unsupported, "no custom layer is registered for {}{}",
       join(std::span(unbound).first(std::min(unbound.size(), max_listed)), "; "),
       unbound.size() > max_listed ? text("; and {} more", unbound.size() - max_listed) : "");
}

const CustomLayer& bound_type(const Layer& stand_in) {
  const auto* binding = stand_in.attribute<Subgraph>(binding_attribute);
  const TypeHolder* holder = binding ? std::get_deleter<TypeHolder>(*binding) : nullptr;
  if (!holder) fail(ErrorCode::unsupported, "its type is not registered");
  return *holder->type;
}

std::string describe_stand_in(const Layer& stand_in) {
  const std::string domain = text_attribute(stand_in, stand_in_domain);
  return text("{} (id {}) of the type {}{}{}", describe(stand_in), stand_in.id(), domain,
              domain.empty() ? "" : ".", text_attribute(stand_in, stand_in_type));
}

Result<Layer*> add_stand_in(Model& model, std::string domain, std::string type, std::string name,
                            const std::vector<OutputSlot*>& sources, int output_count) {
  return guarded([&] {
    Layer* layer = unwrap(model.add_layer("StandIn", std::move(name), sources, output_count));
    layer->set_attribute(stand_in_type, std::move(type));
    layer->set_attribute(stand_in_domain, std::move(domain));
    return layer;
  });
}

}  // namespace hunch
