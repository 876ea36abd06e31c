// What the files in format1/ hold. Neither they nor these may ever change.
#pragma once

#include "hunch/import_settings.h"

namespace hunch::test {

/// Every kind of attribute and descriptor. It cannot run.
Model everything();
/// The settings that made agent.hunch, with every key set.
ImportSettings agent_settings();

}  // namespace hunch::test
