// The edits that ImportSettings ask for.
#pragma once

#include "hunch/import_settings.h"

namespace hunch {

/// All that `settings` ask for but optimising and converting the weights. Throws a Failure.
void edit_model(Model& model, const ImportSettings& settings, const Limits& limits);

}  // namespace hunch
