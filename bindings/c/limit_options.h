#pragma once

#include "hunch/hunch.h"
#include "hunch/resource_limits.h"

namespace hunch::capi {

/// Null gives the defaults.
Limits to_limits(const hunch_limits* given);

}  // namespace hunch::capi
