// One member of a zip archive, which may follow other bytes.
#pragma once

#include <span>
#include <string>

#include "import_budget.h"

namespace hunch {

/// The content of the member called `name`, which is stored or deflated. Throws a Failure.
std::string read_zip_member(std::span<const std::byte> bytes, std::string_view name,
                            ImportBudget& budget);

}  // namespace hunch
