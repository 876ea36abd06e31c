#include "onnx/operators.h"

#include <algorithm>
#include <set>

#include "hunch/custom_layer.h"
#include "internal.h"
#include "onnx/tensors.h"

namespace hunch::onnx {
namespace {

/// Operators that changed by opset 7, and the opset in which they last did.
constexpr std::pair<Name, int64_t> oldest_opsets[] = {
    {"Abs", 6},
    {"Add", 7},
    {"And", 7},
    {"AveragePool", 7},
    {"BatchNormalization", 7},
    {"Cast", 6},
    {"Ceil", 6},
    {"Clip", 6},
    {"Concat", 4},
    {"Div", 7},
    {"Dropout", 7},
    {"Elu", 6},
    {"Equal", 7},
    {"Exp", 6},
    {"Floor", 6},
    {"GRU", 7},
    {"Gemm", 7},
    {"GlobalLpPool", 2},
    {"Greater", 7},
    {"HardSigmoid", 6},
    {"InstanceNormalization", 6},
    {"LSTM", 7},
    {"LeakyRelu", 6},
    {"Less", 7},
    {"Log", 6},
    {"LpPool", 2},
    {"Max", 6},
    {"Mean", 6},
    {"Min", 6},
    {"Mul", 7},
    {"Neg", 6},
    {"Or", 7},
    {"PRelu", 7},
    {"Pad", 2},
    {"Pow", 7},
    {"RNN", 7},
    {"Reciprocal", 6},
    {"Relu", 6},
    {"Reshape", 5},
    {"Selu", 6},
    {"Sigmoid", 6},
    {"Split", 2},
    {"Sqrt", 6},
    {"Sub", 7},
    {"Sum", 6},
    {"Tanh", 6},
    {"Tile", 6},
    {"Upsample", 7},
    {"Xor", 7},
};

std::span<const Rewrite> rewrites_of(Name domain) {
  if (domain.empty()) return upgrades();
  if (domain == "com.microsoft") return onnx_runtime_rewrites();
  return {};
}

Name domain_name(Name domain) { return domain.empty() ? "ai.onnx" : domain; }

int64_t named_opset(const NodeProto& node, const Opsets& opsets) {
  const auto found = opsets.find(node.domain);
  if (found == opsets.end() || found->second < 1) {
    fail(ErrorCode::bad_format, "the file is truncated or damaged: it names no opset for {}",
         domain_name(node.domain));
  }
  return found->second;
}

int64_t checked_opset(const NodeProto& node, const Opsets& opsets) {
  const int64_t opset = named_opset(node, opsets);
  const int64_t newest = node.domain.empty() ? newest_opset : 1;
  require_supported(opset <= newest, "opset {} of {} is too new; export the model with {} or older",
                    opset, domain_name(node.domain), newest);
  for (const auto& [type, oldest] : oldest_opsets) {
    if (opset < oldest && type == node.type) {
      fail(ErrorCode::unsupported,
           "opset {} is too old for this operator; export the model with 7 or newer", opset);
    }
  }
  return opset;
}

/// Tools that quantise or simplify a model put their own name in, but keep that of its graph.
bool is_from_pytorch(const ModelProto& model) {
  const Name graph = model.graph.name;
  return model.producer == "pytorch" || graph == "main_graph" || graph == "torch_jit" ||
         graph == "torch-jit-export";
}

}  // namespace

bool is_supported(const NodeProto& node) {
  if (node.domain.empty() && node.type != "StandIn" && find_layer_type(node.type)) return true;
  const std::span<const Rewrite> rewrites = rewrites_of(node.domain);
  return std::ranges::find(rewrites, node.type, &Rewrite::type) != rewrites.end();
}

void check_operators(const ModelProto& model) {
  std::map<std::pair<Name, Name>, size_t> unsupported;
  std::set<const FunctionProto*> called;
  std::vector<const std::vector<NodeProto>*> pending{&model.graph.nodes};
  const auto add_subgraphs = [&](const std::vector<AttributeProto>& attributes) {
    for (const AttributeProto& attribute : attributes) {
      if (attribute.graph) pending.push_back(&attribute.graph->nodes);
    }
  };
  while (!pending.empty()) {
    const std::vector<NodeProto>& nodes = *pending.back();
    pending.pop_back();
    for (const NodeProto& node : nodes) {
      add_subgraphs(node.attributes);
      const FunctionProto* function = model.find_function(node);
      if (!function && !is_supported(node)) ++unsupported[{domain_name(node.domain), node.type}];
      if (function && called.insert(function).second) {
        pending.push_back(&function->nodes);
        add_subgraphs(function->defaults);
      }
    }
  }
  if (unsupported.empty()) return;
  fail(ErrorCode::unsupported, "unsupported operator{}: {}", unsupported.size() == 1 ? "" : "s",
       join(unsupported, ", ", [](const auto& entry) {
         const auto& [key, count] = entry;
         return text("{} ({}, {} node{})", key.second, key.first, count, count == 1 ? "" : "s");
       }));
}

void upgrade(Draft& draft, const NodeProto& node, const Opsets& opsets, const ModelProto& model) {
  const int64_t opset = checked_opset(node, opsets);
  draft.from_pytorch = is_from_pytorch(model);
  for (const auto& [name, value] : draft.attributes) {
    // This refuses element types that Hunch lacks. What 0 means is for the layer to say.
    const auto* type = std::get_if<int64_t>(&value);
    if (type && *type != 0 && names_result_type(name)) to_data_type(*type);
  }
  for (const Rewrite& rewrite : rewrites_of(node.domain)) {
    if (opset > rewrite.last_opset || rewrite.type != node.type) continue;
    draft.expect_inputs(rewrite.required_inputs, rewrite.most_inputs);
    return rewrite.apply(draft);
  }
}

void name_stand_in(Draft& draft, const NodeProto& node, const Opsets& opsets) {
  for (const auto& [name, value] : draft.attributes) {
    require_supported(!name.starts_with("stand_in."), "the attribute name '{}' is reserved", name);
  }
  draft.attributes[stand_in_domain] = std::string(node.domain);
  draft.attributes[stand_in_type] = std::string(node.type);
  draft.attributes[stand_in_version] = named_opset(node, opsets);
}

}  // namespace hunch::onnx
