// The time from a file to its first result: Hunch's from an asset, a peer's from the source.
#pragma once

#include <functional>

#include "engine.h"
#include "report.h"

namespace hunch::bench {

/// Fills in the medians of trials that take turns for about `seconds`. `check` sees each of Hunch's
/// first results.
void time_loading(const Workload& workload, const Peer& onnx_runtime, double seconds, Row& row,
                  const std::function<void(const Runner&)>& check);

}  // namespace hunch::bench
