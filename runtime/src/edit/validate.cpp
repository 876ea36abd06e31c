// `validate` and `visit_layers`: the walks of edit.h that only read.
#include <algorithm>

#include "base/failure.h"
#include "graph/notes.h"
#include "layers/custom_registry.h"
#include "layers/table.h"
#include "passes/checks.h"
#include "worker/context_state.h"

namespace hunch {
namespace {

using Kind = Finding::Kind;

void check_examples(const std::vector<Port>& ports, const std::vector<ExampleInput>& examples) {
  for (const auto& [name, value] : examples) {
    const TensorDescriptor& declared = ports[find_port(ports, name, "input")].descriptor;
    const DataType type = declared.data_type();
    if (size_of(value.type) == 0 || (type != DataType::undefined && type != value.type) ||
        !declared.accepts(value.shape)) {
      fail(ErrorCode::invalid_argument, "input '{}' should be {}, but its example is {} {}", name,
           to_string(declared), to_string(value.type), to_string(value.shape));
    }
  }
}

std::vector<Attribute> attributes_with_defaults(const Layer& layer) {
  std::vector<Attribute> all(layer.attributes().begin(), layer.attributes().end());
  const LayerTypeInfo* type = find_layer_type(layer.type());
  if (!type) return all;
  for (const AttributeInfo& info : type->attributes) {
    if (!info.default_value || layer.find_attribute(info.name)) continue;
    all.insert(std::ranges::lower_bound(all, info.name, {}, &Attribute::name),
               {info.name, *info.default_value});
  }
  return all;
}

void visit_graph(const Model& graph, const VisitedLayer* parent,
                 const std::function<void(const VisitedLayer&)>& visitor) {
  for (const Layer* layer : unwrap(graph.sorted_layers())) {
    const std::vector<Attribute> attributes = attributes_with_defaults(*layer);
    std::vector<const Tensor*> constants;
    for (int i = 0; i < layer->input_count(); ++i) {
      const OutputSlot* source = layer->input(i).source();
      constants.push_back(source ? source->layer().constant() : nullptr);
    }
    const VisitedLayer visited{*layer, attributes, constants, parent};
    visitor(visited);
    for (const Attribute& attribute : attributes) {
      const auto* subgraph = std::get_if<Subgraph>(&attribute.value);
      if (subgraph && *subgraph) visit_graph(**subgraph, &visited, visitor);
    }
  }
}

}  // namespace

bool Finding::is_error() const {
  return kind != Kind::trial_mismatch && kind != Kind::unchecked && kind != Kind::unused;
}

Result<std::vector<Finding>> validate(const Model& model, const ValidateOptions& options) {
  return guarded([&] {
    check_examples(model.inputs(), options.inputs);
    const CustomRegistry* registry =
        options.context ? ContextAccess::state(*options.context)->custom_layers.get() : nullptr;
    const Limits limits =
        options.context ? ContextAccess::state(*options.context)->options.limits : Limits();
    Model copy = model.clone();
    Structure structure = check_structure(copy, registry, limits);
    std::vector<Finding> findings = std::move(structure.findings);
    if (structure.too_deep) return findings;
    if (registry) {
      // Types that are not registered are among the findings already.
      const Status bound = guarded([&] { bind_stand_ins(copy, *registry); });
      if (!bound && bound.error().code != ErrorCode::unsupported) unwrap(bound);
    }
    std::ranges::move(check_shapes(structure.sound, options.inputs, limits),
                      std::back_inserter(findings));
    std::ranges::stable_sort(findings, {}, &Finding::layer_id);
    return findings;
  });
}

Status visit_layers(const Model& model, const std::function<void(const VisitedLayer&)>& visitor) {
  return guarded([&] {
    if (!visitor) fail(ErrorCode::invalid_argument, "the visitor is empty");
    visit_graph(model, nullptr, visitor);
  });
}

}  // namespace hunch
