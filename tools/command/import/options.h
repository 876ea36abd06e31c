// Turns the options of `hunch import` into settings.
#pragma once

#include "tools/command/commands.h"

namespace hunch::cli {

/// Changes `settings` as the command's options say. `model` settles which port an option means.
/// Adds the files that it reads to `read`.
void add_options(const ImportCommand& command, const Model& model, ImportSettings& settings,
                 std::vector<std::string>& read);

}  // namespace hunch::cli
