// Turns the axes of views into the loops and tiles of a vector kernel.
#pragma once

#include "kernels/cpu/args.h"
#include "plan/binder.h"

namespace hunch {

/// About what a tile should take: long enough to hide claiming it, short enough to meet a deadline.
inline constexpr double tile_ns = 20'000;

/// A MatMul's loops over its data, weights, residual and result: the rows, and then any matrices.
/// Matrices that share their weights join into one tall one.
Loops matmul_loops(const Node& node);

/// A loop over `loop` in blocks of `size`.
Loop in_blocks(const Loop& loop, int64_t size);

/// A block size near `wanted`, and a multiple of `multiple`, that cuts `extent` about evenly.
int64_t even_block(int64_t extent, int64_t wanted, int64_t multiple);

/// Like `even_block`, but where there are few blocks, smaller if two threads then share them
/// better.
int64_t shared_block(int64_t extent, int64_t wanted, int64_t multiple);

template <class Axis>
void bind_axis(Binder& binder, Axis& axis, const Loop& loop) {
  binder.set(axis.extent, loop.extent);
  for (size_t k = 0; k < loop.strides.size(); ++k) binder.set(axis.stride[k], loop.strides[k]);
}

/// Returns the number of iterations.
template <int N>
Dim bind_loops(Binder& binder, kernels::Nest<N>& nest, const Loops& loops) {
  Dim count = 1;
  for (const Loop& loop : loops) {
    bind_axis(binder, nest.axes[nest.rank++], loop);
    count = count * loop.extent;
  }
  return count;
}

/// Groups `units` of about `unit_ns` each into tiles, a multiple of `multiple` to each, and adds
/// the step.
void add_tiled_step(Binder& binder, const char* name, kernels::Kernel kernel, const void* args,
                    kernels::Tiling& tiling, Dim units, double unit_ns, int64_t multiple = 1);

}  // namespace hunch
