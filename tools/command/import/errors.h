// What smaller weights cost in accuracy.
#pragma once

#include "tools/command/commands.h"

namespace hunch::cli {

/// Runs two models with the same ports on the sample inputs, and gives a line for each output on
/// how far `found` is from `exact`.
std::vector<std::string> describe_errors(const Model& exact, const Model& found,
                                         const std::vector<std::string>& samples,
                                         const Limits& limits);

}  // namespace hunch::cli
