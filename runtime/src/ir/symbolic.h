// The primitives of shape arithmetic, computed on Dims.
#pragma once

#include "ir/node.h"

namespace hunch {

bool has_symbolic_form(const Node& node);

/// The node's output for `inputs`, all in row-major order. No result where Dims cannot express it.
std::optional<Dims> compute_symbolically(const Node& node, const std::vector<Dims>& inputs);

}  // namespace hunch
