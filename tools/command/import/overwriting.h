// Keeps a slip on the command line from costing a file.
#pragma once

#include <span>

#include "tools/command/import/jobs.h"

namespace hunch::cli {

/// Throws a Failure if a file that `job` writes is one that it reads, is written twice, or is there
/// and is not what an import would have left.
void refuse_to_lose_files(const ImportCommand& command, const ImportJob& job,
                          std::span<const std::string> read);

}  // namespace hunch::cli
