// Walks ONNX's graphs: resolves names, inlines functions, and turns each node into layers.
#include "onnx/build_model.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "hunch/layer_types.h"
#include "internal.h"
#include "onnx/frame.h"
#include "onnx/operators.h"
#include "onnx/tensors.h"

namespace hunch::onnx {
namespace {

/// Estimates of what a layer takes in memory.
constexpr size_t bytes_per_slot = 256;
constexpr size_t bytes_per_name = 32;

struct NameScope;

/// An attribute, and the scope in which it was written: a graph reads that scope's names.
struct BoundAttribute {
  const AttributeProto* proto;
  const NameScope* scope;
};
using BoundAttributes = std::map<Name, BoundAttribute>;

/// One use of a function.
struct FunctionCall {
  const FunctionProto* function;
  const FunctionCall* caller;
  BoundAttributes attributes;
};

/// The names of one graph or one inlined function body.
struct NameScope {
  Frame* frame;
  const Opsets* opsets;
  const NameScope* parent = nullptr;  // whose names are visible too
  const FunctionCall* call = nullptr;
  std::string prefix;  // keeps the names of different calls apart
  std::unordered_map<Name, FrameTensor> values;
  std::unordered_map<Name, const ValueInfoProto*> hints;
  std::unordered_map<Name, std::string> results;  // a function's outputs, as its caller names them

  void define(Name name, const FrameTensor& value) {
    require(values.emplace(name, value).second, "tensor '{}' is defined twice", name);
  }

  FrameTensor find(Name name) const {
    if (name.empty()) return {};
    for (const NameScope* scope = this; scope; scope = scope->parent) {
      const auto found = scope->values.find(name);
      if (found != scope->values.end()) return found->second;
    }
    fail(ErrorCode::invalid_model, "no input, initializer or node makes tensor '{}'", name);
  }

  std::string tensor_name(Name name) const {
    const auto result = results.find(name);
    return result == results.end() ? text("{}{}", prefix, name) : result->second;
  }

  std::string layer_name(const NodeProto& node) const {
    if (!node.name.empty()) return text("{}{}", prefix, node.name);
    const auto output = std::ranges::find_if_not(node.outputs, &Name::empty);
    return text("{}{}_{}", prefix, node.type, output == node.outputs.end() ? Name() : *output);
  }
};

template <class Body>
decltype(auto) within(std::string_view kind, Name name, Body&& body) {
  return with_context([&] { return text("{} '{}'", kind, name); }, body);
}

/// Resolves references to the enclosing function's attributes. One that the call did not give, and
/// that has no default, leaves the node's attribute absent.
BoundAttributes bind_attributes(const NodeProto& node, const NameScope& scope) {
  BoundAttributes bound;
  for (const AttributeProto& attribute : node.attributes) {
    BoundAttribute source{&attribute, &scope};
    if (!attribute.reference.empty()) {
      require(scope.call != nullptr, "attribute '{}' refers to '{}' outside any function",
              attribute.name, attribute.reference);
      const auto found = scope.call->attributes.find(attribute.reference);
      if (found == scope.call->attributes.end()) continue;
      source = found->second;
    }
    require(bound.emplace(attribute.name, source).second, "attribute '{}' is given twice",
            attribute.name);
  }
  return bound;
}

/// Without unnamed outputs at the end, unless their number means something, as in Split.
int count_outputs(const NodeProto& node) {
  const LayerTypeInfo* info = find_layer_type(node.type);
  const bool is_variadic = info && !info->outputs.empty() && info->outputs.back().variadic;
  size_t count = node.outputs.size();
  while (!is_variadic && count > 1 && node.outputs[count - 1].empty()) --count;
  if (count == 0) fail(ErrorCode::invalid_model, "it has no outputs");
  return static_cast<int>(count);
}

void append_captures(Draft& draft, const Captures& captures) {
  if (draft.type == "If") draft.expect_inputs(1, 1);
  if (draft.type == "Loop" && draft.inputs.size() < 2) draft.inputs.resize(2);
  if (draft.type == "Loop" || draft.type == "Scan") {
    require(draft.attributes.try_emplace("captures", std::ssize(captures.slots)).second,
            "unknown attribute 'captures'");
  }
  draft.inputs.insert(draft.inputs.end(), captures.slots.begin(), captures.slots.end());
}

void check_call(const NodeProto& node, const FunctionCall& call) {
  const FunctionProto& function = *call.function;
  for (const FunctionCall* outer = call.caller; outer; outer = outer->caller) {
    require(outer->function != &function, "function '{}' is recursive", node.type);
  }
  require(node.inputs.size() <= function.inputs.size() &&
              node.outputs.size() <= function.outputs.size(),
          "expected at most {} inputs and {} outputs, found {} and {}", function.inputs.size(),
          function.outputs.size(), node.inputs.size(), node.outputs.size());
  for (const auto& entry : call.attributes) {
    if (std::ranges::count(function.parameters, entry.first) == 0 &&
        std::ranges::count(function.defaults, entry.first, &AttributeProto::name) == 0) {
      fail(ErrorCode::invalid_model, "unknown attribute '{}'", entry.first);
    }
  }
}

class GraphConverter {
 public:
  GraphConverter(const ModelProto& file, std::string_view folder, const Limits& limits)
      : file_(file), budget_(limits), tensors_(folder, budget_) {}

