// Which sources an import has, and where the asset of each goes.
#pragma once

#include "tools/command/commands.h"

namespace hunch::cli {

struct ImportJob {
  std::string source;
  std::string target;
  std::string problem{};  // why it cannot be done, or empty
};

/// Searches the folders among the sources at any depth, and keeps their structure under OUT.
std::vector<ImportJob> find_jobs(const ImportCommand& command);

}  // namespace hunch::cli
