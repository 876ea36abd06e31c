// The GPU kernels' side of each primitive. A family lists its own, in a file under bind/.
#pragma once

#include "backends/gpu/launch.h"
#include "ir/ops.h"

namespace hunch::gpu {

/// A kernel's `bind` may add this many steps, through Launch.
inline constexpr size_t max_launches = 4;

/// The first that applies takes a node. Float64 on a device without it, and operands that an int
/// cannot index, are left to the CPU before any is asked.
using Candidates = std::vector<NodeKernel>;

Candidates product_candidates();
Candidates elementwise_candidates();
Candidates indexing_candidates();
Candidates row_candidates();
Candidates selection_candidates();
Candidates image_candidates();
Candidates iterative_candidates();
Candidates custom_candidates();

}  // namespace hunch::gpu
