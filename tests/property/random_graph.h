// Random graphs that are valid for several sets of input sizes.
#pragma once

#include "support/net.h"

namespace hunch::test {

struct GraphOptions {
  /// Whether the inputs have dynamic dimensions. If not, all runs have the same shapes.
  bool dynamic = false;
  /// Images large enough for steps to have several tiles.
  bool large = false;
};

struct RandomGraph {
  uint64_t seed;
  Net net;
  /// The first has the largest sizes, and in the last every dynamic size is 1.
  std::vector<Inputs> runs;
};

/// Values stay near 1 and every layer is continuous, so that rounding errors stay small.
RandomGraph random_graph(uint64_t seed, const GraphOptions& options);

}  // namespace hunch::test
