// Binds depthwise.cl.
#include <algorithm>

#include "backends/cpu/windows.h"
#include "backends/gpu/bind/product_launch.h"

namespace hunch::gpu {
namespace {

/// The vectors of channels in a staged work-group: a cache line, and all banks of local memory.
constexpr int staged_vectors = 8;

struct DepthwiseTile {
  int pixels = 1;
  /// Of a work-group that stages its patch; else 0.
  int items_x = 0;
  int items_y = 0;

  int work_group() const { return staged_vectors * items_x * items_y; }
  /// Its height and width.
  std::pair<int64_t, int64_t> patch(const Node& node) const {
    const auto [y, x] = axes_of(node);
    return {(items_y - 1) * y.stride + y.span(), (items_x * pixels - 1) * x.stride + x.span()};
  }
};

/// The most promising first.
std::vector<DepthwiseTile> depthwise_tiles(const GpuBackend& backend, const Node& node) {
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  std::vector<DepthwiseTile> tiles = {{4}, {1}};
  if (runs_serially(backend)) return tiles;
  // Sharing pixels only pays while there are still items enough to fill the device.
  const bool fills =
      out.count().planned() / 16 >= int64_t{128} * backend.device.info().compute_units;
  if (!fills || x.output.planned() < 3) std::swap(tiles[0], tiles[1]);

  const DeviceLimits& limits = backend.device.limits();
  const bool overlaps = y.stride == 1 && x.stride == 1 && y.kernel >= 3 && y.dilation == 1;
  const bool large =
      out.dim(1).planned() >= 24 && y.output.planned() >= 7 && x.output.planned() >= 7;
  for (const DepthwiseTile tile : {DepthwiseTile{4, 2, 4}, DepthwiseTile{4, 2, 8}}) {
    const auto [height, width] = tile.patch(node);
    // Half of it, so that a second work-group can run while this one waits.
    const auto room =
        static_cast<int64_t>(limits.local_bytes / 2 / (staged_vectors * 4 * sizeof(float)));
    if (limits.fast_local_memory && tile.work_group() <= backend.max_work_group &&
        height * width <= room) {
      tiles.insert(fills && overlaps && large ? tiles.begin() : tiles.end(), tile);
    }
  }
  return tiles;
}

}  // namespace

void bind_depthwise(Binder& binder, const Node& node) {
  const GpuBackend& backend = backend_of(binder.sketch());
  const auto [y, x] = axes_of(node);
  const Value& out = node.outputs[0];
  const Dim channels = out.dim(1);
  const int lanes = product_lanes(backend);

  const std::vector<DepthwiseTile> tiles = depthwise_tiles(backend, node);
  std::vector<std::string> names(tiles.size());
  std::ranges::transform(tiles, names.begin(), [](const DepthwiseTile& tile) {
    return tile.items_x ? text("staged {} of {}x{}", tile.pixels, tile.items_x, tile.items_y)
                        : text("direct {}", tile.pixels);
  });
  const Choice choice =
      backend.choose(text("depthwise {} window {}x{} stride {}x{} dilation {}x{}{}",
                          to_string(out.shape), y.kernel, x.kernel, y.stride, x.stride, y.dilation,
                          x.dilation, backend.float16_storage ? " float16" : ""),
                     names);
  const DepthwiseTile& tile = tiles[choice.index];

  Launch launch(binder, "depthwise", {"product_vectors", "depthwise"});
  launch.tuned_by(choice);
  add_product_operands(launch, binder.sketch(), node, 1, y.kernel * x.kernel);
  add_product_window(launch, node);
  launch.number("columns", channels);
  launch.define("WHOLE_VECTORS",
                has_whole_vectors(backend, node.inputs[kernels::product_data], 1, channels));
  launch.define("PIXELS", tile.pixels);
  launch.define("STAGED", tile.items_x > 0);
  if (tile.pixels > 1 && x.dilation == 1 && x.stride < x.kernel && x.stride <= 2 && x.kernel <= 7) {
    launch.define("KERNEL_X", x.kernel);
    launch.define("STRIDE_X", x.stride);
  }
  const double operations =
      tile.pixels * lanes * (static_cast<double>(y.kernel * x.kernel) + epilogue_operations(node));
  if (tile.items_x == 0) {
    launch.run_items(
        out.dim(0) * y.output * ceil_div(x.output, tile.pixels) * ceil_div(channels, lanes),
        operations);
    return;
  }
  const auto [height, width] = tile.patch(node);
  launch.define("PATCH_Y", height);
  launch.define("PATCH_X", width);
  launch.define("ITEMS_C", staged_vectors);
  launch.define("ITEMS_X", tile.items_x);
  launch.define("ITEMS_Y", tile.items_y);
  launch.run_groups(out.dim(0) * ceil_div(y.output, tile.items_y) *
                        ceil_div(x.output, tile.items_x * tile.pixels) *
                        ceil_div(channels, staged_vectors * lanes),
                    tile.work_group(), operations * tile.work_group());
}

}  // namespace hunch::gpu
