// Models whose Loop ends only if its input "go" is false.
#pragma once

#include "support/run_layer.h"

namespace hunch::test {

enum class LoopBody {
  empty,     // hands its condition on
  folded,    // computes its condition from constants
  stacking,  // also adds a row of 256 floats to a scan output
};

/// With `constant`, "go" is no input but true.
Net endless_loop(LoopBody kind, bool constant = false);

}  // namespace hunch::test
