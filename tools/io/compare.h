// Whether a tensor agrees with the expected one. docs/cli.md states the rules.
#pragma once

#include <optional>

#include "hunch/tensor.h"

namespace hunch::io {

/// Nothing if the two agree; otherwise how they differ, with the worst element. `tolerance` is a
/// share of the largest expected magnitude; without one, the element type decides.
std::optional<std::string> find_difference(const TensorView& found, const TensorView& expected,
                                           std::optional<double> tolerance = std::nullopt);

}  // namespace hunch::io
