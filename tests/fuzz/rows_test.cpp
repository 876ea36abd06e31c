// Holds what each row of the layer table claims to what its lowering does. The corpus has a layer
// of every type, and each is lowered again with inputs of other types and ranks.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "corpus.h"
#include "graph_text.h"
#include "ir/sketch.h"
#include "layers/lower_graph.h"
#include "layers/table.h"
#include "passes/rewriter.h"
#include "plan/binder.h"

namespace hunch::fuzz {
namespace {

using Flows = std::vector<Flow>;

/// `inputs` as they are, and changed in ways that the layer may or may not take.
std::vector<Flows> variations(const Flows& inputs) {
  std::vector<Flows> all = {inputs};
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& chosen = inputs[i].tensor;
    if (!chosen) continue;
    // The chosen input changes alone, and then with all those of its type.
    const auto vary = [&](const auto& change) {
      all.emplace_back(inputs)[i].tensor = change(chosen);
      for (Flow& flow : all.emplace_back(inputs)) {
        if (flow.tensor.type == chosen.type) flow.tensor = change(flow.tensor);
      }
    };
    using enum DataType;
    for (const DataType type : {float16, float64, int8, int32}) {
      vary([&](const Value& x) { return cast(x, type); });
    }
    vary([](const Value& x) { return insert_axis(x, 0); });
    vary([](const Value& x) { return x.rank() > 0 && x.dim(0) > 0 ? pick(x, 0, 0) : x; });
  }
  return all;
}

/// Nothing if the layer refuses `inputs`, or cannot be lowered without a run.
std::optional<Flows> try_lowering(Builder& builder, const Layer& layer, const Flows& inputs) {
  try {
    Flows outputs = lower_layer(builder, layer, inputs);
    for (Flow& output : outputs) output = trimmed(output);
    return outputs;
  } catch (const Failure&) {
    return std::nullopt;
  } catch (const NeedsRun&) {
    return std::nullopt;
  }
}

/// The row is told only of the inputs whose bits are set in `told`.
void check_type_and_shape(const Layer& layer, const Flows& inputs, uint32_t told,
                          const Flows& outputs) {
  const LayerType& type = *find_type(layer.type());
  std::vector<DataType> types(inputs.size());
  std::vector<KnownShape> shapes(std::max(inputs.size(), type.info.inputs.size()));
  std::vector<std::vector<int64_t>> lists(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Value& x = inputs[i].tensor;
    if (!x || (told >> i & 1) == 0) continue;
    types[i] = x.type;
    shapes[i] = x.rank() == 0 ? KnownShape{0}
                              : KnownShape{x.rank(), x.dim(0).planned(), x.dim(-1).planned()};
    if (x.rank() == 1 && x.type == DataType::int64 && x.builder->is_constant(x)) {
      shapes[i].list = lists[i] = x.builder->integers(x);
    }
  }
  const DataType result = type.result_type(layer.attributes(), types);
  const KnownShape shape = type.shape != nullptr ? type.shape(layer, shapes) : KnownShape();
  for (const Flow& output :
       std::span(outputs).first(type.info.outputs[0].variadic ? outputs.size() : 1)) {
    const Value& y = output.tensor;
    INFO("gives ", y ? to_string(y) : "a sequence");
    CHECK((result == DataType::undefined || result == y.type));
    CHECK((shape.rank < 0 || shape.rank == y.rank()));
    CHECK((shape.first_extent <= 1 || (y.rank() > 0 && y.dim(0) == shape.first_extent)));
    CHECK((shape.last_extent <= 1 || (y.rank() > 0 && y.dim(-1) == shape.last_extent)));
  }
}

void add_elements(const Flow& flow, std::multiset<double>& elements) {
  if (!flow.tensor) return;
  for (const double element : flow.tensor.builder->reals(flow.tensor)) elements.insert(element);
}

void check_element_use(Builder& builder, const Layer& layer, Flows inputs, const Flows& outputs) {
  const LayerType& type = *find_type(layer.type());
  if (type.elements == ElementUse::computes) return;
  if (type.elements == ElementUse::ignores) {
    Value& x = inputs[0].tensor;
    x = builder.allocate(x.type, x.shape);
    builder.emit({.primitive = &kernels::random, .outputs = {x}});
    CHECK(builder.is_constant(lower_layer(builder, layer, inputs)[0].tensor));
    return;
  }
  std::multiset<double> given;
  std::multiset<double> made;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (type.is_typed(i)) add_elements(inputs[i], given);
  }
  if (type.elements == ElementUse::picks) {
    add_elements(outputs[0], made);
    CHECK(std::ranges::all_of(made, [&](double element) { return given.contains(element); }));
  } else {
    for (const Flow& output : outputs) add_elements(output, made);
    CHECK(made == given);
  }
}

/// False if the layer cannot be lowered even as it is.
bool check_claims(Builder& builder, const Layer& layer, const Flows& inputs) {
  const std::vector<Node>& nodes = builder.sketch().nodes;
  const auto first_node = std::ssize(nodes);
  const std::optional<Flows> plain = try_lowering(builder, layer, inputs);
  if (!plain) return false;
  const auto draws = [](const Node& node) { return node.is(kernels::random); };
  CHECK((is_random(layer) || std::none_of(nodes.begin() + first_node, nodes.end(), draws)));
  check_element_use(builder, layer, inputs, *plain);

  for (const Flows& varied : variations(inputs)) {
    const std::optional<Flows> outputs = try_lowering(builder, layer, varied);
    if (!outputs) continue;
    INFO(join(varied, ", ", [](const Flow& x) { return x.tensor ? to_string(x.tensor) : "_"; }));
    check_type_and_shape(layer, varied, UINT32_MAX, *outputs);
    for (size_t i = 0; i < varied.size(); ++i) {
      check_type_and_shape(layer, varied, 1U << i, *outputs);
      check_type_and_shape(layer, varied, ~(1U << i), *outputs);
    }
  }
  return true;
}

TEST_CASE("what each row claims of types, shapes, elements and chance agrees with its lowering") {
  std::set<std::string> checked;
  for (const OwnGraph& own : own_graphs()) {
    if (!own.error.empty()) continue;
    INFO(own.graph);
    const Graph graph = build_graph(own.graph);
    const GraphIndex index(graph.model);
    DimTape tape;
    Sketch sketch{.fold = fold_on_reference, .tape = &tape};
    Builder builder(sketch);
    GraphLowering lowering(builder, index, [&](int cell) {
      const auto input = std::ranges::find(
          index.inputs, cell, [&](const OutputSlot* slot) { return index.cell(*slot); });
      return Flow{builder.table(graph.inputs.at(input - index.inputs.begin()).tensor())};
    });
    for (const Layer* layer : index.layers) {
      INFO(layer->type());
      if (!check_claims(builder, *layer, lowering.inputs_of(*layer))) break;
      checked.insert(layer->type());
      lowering.lower(*layer);
    }
  }
  for (const LayerTypeInfo* info : layer_types()) {
    const LayerType& type = *find_type(info->name);
    const bool claims_nothing = type.output_types[0] == "any" && type.shape == nullptr &&
                                type.elements == ElementUse::computes;
    CHECK_MESSAGE((claims_nothing || checked.contains(info->name)), info->name);
  }
}

}  // namespace
}  // namespace hunch::fuzz
