// Turns the nodes that compute one agent's results into nodes that compute every agent's.
//
// A batcher's model is lowered for one agent, so no layer ever sees the others or their number.
// Each buffer that depends on an agent's data then gets a part for each agent, and each node that
// writes one repeats along an axis whose indices its primitive keeps apart.
#pragma once

#include "plan/rewrite.h"

namespace hunch {

/// Throws `unsupported`, naming the layer, if a node has no such axis. The batcher then runs the
/// agents in turn.
void repeat_for_agents(Builder& builder, Nodes& nodes);

}  // namespace hunch
