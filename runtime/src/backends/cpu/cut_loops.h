// For the kernels whose unit takes a block of several loops.
#pragma once

#include <algorithm>

#include "backends/cpu/loops.h"
#include "kernels/cpu/move_args.h"

namespace hunch {

/// Gives `loops[index]` to `cut`, and leaves in its place the loop over its blocks. Returns the
/// length of a whole block.
template <int N>
int64_t bind_cut(Binder& binder, kernels::CutAxis<N>& cut, Loops& loops, size_t index,
                 int64_t block) {
  const int64_t length = std::clamp<int64_t>(loops[index].extent.planned(), 1, block);
  bind_axis(binder, cut.axis, loops[index]);
  cut.block = block;
  cut.loop = static_cast<int64_t>(index);
  loops[index] = in_blocks(loops[index], block);
  return length;
}

}  // namespace hunch
