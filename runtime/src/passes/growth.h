// Tells a state that grows, such as a key/value cache, from one that only has a dynamic batch.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Whether `output` is `input` with more appended along `axis`. The layers between them show
/// that, or else the names of the two dimensions, or else a trial. A trial alone would not do,
/// since most decoders have a mask that cannot be as long as their cache.
bool state_grows(const Model& model, const Port& input, const Port& output, int axis);

}  // namespace hunch
