// MatMul on the vector kernel, and what Conv shares with it.
#include <algorithm>

#include "backends/cpu/candidates.h"

namespace hunch {
namespace {

using namespace kernels;

constexpr double multiply_adds_per_ns = 36;

void bind_matmul(Binder& binder, const Node& node);

/// Its weights are [batch..., columns, vectors along the depth, lanes].
constexpr NodeKernel dot_matmul{
    .primitive = &kernels::matmul, .bind = bind_matmul, .scatters_rows = true, .band_rows = 1};
/// It reads its weights where they are.
constexpr NodeKernel direct_matmul{
    .primitive = &kernels::matmul, .bind = bind_matmul, .scatters_rows = true, .band_rows = 1};

bool weights_change(const Node& node) {
  const Value& weights = node.inputs[product_weights];
  return !weights.builder->sketch().buffer(weights).is_constant();
}

/// The rows that multiply each matrix of weights.
int64_t rows_for_each_matrix(const Node& node) {
  const Value& weights = node.inputs[product_weights];
  int64_t rows = node.outputs[0].dim(-2).planned();
  for (int axis = 0; axis < weights.rank() - 2; ++axis) {
    if (weights.stride(axis).is(0)) rows *= weights.dim(axis).planned();
  }
  return rows;
}

/// Weights that change in every run are not worth packing for a few rows.
bool suits_direct(Builder& builder, const Node& node) {
  const Value& weights = node.inputs[product_weights];
  const int64_t rows = rows_for_each_matrix(node);
  const Dim columns = weights.dim(-1);
  // A last part of a vector is slow, so it should be a small share of the work.
  const bool ends_well =
      (columns.is_static() && columns.planned() % vector_kernels(builder.sketch()).lanes == 0) ||
      (weights.dim(-2).planned() <= max_running_depth && columns.planned() >= 64 * rows);
  return rows <= 32 && weights_change(node) && weights.stride(-1).is(1) &&
         weights.stride(-2).is_static() && !weights.stride(-2).is(0) && ends_well;
}

/// Weights that change in every run and lie along the depth, as the keys of attention do, take
/// longer to pack than to multiply by a few rows. So they become the data, and each row a single
/// column.
void try_swapping(Builder& builder, Node& node) {
  Value& data = node.inputs[product_data];
  Value& weights = node.inputs[product_weights];
  Value& residual = node.inputs[product_residual];
  Value& bias = node.inputs[product_bias];
  Value& out = node.outputs[0];
  // Dot products round in their own way, so the number of agents must not decide.
  const int64_t rows =
      rows_for_each_matrix(node) / (builder.is_per_agent(weights) ? 1 : agents_in(out));
  if (!weights_change(node) || !weights.stride(-2).is(1) ||
      rows > std::clamp<int64_t>(data.dim(-1).planned() / 16, 1, 4) || out.dim(-1).planned() < 8 ||
      !suits_dots(builder.sketch(), 1, data.dim(-1)) || (bias && residual) ||
      node.inputs[product_slope] || out.rank() + 1 >= max_dims) {
    return;
  }
  const int rank = out.rank();
  if (bias) residual = broadcast_to(std::exchange(bias, {}), out.shape);
  const Value columns = insert_axis(move_axis(weights, rank - 1, rank - 2), rank - 2, out.dim(-2));
  weights = insert_axis(data, rank);
  data = columns;
  out = insert_axis(out, rank);
  if (residual) residual = insert_axis(residual, rank);
}

/// Short runs of rows, as a strided window of one pixel leaves, would each read all the weights.
void join_rows(Node& node) {
  const Value& out = node.outputs[0];
  Value& data = node.inputs[product_data];
  const int64_t rows = matmul_loops(node)[0].extent.planned();
  if (rows >= 48 || out.dim(-1).planned() < 32 || (out.dim(-1) * data.dim(-1)).planned() <= 8192)
    return;
  Node joined = node;
  joined.inputs[product_data].strides = dense_strides(data.shape, memory_order(out));
  if (matmul_loops(joined)[0].extent.planned() > rows) data = hunch::copy(data, memory_order(out));
}

/// A unit transposes the rows of data that lie across the depth. With several blocks of columns,
/// one copy of all is quicker.
void transpose_once(Builder& builder, Node& node) {
  Value& data = node.inputs[product_data];
  const int64_t columns = node.outputs[0].dim(-1).planned();
  if (data.is_contiguous(-1) ||
      columns < 3 * choose_blocks(matmul_loops(node)[0].extent.planned(), columns,
                                  data.dim(-1).planned(), vector_kernels(builder.sketch()).lanes)
                        .columns) {
    return;
  }
  data = broadcast_to(hunch::copy(without_repeats(data)), data.shape);
}

void pack_matmul(Builder& builder, Node& node) {
  try_swapping(builder, node);
  join_rows(node);
  transpose_once(builder, node);
  Value& weights = node.inputs[product_weights];
  const Value columns = move_axis(weights, weights.rank() - 1, weights.rank() - 2);
  if (suits_dots(builder.sketch(), columns.dim(-2), columns.dim(-1))) {
    const int64_t depth = columns.dim(-1).planned();
    const bool lies_as_packed =
        columns.stride(-1).is(1) &&
        (columns.dim(-2).is(1) ||
         (columns.stride(-2).is(depth) && depth % vector_kernels(builder.sketch()).lanes == 0));
    weights = lies_as_packed ? columns : pack_runs(columns, 1);
    node.kernel = &dot_matmul;
  } else if (suits_direct(builder, node)) {
    node.kernel = &direct_matmul;
  } else {
    weights = pack_panels(columns, 1);
  }
  pack_epilogue(node, 1);
}

void bind_matmul(Binder& binder, const Node& node) {
  const Value& data = node.inputs[product_data];
  const Value& out = node.outputs[0];
  const Value& weights = node.inputs[product_weights];
  Loops loops = matmul_loops(node);
  const Loop rows = loops[0];
  const Dim columns = out.dim(-1);
  const Dim depth = data.dim(-1);
  const ProductBlocks blocks =
      choose_blocks(rows.extent.planned(), columns.planned(), depth.planned(),
                    vector_kernels(binder.sketch()).lanes);
  auto& args = binder.make<MatMulArgs>();
  binder.set(args.data, data);
  binder.set(args.weights, weights);
  binder.set(args.output, out);
  binder.need_scratch(bind_epilogue(binder, args.epilogue, node));
  bind_axis(binder, args.rows, rows);
  binder.set(args.columns, columns);
  binder.set(args.depth, depth);
  binder.set(args.data_depth_stride, depth.is(1) ? 1 : data.stride(-1));
  if (!depth.is(1) && !data.stride(-1).is(1)) {
    binder.need_scratch(static_cast<size_t>(blocks.rows * depth.planned()) * sizeof(float));
  }
  const bool direct = node.kernel == &direct_matmul;
  if (direct) binder.set(args.weights_stride, weights.stride(-2));
  args.as_dots = node.kernel == &dot_matmul;
  args.streams_weights = blocks.rows_first && !direct;
  args.row_block = blocks.rows;
  args.column_block = blocks.columns;
  args.row_loop = blocks.rows_first ? 0 : 1;
  loops[0] = in_blocks(rows, blocks.rows);
  loops.insert(loops.begin() + (1 - args.row_loop),
               in_blocks({columns, {0, direct ? 1 : depth, 1, 1}}, blocks.columns));
  add_tiled_step(binder, rows.extent.is(1) ? "gemv" : "gemm",
                 vector_kernels(binder.sketch()).matmul, &args, args.tiling,
                 bind_loops(binder, args.loops, loops),
                 product_ns(node, std::min(blocks.rows, rows.extent.planned()),
                            std::min(blocks.columns, columns.planned()), depth.planned()));
}

}  // namespace

ProductBlocks choose_blocks(int64_t rows, int64_t columns, int64_t depth, int64_t lanes) {
  constexpr auto work = static_cast<int64_t>(tile_ns * multiply_adds_per_ns);
  // A block's rows are read again for each pair of panels, so they should stay in L1; 48 of them
  // are enough to hide fetching the panels from further away.
  constexpr int64_t cached_floats = 4096;
  constexpr int64_t level_two_floats = 65536;
  depth = std::max<int64_t>(depth, 1);
  // Panels that are in L1 need no hiding, and fewer rows are then written in the order of memory.
  const int64_t fewest = std::clamp<int64_t>(work / (depth * 2 * lanes) * 2, 6,
                                             columns * depth <= 2 * cached_floats ? 12 : 48);
  const int64_t wanted = std::max(cached_floats / std::max(depth, columns / 4), fewest);
  const bool rows_first = columns * depth > level_two_floats && rows < columns;
  const bool shares_rows = !rows_first && rows >= 24 && rows * columns * depth > work / 4;
  ProductBlocks blocks{shares_rows ? shared_block(rows, wanted, 6)
                                   : even_block(rows, wanted, wanted >= 24 ? 12 : 6)};
  // A single row is bound by fetching the weights, and so costs as much as several.
  const int64_t weight = std::clamp<int64_t>(rows, 5, blocks.rows);
  int64_t width = work / (weight * depth);
  // Two threads share a few rows by columns, and each keeps its half of the weights in its cache.
  if (rows < 4 && columns > width / 4) width = std::min(width, (columns + 1) / 2);
  const int64_t multiple =
      rows == 1 && depth <= 2048 ? std::min<int64_t>(8 * lanes, 64) : 2 * lanes;
  blocks.columns = even_block(columns, width, multiple);
  blocks.rows_first = rows_first;
  return blocks;
}

bool suits_dots(Sketch& sketch, Dim columns, Dim run) {
  // Adding up a result's lanes costs about as much as four vectors of products.
  const int64_t lanes = vector_kernels(sketch).lanes;
  return columns.is_static() && run.is_static() &&
         columns.planned() <= std::min<int64_t>(lanes / 2, 4) &&
         columns.planned() * ((run.planned() + lanes - 1) / lanes + 4) < run.planned();
}

Value pack_runs(const Value& weights, int run_axes) {
  // The kernel finds each run at a fixed place, even if they repeat.
  Value source = weights;
  for (int axis = weights.rank() - 1 - run_axes; axis < weights.rank() - 1; ++axis) {
    if (!source.dim(axis).is(1) && source.stride(axis).is(0)) source = hunch::copy(source);
  }
  const Value packed = pack_panels(source, 0);
  return pick(packed, packed.rank() - 2, 0);
}

double product_ns(const Node& node, int64_t rows, int64_t columns, int64_t depth) {
  const double finish_ns = 0.2 + (node.epilogue ? program_ns(node.epilogue->program) : 0);
  const int64_t padded = (columns + 7) / 8 * 8;
  const auto width = static_cast<double>(padded);
  const auto height = static_cast<double>(rows);
  return 20 + width * (std::max(height, 4.0) * static_cast<double>(depth) / multiply_adds_per_ns +
                       height * finish_ns);
}

void pack_epilogue(Node& node, Dim groups) {
  for (const ProductInput input : {product_bias, product_slope}) {
    Value& vector = node.inputs[input];
    if (!vector) continue;
    Value grouped = split_axis(vector, 0, {groups, vector.dim(0) / groups});
    // One value for all channels is packed for each group all the same.
    if (grouped.stride(0).is(0) && !groups.is(1)) grouped = hunch::copy(grouped);
    vector = pack_panels(grouped, 0);
  }
}

size_t bind_epilogue(Binder& binder, EpilogueArgs& target, const Node& node) {
  binder.set(target.bias, node.inputs[product_bias]);
  binder.set(target.residual, node.inputs[product_residual]);
  binder.set(target.slope, node.inputs[product_slope]);
  if (!node.epilogue) return 0;
  target.clamps = node.epilogue->clamps;
  target.low = node.epilogue->low;
  target.high = node.epilogue->high;
  return bind_program(binder, target.program, node.epilogue->program);
}

const NodeKernel matmul_kernel = {.primitive = &kernels::matmul,
                                  .bind = bind_matmul,
                                  .applies = is_float,
                                  .pack = pack_matmul,
                                  .has_epilogue = true,
                                  .scatters_rows = true,
                                  .band_rows = 1};

}  // namespace hunch
