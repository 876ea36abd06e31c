// One source to its asset.
#pragma once

#include "tools/command/import/jobs.h"

namespace hunch::cli {

struct Imported {
  bool was_up_to_date = false;
  std::vector<std::string> report;  // lines
};

/// Sets `read` to the files that the asset depends on, as far as they are known if this throws. The
/// settings file is among them even if it does not exist. Nothing is written until all else has
/// succeeded.
Imported import_one(const ImportCommand& command, const ImportJob& job,
                    std::vector<std::string>& read);

}  // namespace hunch::cli
