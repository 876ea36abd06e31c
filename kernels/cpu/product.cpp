#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Finishes a tile that has spare rows or lanes, from `sums` [rows][vectors].
HWY_NOINLINE void finish_edge(const Product& p, const float* sums, int64_t row, int64_t rows,
                              int64_t column, int64_t vectors) {
  const Finish finish = p.finish;
  for (int64_t i = row; i < row + rows; ++i) {
    for (int64_t j = column; j < column + vectors * lanes; j += lanes, sums += lanes) {
      store_first(finish(load(sums), i * p.residual_stride, j, p.columns - j),
                  p.output + i * p.output_stride + j, p.columns - j);
    }
  }
}

// Unrolled in full, so that the sums stay in registers.
#define HUNCH_EACH_SUM \
  HUNCH_UNROLL for (int i = 0; i < Rows; ++i) HUNCH_UNROLL for (int j = 0; j < Vectors; ++j)

/// Rows [begin, end) of `Vectors` panels from `column`. A last tile that is short repeats its last
/// row.
template <int Rows, int Vectors, bool Tables>
HWY_NOINLINE void multiply_tiles(const Product& p, int64_t begin, int64_t end, int64_t column) {
  const int64_t panel_size = p.depth * lanes;
  const bool full_width = column + Vectors * lanes <= p.columns;
  for (int64_t row = begin; row < end; row += Rows) {
    const float* left[Rows];
    HUNCH_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const int64_t source = least(row + i, end - 1);
      left[i] = p.data + (Tables ? p.row_offsets[source] : source * p.row_stride);
    }
    Vec sums[Rows][Vectors];
    if (p.finish.bias) {
      HUNCH_EACH_SUM sums[i][j] = load(p.finish.bias + column + j * lanes);
    } else {
      HUNCH_EACH_SUM sums[i][j] = zero();
    }

    const float* right = p.weights + column * p.depth;
    const int64_t* table = p.depth_offsets;
    const int64_t depth_stride = p.depth_stride;
    int64_t k = 0;
    for (const float* last = right + panel_size; right != last; right += lanes) {
      if constexpr (Tables) k = *table++;
      Vec weights[Vectors];
      HUNCH_UNROLL
      for (int j = 0; j < Vectors; ++j) weights[j] = load(right + j * panel_size);
      HUNCH_EACH_SUM sums[i][j] = hn::MulAdd(splat(left[i][k]), weights[j], sums[i][j]);
      if constexpr (!Tables) k += depth_stride;
    }

    if (!full_width || row + Rows > end) {
      float spilled[Rows * Vectors * lanes];
      HUNCH_EACH_SUM store(sums[i][j], spilled + (i * Vectors + j) * lanes);
      finish_edge(p, spilled, row, least(Rows, end - row), column, Vectors);
      continue;
    }
    if (p.finish.residual) {
      const float* residual = p.finish.residual + row * p.residual_stride + column;
      HUNCH_EACH_SUM {
        sums[i][j] = hn::Add(sums[i][j], load(residual + i * p.residual_stride + j * lanes));
      }
    }
    if (p.finish.slope) {
      HUNCH_EACH_SUM {
        sums[i][j] = scale_negatives(sums[i][j], load(p.finish.slope + column + j * lanes));
      }
    }
    if (p.finish.clamps) {
      HUNCH_EACH_SUM sums[i][j] = at_least(sums[i][j], splat(p.finish.low));
    }
    if (p.finish.clamps && p.finish.high != infinity) {
      HUNCH_EACH_SUM sums[i][j] = at_most(sums[i][j], splat(p.finish.high));
    }
    const int64_t stride = p.output_stride;
    float* output = p.output + row * stride + column;
    HUNCH_EACH_SUM store(sums[i][j], output + i * stride + j * lanes);
  }
}

#undef HUNCH_EACH_SUM

/// Uses the tallest tile while it fills, and the shortest that takes the rest.
template <bool Tables, int Vectors, int Tallest, int... Shorter>
void multiply_panels(const Product& p, int64_t column) {
  const int64_t whole = p.rows / Tallest * Tallest;
  if (whole > 0) multiply_tiles<Tallest, Vectors, Tables>(p, 0, whole, column);
  const int64_t rest = p.rows - whole;
  if (rest == 0 || ((rest <= Shorter &&
                     (multiply_tiles<Shorter, Vectors, Tables>(p, whole, p.rows, column), true)) ||
                    ...)) {
    return;
  }
  multiply_tiles<Tallest, Vectors, Tables>(p, whole, p.rows, column);
}

/// Two multiply-add units with a latency of four need eight independent sums, and a tile of 6 x 2
/// or 4 x 3 vectors is the largest that leaves room for its operands in sixteen registers.
template <bool Tables>
void multiply_with(const Product& p) {
  int64_t column = 0;
  const auto vectors_left = [&] { return (p.columns - column + lanes - 1) / lanes; };
  if (p.rows == 1) {
    for (; vectors_left() >= 8; column += 8 * lanes) multiply_tiles<1, 8, Tables>(p, 0, 1, column);
    for (; vectors_left() >= 4; column += 4 * lanes) multiply_tiles<1, 4, Tables>(p, 0, 1, column);
  }
  while (column < p.columns) {
    const int64_t left = vectors_left();
    if (left == 1) {
      multiply_panels<Tables, 1, 8, 1, 4>(p, column);
      column += lanes;
    } else if (left == 3 || (left > 4 && p.rows <= 4)) {
      multiply_panels<Tables, 3, 4, 2>(p, column);
      column += 3 * lanes;
    } else {
      multiply_panels<Tables, 2, 6, 2, 4>(p, column);
      column += 2 * lanes;
    }
  }
}

}  // namespace

void multiply(const Product& product) {
  product.depth_offsets ? multiply_with<true>(product) : multiply_with<false>(product);
}

void run_matmul(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const MatMulArgs*>(raw);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<4>& at) {
    const int64_t row = at.index[args.row_loop] * args.row_block;
    const int64_t column = at.index[1 - args.row_loop] * args.column_block;
    const Product product = {.data = address(env, args.data) + at.offset[0],
                             .row_stride = args.data_row_stride,
                             .depth_stride = args.data_depth_stride,
                             .weights = address(env, args.weights) + at.offset[1],
                             .rows = least(args.row_block, args.rows - row),
                             .columns = least(args.column_block, args.columns - column),
                             .depth = args.depth,
                             .output = address(env, args.output) + at.offset[3],
                             .output_stride = args.output_row_stride,
                             .residual_stride = args.residual_row_stride,
                             .finish = resolve(env, args.epilogue, column, at.offset[2])};
    multiply_with<false>(product);
    if (args.epilogue.program.size == 0) return;
    apply_program(args.epilogue.program, product.output, product.rows, product.columns,
                  product.output_stride, env.scratch);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
