// Tells a state that grows, such as a key/value cache, from one that only has a dynamic batch.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Whether `output` is `input` with more appended along `axis`. The graph shows that, or else the
/// names of the two dimensions do.
bool state_grows(const Model& model, const Port& input, const Port& output, int axis);

}  // namespace hunch
