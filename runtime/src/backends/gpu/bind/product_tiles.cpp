#include "backends/gpu/bind/product_tiles.h"

#include <algorithm>

#include "backends/gpu/bind/division.h"

namespace hunch::gpu {
namespace {

using TileKernel = ProductTile::Kernel;

/// In each, the items divide both stages evenly, and the slices divide a stage's quads.
constexpr ProductTile staged_tiles[] = {
    {TileKernel::staged, 8, 2, 16, 16, 1, 16},  // 128 x 128
    {TileKernel::staged, 8, 2, 8, 8, 1, 16},    // 64 x 64, for work-groups of 64
    {TileKernel::staged, 4, 1, 16, 16, 1, 16},  // 64 x 64
    {TileKernel::staged, 4, 1, 8, 16, 1, 16},   // 64 x 32
    {TileKernel::staged, 4, 1, 4, 16, 1, 16},   // 64 x 16
    {TileKernel::staged, 4, 1, 8, 8, 4, 32},    // 32 x 32, for few results with long sums
};

int64_t blocks_over(int64_t extent, int64_t block) { return (extent + block - 1) / block; }

size_t local_bytes_of(const ProductTile& tile) {
  int quads = tile.slices > 1 ? tile.rows * tile.vectors * tile.work_group() : 0;
  if (tile.kernel == TileKernel::staged) {
    quads += tile.depth / 4 * tile.block_rows() + 8 + tile.depth * (tile.block_vectors() + 1);
  }
  return static_cast<size_t>(quads) * 4 * sizeof(float);
}

/// A model of a GPU, good enough to rank tiles: each compute unit issues 64 items' instructions in
/// a cycle, and a work-group waits for memory once in each pass.
double gpu_cycles(const ProductTile& tile, const ProductSize& size, int compute_units) {
  const bool staged = tile.kernel == TileKernel::staged;
  const int sums = tile.rows * tile.vectors;
  const int loads = tile.rows + 4 * tile.vectors;
  double pass = tile.depth / (4.0 * tile.slices) * (16 * sums + (staged ? 4 : 12) * loads);
  if (staged) {
    pass +=
        32 + 4.0 * tile.depth * (tile.block_rows() + 4 * tile.block_vectors()) / tile.work_group();
  }
  const auto passes = static_cast<double>(blocks_over(size.depth, tile.depth));
  const double item = passes * pass + 40 * sums + (tile.slices > 1 ? 40 + 4 * tile.slices : 0);
  const int64_t groups = size.batch * blocks_over(size.rows, tile.block_rows()) *
                         blocks_over(size.columns, int64_t{4} * tile.block_vectors());
  const auto rounds = static_cast<double>(blocks_over(groups, compute_units));
  return item * (1 + rounds * tile.work_group() / 64) + 400 * passes;
}

void add_direct_tiles(std::vector<ProductTile>& tiles, const Sketch& sketch,
                      const ProductSize& size) {
  const int items = group_size(sketch, 128);
  const auto add = [&](int rows, int vectors, int slices) {
    if (slices > items || (slices > 1 && int64_t{4} * slices > size.depth)) return;
    const int rest = items / slices;
    const int across = power_of_two_from(blocks_over(size.columns, int64_t{4} * vectors), rest);
    // Eight items cover a cache line of weights. More only do if there are too few rows for them.
    const int down = power_of_two_from(blocks_over(size.rows, rows), rest / std::min(across, 8));
    const int items_x = std::min(across, rest / down);
    tiles.push_back(
        {TileKernel::direct, rows, vectors, items_x, rest / items_x, slices, 4 * slices});
  };
  // Only slices read transposed weights side by side.
  const bool only_sliced = size.transposed && size.rows == 1 && size.depth >= 64 && items >= 16 &&
                           backend_of(sketch).device.limits().local_bytes >= 4096;
  for (const int slices : {1, 4, 16, 64}) {
    if (only_sliced && slices < 16) continue;
    if (size.rows > 1) add(4, 1, slices);
    if (size.rows <= 64) add(1, 1, slices);
  }
  if (size.rows > 64 && size.columns > 4) add(4, 2, 1);
}

std::vector<ProductTile> serial_tiles(const GpuBackend& backend, const ProductSize& size) {
  const int64_t vectors = blocks_over(size.columns, product_lanes(backend));
  // Twelve sums, with their operands, fill the sixteen registers of AVX2. Eight hide the latency.
  std::vector<ProductTile> tiles = {{TileKernel::serial, 6, 2}, {TileKernel::serial, 8, 1}};
  if (vectors == 1 || (vectors == 3 && size.rows >= 8)) std::swap(tiles[0], tiles[1]);
  if (size.rows <= 8)
    tiles.insert(size.rows <= 2 ? tiles.begin() : tiles.end(), {TileKernel::serial, 1, 4});
  for (ProductTile& tile : tiles) {
    // A block's data should stay in the second-level cache while its columns go by.
    const int64_t rows = std::clamp<int64_t>(32768 / std::max<int64_t>(size.depth, 1), 24, 96);
    tile.items_y = static_cast<int>(rows) / tile.rows;
  }
  return tiles;
}

}  // namespace

std::string ProductTile::name() const {
  const char* const names[] = {"staged", "direct", "serial"};
  return text("{} {}x{} of {}x{}x{}", names[static_cast<int>(kernel)], rows, vectors, items_x,
              items_y, slices);
}

std::vector<ProductTile> product_tiles(const Sketch& sketch, const ProductSize& size) {
  const GpuBackend& backend = backend_of(sketch);
  if (runs_serially(backend)) return serial_tiles(backend, size);
  const DeviceLimits& limits = backend.device.limits();
  std::vector<ProductTile> tiles;
  if (limits.fast_local_memory && size.rows > 8) {
    tiles.assign(std::begin(staged_tiles), std::end(staged_tiles));
  }
  add_direct_tiles(tiles, sketch, size);
  std::erase_if(tiles, [&](const ProductTile& tile) {
    return tile.work_group() > backend.max_work_group || local_bytes_of(tile) > limits.local_bytes;
  });
  const int compute_units = std::max(backend.device.info().compute_units, 1);
  std::ranges::stable_sort(
      tiles, {}, [&](const ProductTile& tile) { return gpu_cycles(tile, size, compute_units); });
  return tiles;
}

}  // namespace hunch::gpu
