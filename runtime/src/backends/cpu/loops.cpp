#include "backends/cpu/loops.h"

#include <algorithm>

namespace hunch {

Loops matmul_loops(const Node& node) {
  using enum kernels::ProductInput;
  const Value& out = node.outputs[0];
  Value weights = node.inputs[product_weights];
  weights.strides[out.shape.size() - 2] = 0;  // the same for every row
  std::vector<int> order = memory_order(out);
  std::erase(order, out.rank() - 1);
  Loops loops =
      make_loops({node.inputs[product_data], weights, node.inputs[product_residual], out}, order);
  auto rows = std::ranges::max_element(loops, {}, [](const Loop& loop) {
    return loop.strides[1].is(0) ? loop.extent.planned() : -1;
  });
  if (!rows->strides[1].is(0)) rows = loops.insert(loops.begin(), Loop{1, {0, 0, 0, 0}});
  std::rotate(loops.begin(), rows, rows + 1);
  return loops;
}

Loop in_blocks(const Loop& loop, int64_t size) {
  Loop blocks{ceil_div(loop.extent, size), loop.strides};
  for (Dim& stride : blocks.strides) stride = stride * size;
  return blocks;
}

int64_t even_block(int64_t extent, int64_t wanted, int64_t multiple) {
  wanted = std::max(wanted, multiple);
  const int64_t blocks = std::max<int64_t>((extent + wanted / 2) / wanted, 1);
  const int64_t size = std::max<int64_t>((extent + blocks - 1) / blocks, 1);
  return (size + multiple - 1) / multiple * multiple;
}

int64_t shared_block(int64_t extent, int64_t wanted, int64_t multiple) {
  const int64_t blocks = (extent + wanted / 2) / std::max(wanted, multiple);
  if (blocks >= 16) return even_block(extent, wanted, multiple);
  // The block at which the larger half is smallest, from `wanted` down to half of it.
  int64_t best = multiple;
  int64_t least = INT64_MAX;
  for (int64_t size = even_block(extent, wanted, multiple), lowest = (size + 1) / 2; size >= lowest;
       size -= multiple) {
    const int64_t half = std::min(((extent + size - 1) / size + 1) / 2 * size, extent);
    if (half + extent / 32 >= least) continue;
    least = half;
    best = size;
  }
  return best;
}

void add_tiled_step(Binder& binder, const char* name, kernels::Kernel kernel, const void* args,
                    kernels::Tiling& tiling, Dim units, double unit_ns, int64_t multiple) {
  binder.set(tiling.units, units);
  // A short step has shorter tiles, so that threads can share it evenly.
  const double wanted_ns =
      std::clamp(unit_ns * static_cast<double>(units.planned()) / 32, 500.0, tile_ns);
  tiling.per_tile = even_block(units.planned(),
                               static_cast<int64_t>(wanted_ns / std::max(unit_ns, 0.01)), multiple);
  binder.add_step(name, kernel, args, ceil_div(units, tiling.per_tile),
                  unit_ns * static_cast<double>(std::min(tiling.per_tile, units.planned())));
}

}  // namespace hunch
