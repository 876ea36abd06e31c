// Counts the program's heap allocations, on every thread.
#pragma once

#include "hunch/context.h"

namespace hunch::cli {

/// Calls so far of any `operator new`, and of `counting_allocator`.
uint64_t allocation_count();
Allocator counting_allocator();

}  // namespace hunch::cli