  void add_graph(const GraphProto& graph, NameScope& scope) {
    Frame& frame = *scope.frame;
    const auto descriptor = frame.is_main() ? port_descriptor : hint_descriptor;
    frame.model().set_name(std::string(graph.name));
    charge(scope, graph.inputs.size() + graph.initializers.size() + graph.outputs.size());

    budget_.add_layers(graph.initializers.size() + graph.outputs.size());

    scope.values.reserve(graph.inputs.size() + graph.initializers.size() + graph.nodes.size());

    // Old files list every initializer as an input too.
    std::unordered_set<Name> constants(graph.initializers.size());
    for (const StoredTensor& stored : graph.initializers) constants.insert(stored.values.name);
    for (const ValueInfoProto& input : graph.inputs) {
      if (constants.contains(input.name)) continue;
      within("input", input.name, [&] {
        budget_.add_layers(1);
        if (frame.is_main() && !input.non_tensor) to_data_type(input.data_type);
        OutputSlot& slot = frame.add_input(scope.tensor_name(input.name), descriptor(input));
        scope.define(input.name, {&frame, &slot});
      });
    }
    for (const StoredTensor& stored : graph.initializers) {
      const Name name = stored.values.name;
      within("initializer", name, [&] {
        OutputSlot& slot =
            frame.model().add_constant(scope.tensor_name(name), tensors_.get(stored));
        scope.define(name, {&frame, &slot});
      });
    }

    add_nodes(graph.nodes, graph.value_info, scope);

    if (graph.outputs.empty()) fail(ErrorCode::invalid_model, "the graph has no outputs");
    for (const ValueInfoProto& output : graph.outputs) {
      within("output", output.name, [&] {
        OutputSlot* source = frame.reach(scope.find(output.name));
        if (!source) fail(ErrorCode::invalid_model, "it has no value");
        frame.add_output(scope.tensor_name(output.name), *source, descriptor(output));
      });
    }
  }

 private:
  void add_nodes(const std::vector<NodeProto>& nodes, const std::vector<ValueInfoProto>& hints,
                 NameScope& scope) {
    check_subgraph_depth(budget_.limits, depth_++);
    charge(scope, 0, hints.size() * bytes_per_name);
    for (const ValueInfoProto& hint : hints) scope.hints[hint.name] = &hint;
    for (const NodeProto* node : sort_nodes(nodes)) {
      const std::string name = scope.layer_name(*node);
      within(node->type, name, [&] {
        budget_.add_layers(1);
        charge(scope, 2 + node->inputs.size() + node->outputs.size(), name.size());
        if (const FunctionProto* function = file_.find_function(*node)) {
          inline_call(*node, name, *function, scope);
        } else {
          add_layers(*node, name, scope);
        }
      });
    }
    --depth_;
  }

  void add_layers(const NodeProto& node, const std::string& name, NameScope& scope) {
    Frame& frame = *scope.frame;
    const bool supported = is_supported(node);
    Draft draft(frame.model(), supported ? std::string(node.type) : "StandIn", name,
                count_outputs(node));
    for (const Name input : node.inputs) draft.inputs.push_back(frame.reach(scope.find(input)));
    while (!draft.inputs.empty() && !draft.inputs.back()) draft.inputs.pop_back();
    add_attributes(node, scope, draft);
    if (supported) {
      upgrade(draft, node, *scope.opsets, file_);
    } else {
      name_stand_in(draft, node, *scope.opsets);
    }

    const std::vector<OutputSlot*>& outputs = draft.emit();
    require(std::ssize(outputs) >= draft.output_count(), "expected {} output, found {}",
            outputs.size(), draft.output_count());
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Name output = node.outputs[i];
      if (output.empty()) continue;
      scope.define(output, {&frame, outputs[i]});
      outputs[i]->set_name(scope.tensor_name(output));
      const auto hint = scope.hints.find(output);
      if (hint != scope.hints.end() && draft.type != "Constant") {
        outputs[i]->set_descriptor(hint_descriptor(*hint->second));
      }
    }
  }

