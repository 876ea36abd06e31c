// The ways to cut a product into work-groups, and which of them suits a shape and a device.
#pragma once

#include "backends/gpu/bind/product_launch.h"

namespace hunch::gpu {

/// At the planned sizes.
struct ProductSize {
  int64_t batch = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  /// The weights are contiguous along the depth.
  bool transposed = false;
};

struct ProductTile {
  enum class Kernel { staged, direct, serial };

  Kernel kernel = Kernel::serial;
  /// The sums in an item's registers.
  int rows = 1;
  int vectors = 1;
  /// The work-group. A serial one is one item, which does `items_y` register tiles in turn.
  int items_x = 1;
  int items_y = 1;
  int slices = 1;
  /// What one pass of the main loop takes of the depth.
  int depth = 4;

  int work_group() const { return kernel == Kernel::serial ? 1 : items_x * items_y * slices; }
  int block_rows() const { return rows * items_y; }
  int block_vectors() const { return vectors * items_x; }
  /// For the tuning file, such as "staged 8x2 of 16x16x1".
  std::string name() const;
};

/// Those that fit the device, the most promising first. There is always one.
std::vector<ProductTile> product_tiles(const Sketch& sketch, const ProductSize& size);

}  // namespace hunch::gpu
