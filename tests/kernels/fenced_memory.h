// Memory between inaccessible pages, so that a kernel which reads or writes past it crashes.
#pragma once

#include "hunch/hooks.h"

namespace hunch::test {

/// Pages are coarse, so only one end of a block can touch its fence.
enum class Fence { after, before };

/// Its blocks are filled with NaN, which shows in a result if they are read before being written.
/// With an alignment of 1, a block ends exactly at the fence.
Allocator fenced_allocator(Fence fence);

}  // namespace hunch::test
