// Lowers a graph's layers, in order, into a Builder.
#pragma once

#include "layers/lowering.h"

namespace hunch {

/// Lowers all of `subgraph` in place of the layer that holds it, and returns its outputs.
std::vector<Flow> lower_subgraph(Builder& builder, const Model& subgraph,
                                 const std::vector<Flow>& inputs);

}  // namespace hunch
