// A constant that a Loop or Scan captures, or only passes on, moves into its body, with any layers
// that compute it. The body's plan then packs such weights once, instead of in each pass.
#include <algorithm>

#include "base/failure.h"
#include "graph/model_access.h"
#include "layers/graph_index.h"
#include "layers/table.h"
#include "passes/passes.h"

namespace hunch {
namespace {

/// Whether constants alone decide the layer's results. Looks at no more than `budget` layers.
bool is_invariant(const Layer& layer, int& budget) {
  if (--budget < 0 || is_preserved(layer)) return false;
  if (layer.constant()) return true;
  if (layer.type() == "Input" || !find_type(layer.type()) || is_random(layer) ||
      !subgraphs_of(layer).empty()) {
    return false;
  }
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = source_of(layer, i);
    if (source && !is_invariant(source->layer(), budget)) return false;
  }
  return true;
}

OutputSlot& copy_into_body(const OutputSlot& slot, Model& body) {
  const Layer& layer = slot.layer();
  if (const Tensor* value = layer.constant()) return body.add_constant(layer.name(), *value);
  std::vector<OutputSlot*> sources;
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = source_of(layer, i);
    sources.push_back(source ? &copy_into_body(*source, body) : nullptr);
  }
  Layer& copy = *unwrap(body.add_layer(layer.type(), layer.name(), sources, layer.output_count()));
  for (const Attribute& attribute : layer.attributes()) {
    copy.set_attribute(attribute.name, attribute.value);
  }
  return copy.output(slot.index());
}

int count_in(const Layer& layer, const char* attribute) {
  const auto* number = layer.attribute<int64_t>(attribute);
  return number ? static_cast<int>(std::clamp<int64_t>(*number, 0, layer.input_count())) : 0;
}

}  // namespace

bool sink_invariants(Rewriter& rewriter, Layer& layer) {
  const bool is_loop = layer.type() == "Loop";
  const auto* graph =
      is_loop || layer.type() == "Scan" ? layer.attribute<Subgraph>("body") : nullptr;
  if (!graph) return false;
  const GraphIndex index(**graph);
  if (std::ssize(index.inputs) != layer.input_count()) return false;
  const int first_state = is_loop ? 2 : 0;
  const int first_capture = layer.input_count() - count_in(layer, "captures");
  const int end_of_states = std::min(first_capture - count_in(layer, "num_scan_inputs"),
                                     first_state + layer.output_count());

  std::optional<Model> body;
  for (int i = first_state; i < layer.input_count(); ++i) {
    const OutputSlot& input = *index.inputs[static_cast<size_t>(i)];
    const auto result = static_cast<size_t>(is_loop ? i - 1 : i);
    const bool passed_on =
        i < end_of_states && result < index.outputs.size() && index.outputs[result] == &input;
    const Layer* passer =
        passed_on ? (*graph)->find_layer((*graph)->outputs()[result].layer_id) : nullptr;
    OutputSlot* source = layer.input(i).source();
    int budget = 32;
    if (!source || (i < first_capture && !passed_on) || is_preserved(input.layer()) ||
        input.readers().size() <= size_t{passed_on} || !is_invariant(source->layer(), budget)) {
      continue;
    }
    if (!body) body = (*graph)->clone();
    OutputSlot& inner = body->find_layer(input.layer().id())->output();
    unwrap(inner.move_readers_to(copy_into_body(*source, *body)));
    inner.set_descriptor({});
    if (passed_on) {
      InputSlot& reader = body->find_layer(passer->id())->input(0);
      reader.disconnect();
      unwrap(inner.connect(reader));
      unwrap(layer.output(i - first_state).move_readers_to(*source));
    }
    // The slot stays, since a new layer would have another id, and so draw other random numbers.
    rewriter.rewire(
        layer, i, rewriter.model().add_constant("", unwrap(Tensor::zeros(DataType::float32, {}))));
  }
  if (!body) return false;
  layer.set_attribute("body", std::make_shared<const Model>(std::move(*body)));
  rewriter.remove_if_dead(layer);
  return true;
}

}  // namespace hunch
