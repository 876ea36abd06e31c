// Lowers a graph's layers, in order, into a Builder.
#pragma once

#include <functional>

#include "layers/graph_index.h"
#include "layers/lowering.h"

namespace hunch {

/// Applies the layer's row. Errors name the layer.
std::vector<Flow> lower_layer(Builder& builder, const Layer& layer, std::vector<Flow> inputs);

/// The flows of one graph's cells, as its layers are lowered.
class GraphLowering {
 public:
  /// `fetch` supplies a cell that is neither a constant nor made by a layer lowered here.
  GraphLowering(Builder& builder, const GraphIndex& graph, std::function<Flow(int cell)> fetch);

  const Flow& flow(const OutputSlot& slot);
  std::vector<Flow> inputs_of(const Layer& layer);
  /// Lowers `layer`, whose sources have been lowered or can be fetched.
  void lower(const Layer& layer);

 private:
  Builder& builder_;
  const GraphIndex& graph_;
  std::function<Flow(int cell)> fetch_;
  std::unordered_map<int, Flow> flows_;
};

/// `flow` with its trim applied, which takes knowing the count.
Flow trimmed(Flow flow);

/// Lowers all of `subgraph` in place of the layer that holds it, and returns its outputs.
std::vector<Flow> lower_subgraph(Builder& builder, const Model& subgraph,
                                 const std::vector<Flow>& inputs);

}  // namespace hunch
