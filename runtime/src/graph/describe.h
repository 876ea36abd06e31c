// How errors name a layer.
#pragma once

#include "hunch/layer.h"

namespace hunch {

/// "Conv 'stem'", or "Conv #12" for a layer without a name.
std::string describe(const Layer& layer);

/// The first of the layers that a step comes from, or "an output" for a copy into one.
std::string describe(std::span<const Layer* const> layers);

}  // namespace hunch
