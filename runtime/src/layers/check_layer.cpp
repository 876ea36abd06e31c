#include "layers/check_layer.h"

#include <algorithm>
#include <map>

#include "base/limit_checks.h"
#include "graph/model_access.h"
#include "layers/lowering.h"

namespace hunch {
namespace {

const char* to_string(AttributeKind kind) {
  constexpr const char* names[] = {"an integer",         "a float",          "a string",
                                   "a list of integers", "a list of floats", "a list of strings",
                                   "a tensor",           "a subgraph"};
  return names[static_cast<size_t>(kind)];
}

const LayerTypeInfo* find_signature(const std::string& type) {
  static const LayerTypeInfo ends[] = {
      {"Input", "", {}, {{"value"}}, {}},
      {"Output", "", {{"value"}}, {}, {}},
      {"Constant", "", {}, {{"value"}}, {required_attribute("value", AttributeKind::tensor)}}};
  for (const LayerTypeInfo& end : ends) {
    if (end.name == type) return &end;
  }
  return find_layer_type(type);
}

void check_count(const char* what, int count, const std::vector<OperandInfo>& operands) {
  const auto most = static_cast<int>(operands.size());
  require(count <= most || (most > 0 && operands.back().variadic),
          "takes at most {} {}, but has {}", most, what, count);
}

void check_operands(const Layer& layer, const LayerTypeInfo& type) {
  check_count("inputs", layer.input_count(), type.inputs);
  check_count("outputs", layer.output_count(), type.outputs);
  const auto listed = static_cast<int>(type.inputs.size());
  for (int i = 0; i < std::max(listed, layer.input_count()); ++i) {
    const OperandInfo& input = type.inputs[static_cast<size_t>(std::min(i, listed - 1))];
    require(input.optional || (i < layer.input_count() && layer.input(i).source()),
            "input {} ({}) is not connected", i, input.name);
  }
  require(layer.output_count() > 0 || type.outputs.empty() || type.outputs[0].optional,
          "has no output");
}

void check_attributes(const Layer& layer, const LayerTypeInfo& type) {
  for (const Attribute& attribute : layer.attributes()) {
    const auto info = std::ranges::find(type.attributes, attribute.name, &AttributeInfo::name);
    if (info != type.attributes.end()) {
      const auto kind = static_cast<AttributeKind>(attribute.value.index());
      require(kind == info->kind, "attribute '{}' should be {}, but is {}", attribute.name,
              to_string(info->kind), to_string(kind));
    } else if (type.name != "StandIn") {  // whose other attributes are for its custom type to check
      fail(ErrorCode::unsupported, "has the unknown attribute '{}'", attribute.name);
    }
    const auto* graph = std::get_if<Subgraph>(&attribute.value);
    const auto* tensor = std::get_if<Tensor>(&attribute.value);
    require((!graph || *graph) && (!tensor || tensor->data_type() != DataType::undefined),
            "attribute '{}' is empty", attribute.name);
  }
  for (const AttributeInfo& info : type.attributes) {
    require(!info.required || layer.find_attribute(info.name), "needs the attribute '{}'",
            info.name);
  }
}

void collect_layers(const Model& model, const Limits& limits, int depth,
                    std::vector<const Layer*>& all) {
  check_subgraph_depth(limits, depth);
  for (const Layer* layer : model.layers()) {
    all.push_back(layer);
    check_layer_count(limits, all.size());
    for (const auto& [name, graph] : subgraphs_of(*layer))
      collect_layers(graph, limits, depth + 1, all);
  }
}

}  // namespace

void check_layer(const Layer& layer) {
  with_context([&] { return describe(layer); },
               [&] {
                 const LayerTypeInfo* type = find_signature(layer.type());
                 if (!type) fail(ErrorCode::unsupported, "this layer type is not supported");
                 check_operands(layer, *type);
                 check_attributes(layer, *type);
               });
}

void check_layers(const Model& model, const Limits& limits) {
  std::vector<const Layer*> layers;
  collect_layers(model, limits, 0, layers);
  const Status checked = guarded([&] {
    for (const Layer* layer : layers) check_layer(*layer);
  });
  if (checked) return;
  std::map<std::string, const Layer*> unknown;
  for (const Layer* layer : layers) {
    if (!find_signature(layer->type())) unknown.emplace(layer->type(), layer);
  }
  if (unknown.empty()) unwrap(checked);
  fail(ErrorCode::unsupported, "unsupported layer types: {}",
       join(unknown, ", ", [](const auto& entry) { return describe(*entry.second); }));
}

}  // namespace hunch
