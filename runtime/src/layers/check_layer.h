// Checks layers against their type's row in the table, before any shape is known.
#pragma once

#include "graph/describe.h"
#include "hunch/model.h"

namespace hunch {

/// Throws a Failure that names the layer if its type is unknown, a required input or attribute is
/// missing, it has too many inputs or outputs, or an attribute is unknown or of the wrong kind.
void check_layer(const Layer& layer);

/// Checks every layer, in subgraphs too, and their number and depth.
/// Unknown types are all listed in one error.
void check_layers(const Model& model, const Limits& limits);

}  // namespace hunch
