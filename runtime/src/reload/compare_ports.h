// Whether one model can stand in for another.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Throws a Failure that lists each way in which the inputs, outputs or state of `next` differ from
/// those of `old`. Labels, texture options and the names of dimensions may.
void require_same_ports(const Model& old, const Model& next);

}  // namespace hunch
