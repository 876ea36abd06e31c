// Inputs for timing a model when the user has none.
#pragma once

#include "tools/command/commands.h"

namespace hunch::cli {

/// Fills each `undefined` tensor of `values`, which has one for each of `ports`, and returns how
/// many there were. A dynamic dimension takes the extent that its name has in a given value or
/// shape, or else 1, or 256 for the sides of an image.
size_t make_up_inputs(std::span<const Port> ports, std::span<const ShapeArgument> shapes,
                      const RunOptions& options, std::span<Tensor> values);

}  // namespace hunch::cli