  void add_attributes(const NodeProto& node, const NameScope& scope, Draft& draft) {
    Captures captures;
    std::deque<Frame> frames;
    std::vector<std::string> frame_names;
    for (const auto& entry : bind_attributes(node, scope)) {
      const std::string name(entry.first);
      const AttributeProto& proto = *entry.second.proto;
      const NameScope& origin = *entry.second.scope;
      charge(scope, 0, proto.value_bytes * sizeof(int64_t));
      within("attribute", name, [&] {
        if (proto.value) {
          draft.attributes[name] = *proto.value;
        } else if (proto.tensor) {
          draft.attributes[name] = tensors_.get(*proto.tensor);
        } else if (proto.graph) {
          NameScope inner{.frame = &frames.emplace_back(*scope.frame, captures),
                          .opsets = origin.opsets,
                          .parent = &origin,
                          .call = origin.call,
                          .prefix = origin.prefix};
          frame_names.push_back(name);
          add_graph(*proto.graph, inner);
        } else {
          fail(ErrorCode::unsupported, "it has no value of a kind that a layer takes");
        }
      });
    }
    for (size_t i = 0; i < frames.size(); ++i) {
      frames[i].add_capture_inputs();
      draft.attributes[frame_names[i]] =
          std::make_shared<const Model>(std::move(frames[i].model()));
    }
    append_captures(draft, captures);
  }

  void inline_call(const NodeProto& node, const std::string& name, const FunctionProto& function,
                   NameScope& scope) {
    check_layer_count(budget_.limits, inlined_nodes(function, depth_));
    charge(scope, 0,
           (function.inputs.size() + function.parameters.size() + function.defaults.size()) *
               bytes_per_name);
    FunctionCall call{&function, scope.call, bind_attributes(node, scope)};
    check_call(node, call);
    NameScope body{
        .frame = scope.frame, .opsets = &function.opsets, .call = &call, .prefix = name + "/"};
    for (const AttributeProto& fallback : function.defaults) {
      call.attributes.try_emplace(fallback.name, BoundAttribute{&fallback, &body});
    }
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      body.define(function.inputs[i],
                  i < node.inputs.size() ? scope.find(node.inputs[i]) : FrameTensor());
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].empty()) continue;
      body.results.emplace(function.outputs[i], scope.tensor_name(node.outputs[i]));
      const auto hint = scope.hints.find(node.outputs[i]);
      if (hint != scope.hints.end()) body.hints[function.outputs[i]] = hint->second;
    }

    add_nodes(function.nodes, function.value_info, body);

    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty()) scope.define(node.outputs[i], body.find(function.outputs[i]));
    }
  }

  /// Functions that each call the next one twice make a tiny file expand without bound, and this
  /// finds them before anything is built. A recursive call counts as one node.
  uint64_t inlined_nodes(const FunctionProto& function, int depth) {
    check_subgraph_depth(budget_.limits, depth);
    const auto [known, is_new] = inlined_nodes_.try_emplace(&function, 1);
    if (!is_new) return known->second;
    uint64_t count = 0;
    for (const NodeProto& node : function.nodes) {
      const FunctionProto* called = file_.find_function(node);
      count = saturated_sum(count, called ? inlined_nodes(*called, depth + 1) : 1);
    }
    return known->second = count;
  }

  void charge(const NameScope& scope, size_t slots, size_t bytes = 0) {
    budget_.spend(slots * (bytes_per_slot + scope.prefix.size()) + bytes);
  }

  const ModelProto& file_;
  ImportBudget budget_;
  TensorCache tensors_;
  std::map<const FunctionProto*, uint64_t> inlined_nodes_;
  int depth_ = 0;
};

}  // namespace

Model build_model(const ModelProto& file, std::string_view folder, bool stand_ins,
                  const Limits& limits) {
  if (!stand_ins) check_operators(file);
  Frame frame;
  NameScope scope{.frame = &frame, .opsets = &file.opsets};
  GraphConverter(file, folder, limits).add_graph(file.graph, scope);
  check_layers(frame.model(), limits);
  declare_port_quantization(frame.model());
  for (const auto& [key, value] : file.metadata) frame.model().metadata().emplace(key, value);
  return std::move(frame.model());
}

}  // namespace hunch::onnx
