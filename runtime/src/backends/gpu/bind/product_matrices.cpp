// Binds a MatMul, or a Conv as the product of its windows and its weights: the host's side of
// product_rows.cl and the kernels that follow it.
#include <algorithm>
#include <bit>

#include "backends/cpu/windows.h"
#include "backends/gpu/bind/division.h"
#include "backends/gpu/bind/product_tiles.h"

namespace hunch::gpu {
namespace {

/// The strides of a product's loops.
enum ProductOperand { of_data, of_weights, of_residual, of_out, of_channel, product_operands };

struct Matrices {
  Loops batch;
  Loop rows;  // only its extent, if it is windowed
  Dim columns;
  Dim depth;
  Dim inputs;  // the part of the depth that lies in one pixel
  int channel_axis = 0;
  bool windowed = false;
};

Matrices matmul_matrices(const Node& node) {
  const Value& out = node.outputs[0];
  const Dim depth = node.inputs[kernels::product_data].dim(-1);
  Loops loops = padded_loops(matmul_loops(node), 2);
  for (Loop& loop : loops) loop.strides.resize(product_operands, 0);
  return {
      Loops(loops.begin() + 1, loops.end()), loops[0], out.dim(-1), depth, depth, out.rank() - 1};
}

Matrices conv_matrices(const Node& node) {
  const Value& data = node.inputs[kernels::product_data];
  const Value& weights = node.inputs[kernels::product_weights];
  const Value& residual = node.inputs[kernels::product_residual];
  const Value& out = node.outputs[0];
  const auto axes = axes_of(node);
  const Dim groups = weights.dim(0);
  const Dim depth = weights.dim(2);
  const int64_t inputs = depth.pin() / (axes[0].kernel * axes[1].kernel);
  const Dim columns = out.dim(1) / max(groups, 1);
  const Loop batch = {groups,
                      {inputs * data.stride(1), weights.stride(0),
                       residual ? columns * residual.stride(1) : 0, columns, columns}};
  const Loop pixels = {out.dim(0) * axes[0].output * axes[1].output};
  Matrices matrices{{batch}, pixels, columns, depth, inputs, 1, true};

  if (std::ranges::all_of(axes, [](const auto& axis) {
        return axis.kernel == 1 && axis.stride == 1 && axis.pad_before.is(0) &&
               same(axis.input, axis.output);
      })) {
    std::vector<int> order = axis_range(0, out.rank());
    std::erase(order, 1);
    const Loops loops = make_loops({data, {}, residual, out, {}}, order);
    matrices.windowed = loops.size() > 1;
    if (!matrices.windowed) matrices.rows = loops[0];
  }
  return matrices;
}

/// For DIVIDE in product_quads.cl, which is exact for every int that is not negative.
void add_divisor(Launch& launch, const char* name, int64_t divisor) {
  const auto wide = static_cast<uint64_t>(std::max<int64_t>(divisor, 1));
  const auto shift = static_cast<int>(std::bit_width(wide - 1));
  const uint64_t multiplier = (((uint64_t{1} << shift) - wide) << 32) / wide + 1;
  launch.number(text("{}_multiplier", name), static_cast<int32_t>(multiplier));
  launch.number(text("{}_shift", name), shift);
}

Launch launch_for(Binder& binder, std::string name, const ProductTile& tile) {
  using enum ProductTile::Kernel;
  if (tile.kernel == serial) {
    Launch launch(binder, std::move(name), {"product_vectors", "product_rows", "product_serial"});
    launch.number("block_rows", tile.block_rows());
    return launch;
  }
  Launch launch(binder, std::move(name),
                {"product_vectors", "product_rows", "product_quads",
                 tile.kernel == staged ? "product_staged" : "product_direct"});
  launch.define("SLICED", tile.slices > 1);
  if (tile.kernel == staged) {
    launch.define("ITEMS_X", tile.items_x);
    launch.define("ITEMS_Y", tile.items_y);
    launch.define("SLICES", tile.slices);
    launch.define("DEPTH", tile.depth);
  } else {
    launch.number("items_x_shift", std::countr_zero(static_cast<unsigned>(tile.items_x)));
    launch.number("slices_shift", std::countr_zero(static_cast<unsigned>(tile.slices)));
  }
  return launch;
}

void add_matrices(Launch& launch, const GpuBackend& backend, const Node& node,
                  const Matrices& matrices) {
  launch.number("rows", matrices.rows.extent);
  launch.number("columns", matrices.columns);
  launch.number("depth", matrices.depth);
  launch.define("WINDOWED", matrices.windowed);
  if (!runs_serially(backend)) {
    launch.define("WHOLE_VECTORS", has_whole_vectors(backend, node.inputs[kernels::product_data],
                                                     matrices.channel_axis, matrices.inputs));
  }
  if (matrices.windowed) {
    add_product_window(launch, node);
    launch.number("inputs", matrices.inputs);
    add_divisor(launch, "inputs", matrices.inputs.planned());
    add_divisor(launch, "kernel_x", axes_of(node)[1].kernel);
  } else {
    launch.number("data_x", matrices.rows.strides[of_data]);
    launch.number("residual_x", matrices.rows.strides[of_residual]);
    launch.number("out_x", matrices.rows.strides[of_out]);
  }
}

}  // namespace

void bind_product(Binder& binder, const Node& node) {
  const GpuBackend& backend = backend_of(binder.sketch());
  const Matrices matrices = node.is(kernels::conv) ? conv_matrices(node) : matmul_matrices(node);
  ProductSize size{1, matrices.rows.extent.planned(), matrices.columns.planned(),
                   matrices.depth.planned(),
                   !step_along(node.inputs[kernels::product_weights], -1).is(1)};
  for (const Loop& loop : matrices.batch) size.batch *= loop.extent.planned();

  const std::vector<ProductTile> tiles = product_tiles(binder.sketch(), size);
  std::vector<std::string> names(tiles.size());
  std::ranges::transform(tiles, names.begin(), &ProductTile::name);
  const char* const kind = matrices.windowed ? "conv" : size.rows == 1 ? "gemv" : "gemm";
  const Choice choice = backend.choose(
      text("{} {} {} {} {} in runs of {}{}{}", kind, size.batch, size.rows, size.columns,
           size.depth, matrices.inputs.planned(), size.transposed ? " transposed" : "",
           backend.float16_storage ? " float16" : ""),
      names);
  const ProductTile& tile = tiles[choice.index];

  Launch launch = launch_for(binder, kind, tile);
  launch.tuned_by(choice);
  launch.define("ROWS", tile.rows);
  launch.define("VECTORS", tile.vectors);
  add_product_operands(launch, binder.sketch(), node, matrices.channel_axis,
                       size.depth / tile.slices);
  add_matrices(launch, backend, node, matrices);
  const Dim batch =
      launch.loops("batch", matrices.batch, {"data", "weights", "residual", "out", "channel"});
  const int64_t block_columns = int64_t{tile.block_vectors()} * product_lanes(backend);
  const int64_t results = std::min<int64_t>(tile.block_rows(), size.rows) * block_columns;
  launch.run_groups(batch * ceil_div(matrices.rows.extent, tile.block_rows()) *
                        ceil_div(matrices.columns, block_columns),
                    tile.work_group(),
                    static_cast<double>(results) *
                        (static_cast<double>(size.depth) / 2 + epilogue_operations(node)));
}

}  // namespace hunch::gpu
