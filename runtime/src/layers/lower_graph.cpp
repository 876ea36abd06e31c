#include "layers/lower_graph.h"

#include "graph/describe.h"
#include "ir/sketch.h"
#include "layers/table.h"

namespace hunch {
namespace {

/// Roughly, with its shape and strides.
constexpr size_t bytes_per_view = 256;

}  // namespace

std::vector<Flow> lower_layer(Builder& builder, const Layer& layer, std::vector<Flow> inputs) {
  const LayerType& type = *find_type(layer.type());
  Sketch& sketch = builder.sketch();
  const Layer* outer = std::exchange(sketch.layer, &layer);
  Lowering lowering(builder, layer, type.info, std::move(inputs));
  std::vector<Flow> outputs;
  with_context([&] { return describe(layer); },
               [&] {
                 type.lower(lowering);
                 outputs = lowering.take_outputs();
                 // A view takes no memory, but reading it takes as long as if it did.
                 for (const Flow& output : outputs) {
                   if (output.tensor) check_size(output.tensor);
                   if (output.sequence)
                     builder.expect_list(output.sequence->size(), bytes_per_view);
                 }
               });
  sketch.layer = outer;

  for (int i = 0; i < layer.output_count(); ++i) {
    const Flow& output = outputs[static_cast<size_t>(i)];
    if (!output && !layer.output(i).readers().empty()) {
      fail(ErrorCode::unsupported, "{}: output {} is read, but the layer does not make it here",
           describe(layer), i);
    }
    if (output.tensor && layer.has_flag(LayerFlags::preserve)) {
      sketch.buffer(output.tensor).preserved = true;
    }
  }
  return outputs;
}

GraphLowering::GraphLowering(Builder& builder, const GraphIndex& graph,
                             std::function<Flow(int cell)> fetch)
    : builder_(builder), graph_(graph), fetch_(std::move(fetch)) {}

const Flow& GraphLowering::flow(const OutputSlot& slot) {
  const int cell = graph_.cell(slot);
  if (const auto found = flows_.find(cell); found != flows_.end()) return found->second;
  const Tensor* constant = slot.layer().constant();
  return flows_[cell] = constant ? Flow{builder_.constant(*constant)} : fetch_(cell);
}

std::vector<Flow> GraphLowering::inputs_of(const Layer& layer) {
  std::vector<Flow> inputs;
  for (int i = 0; i < layer.input_count(); ++i) {
    const OutputSlot* source = layer.input(i).source();
    inputs.push_back(source ? trimmed(flow(*source)) : Flow());
  }
  return inputs;
}

void GraphLowering::lower(const Layer& layer) {
  std::vector<Flow> outputs = lower_layer(builder_, layer, inputs_of(layer));
  for (int i = 0; i < layer.output_count(); ++i) {
    flows_[graph_.cell(layer.output(i))] = std::move(outputs[static_cast<size_t>(i)]);
  }
}

Flow trimmed(Flow flow) {
  if (!flow.trim_count) return flow;
  return {slice(flow.tensor, flow.trim_axis, 0, flow.tensor.builder->dim(flow.trim_count))};
}

std::vector<Flow> lower_subgraph(Builder& builder, const Model& subgraph,
                                 const std::vector<Flow>& inputs) {
  const GraphIndex graph(subgraph);
  require(inputs.size() == graph.inputs.size(), "gives {} inputs to a subgraph that has {}",
          inputs.size(), graph.inputs.size());
  std::unordered_map<int, const Flow*> given;
  for (size_t i = 0; i < inputs.size(); ++i) {
    require(bool(inputs[i]), "input {} of the subgraph is not connected", i);
    given[graph.cell(*graph.inputs[i])] = &inputs[i];
  }
  GraphLowering lowering(builder, graph, [&](int cell) { return *given.at(cell); });
  for (const Layer* layer : graph.layers) {
    builder.sketch().first_node_of_layer = builder.sketch().nodes.size();
    lowering.lower(*layer);
  }
  std::vector<Flow> outputs;
  outputs.reserve(graph.outputs.size());
  for (const OutputSlot* output : graph.outputs) outputs.push_back(lowering.flow(*output));
  return outputs;
}

}  // namespace hunch
