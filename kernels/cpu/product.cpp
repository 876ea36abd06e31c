#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// Steps of k in one pass of the inner loop, which then spends few instructions on itself.
constexpr int depth_unroll = HWY_TARGET < HWY_EMU128 ? 4 : 1;

/// Walks through a Product's `next_weights` as fast as the present ones are used up, some steps in
/// each pass of the inner loop.
struct Fetcher {
  uintptr_t address;
  uint32_t step = 0;
  uint32_t steps = 0;

  HWY_INLINE explicit Fetcher(const Product& p) : address(reinterpret_cast<uintptr_t>(p.weights)) {
    // Longer panels would push each other out of L2, and the processor follows them by itself.
    constexpr int64_t longest_panel = 16'384;
    if (p.next_weights == 0 || p.depth * lanes > longest_panel) return;
    address += static_cast<uintptr_t>(p.next_weights) * sizeof(float);
    // Over all rows, a pass of 12 sums uses up this many bytes of weights.
    constexpr uint32_t bytes = 12 * depth_unroll * lanes * sizeof(float);
    constexpr uint32_t line = 64;
    const auto rows = static_cast<uint32_t>(least(most(p.rows, 4), bytes));
    const uint32_t share = (bytes + rows - 1) / rows;
    steps = (share + line - 1) / line;
    step = (share + steps - 1) / steps;
  }
  HWY_INLINE void advance() {
    for (uint32_t i = steps; i > 0; --i, address += step) prefetch(address);
  }
};

#define HUNCH_EACH_SUM HUNCH_EACH_ROW HUNCH_UNROLL for (int j = 0; j < Vectors; ++j)

/// The first `count` lanes of a vector for each row, in halves as `store_part` does it.
template <int Rows, class Tag>
HWY_INLINE void store_parts(const hn::Vec<Tag> (&values)[Rows], Tag, float* to, int64_t stride,
                            int64_t count) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    const hn::Half<Tag> half;
    constexpr int64_t size = hn::MaxLanes(hn::Half<Tag>());
    hn::Vec<hn::Half<Tag>> rest[Rows];
    HUNCH_EACH_ROW rest[i] = hn::LowerHalf(half, values[i]);
    if (count & size) {
      HUNCH_EACH_ROW hn::StoreU(rest[i], half, to + i * stride);
      if (count % size == 0) return;
      HUNCH_EACH_ROW rest[i] = hn::UpperHalf(half, values[i]);
      to += size;
    }
    store_parts<Rows>(rest, half, to, stride, count);
  }
}

#define HUNCH_ACCUMULATE(step)                                                         \
  {                                                                                    \
    Vec weights[Vectors];                                                              \
    HUNCH_UNROLL for (int j = 0; j < Vectors; ++j) {                                   \
      const float* from = right + j * panel_size + (step)*lanes;                       \
      weights[j] = load(from);                                                         \
    }                                                                                  \
    const int64_t at = Tables ? table[k + (step)] : k + (step);                        \
    HUNCH_EACH_SUM {                                                                   \
      sums[i][j] = Rows == 1 ? hn::MulAdd(splat(left[i][at]), weights[j], sums[i][j])  \
                             : accumulate(sums[i][j], splat(left[i][at]), weights[j]); \
    }                                                                                  \
  }

/// Rows [row, end) of `Vectors` panels from `column`. A last tile that would be short overlaps the
/// one before instead. It is one function, since GCC leaves an array in memory once it is passed.
template <int Rows, int Vectors, bool Tables>
HWY_NOINLINE void multiply_tiles(const Product& p, int64_t row, int64_t end, int64_t column,
                                 Fetcher& shared_fetcher) {
  constexpr int last = Vectors - 1;
  Fetcher fetcher = shared_fetcher;
  const int64_t depth = p.depth;
  const bool packed = Tables || p.weights_stride == 0;
  const int64_t panel_depth = most(p.panel_depth, depth);
  const int64_t panel_size = packed ? panel_depth * lanes : lanes;
  const int64_t weights_step = packed ? lanes : p.weights_stride;
  const int64_t unrolled = packed ? depth - (depth_unroll - 1) : 0;
  const int64_t last_count = p.columns - column - last * lanes;
  const int64_t* const table = p.depth_offsets;
  for (; row < end; row += Rows) {
    row = least(row, end - Rows);
    const float* left[Rows];
    HUNCH_EACH_ROW {
      left[i] = Tables   ? p.data + p.row_offsets[row + i]
                : i == 0 ? p.data + row * p.row_stride
                         : left[i - 1] + p.row_stride;
      HUNCH_KEEP_IN_REGISTER(left[i]);
    }
    Vec sums[Rows][Vectors];
    if (p.finish.bias) {
      HUNCH_EACH_SUM sums[i][j] = load(p.finish.bias + column + j * lanes);
    } else {
      HUNCH_EACH_SUM sums[i][j] = zero();
    }

    const float* right = p.weights + (packed ? column * panel_depth : column);
    int64_t k = 0;
    if constexpr (Rows > 1 && depth_unroll > 1) {
      for (; k < unrolled; k += depth_unroll, right += depth_unroll * lanes) {
        HUNCH_KEEP_IN_REGISTER(k);
        HUNCH_KEEP_IN_REGISTER(right);
        fetcher.advance();
        HUNCH_UNROLL
        for (int step = 0; step < depth_unroll; ++step) {
          HUNCH_ACCUMULATE(step)
        }
      }
    }
    for (; k < depth; ++k, right += weights_step) HUNCH_ACCUMULATE(0)

    if (p.finish.residual) {
      const float* residual = p.finish.residual + row * p.residual_stride + column;
      const int64_t stride = p.residual_stride;
      if (last_count >= lanes) {
        HUNCH_EACH_SUM sums[i][j] = hn::Add(sums[i][j], load(residual + i * stride + j * lanes));
      } else {
        HUNCH_EACH_SUM {
          const float* from = residual + i * stride + j * lanes;
          sums[i][j] = hn::Add(sums[i][j], j < last ? load(from) : load_part(from, last_count));
        }
      }
    }
    if (p.finish.slope) {
      HUNCH_EACH_SUM {
        sums[i][j] = scale_negatives(sums[i][j], load(p.finish.slope + column + j * lanes));
      }
    }
    if (p.finish.clamps) {
      HUNCH_EACH_SUM sums[i][j] = at_least(sums[i][j], splat(p.finish.low));
      if (p.finish.high < infinity) {
        HUNCH_EACH_SUM sums[i][j] = at_most(sums[i][j], splat(p.finish.high));
      }
    }
    const int64_t stride = p.output_stride;
    float* const output = p.output + row * stride + column;
    if (last_count >= lanes) {
      HUNCH_EACH_SUM store(sums[i][j], output + i * stride + j * lanes);
      continue;
    }
    Vec ends[Rows];
    HUNCH_EACH_SUM {
      if (j < last) store(sums[i][j], output + i * stride + j * lanes);
      if (j == last) ends[i] = sums[i][j];
    }
    store_parts<Rows>(ends, Floats(), output + last * lanes, stride, last_count);
  }
  shared_fetcher.address = fetcher.address;
}

#undef HUNCH_ACCUMULATE
#undef HUNCH_EACH_SUM

/// Covers the rows with tall tiles and up to two short ones, whichever wastes the least.
template <bool Tables, int Vectors, int Tall, int Short>
void multiply_panels(const Product& p, int64_t column, Fetcher& fetcher) {
  const int64_t rest = p.rows % Tall;
  int64_t split = p.rows;
  if (p.rows < Tall) {
    split = 0;
  } else if (rest > 0 && rest <= Short) {
    split = p.rows - rest - (rest + Tall <= 2 * Short ? Tall : 0);
  }
  if (split > 0) multiply_tiles<Tall, Vectors, Tables>(p, 0, split, column, fetcher);
  if (split < p.rows) multiply_tiles<Short, Vectors, Tables>(p, split, p.rows, column, fetcher);
}

/// Two multiply-add units with a latency of four need eight independent sums, and a tile of 6 x 2
/// or 4 x 3 vectors is the largest that leaves room for its operands in sixteen registers.
template <bool Tables>
void multiply_with(const Product& p) {
  Fetcher fetcher(p);
  const auto whole = [&]<int Rows, int Vectors>(int64_t column) {
    multiply_tiles<Rows, Vectors, Tables>(p, 0, p.rows, column, fetcher);
    return Vectors;
  };
  for (int64_t column = 0; column < p.columns && p.rows > 0;) {
    const int64_t left = (p.columns - column + lanes - 1) / lanes;
    int taken = 0;
    if (p.rows == 1) {
      taken = left >= 8   ? whole.template operator()<1, 8>(column)
              : left >= 4 ? whole.template operator()<1, 4>(column)
              : left >= 2 ? whole.template operator()<1, 2>(column)
                          : whole.template operator()<1, 1>(column);
    } else if (p.rows < 4) {
      taken = left >= 3 ? whole.template operator()<2, 3>(column)
                        : whole.template operator()<2, 1>(column);
    } else if (left == 1) {
      multiply_panels<Tables, 1, 8, 4>(p, column, fetcher);
      taken = 1;
    } else if (left == 3 || (left > 4 && (p.rows == 4 || p.rows == 8))) {
      multiply_panels<Tables, 3, 4, 2>(p, column, fetcher);
      taken = 3;
    } else {
      multiply_panels<Tables, 2, 6, 4>(p, column, fetcher);
      taken = 2;
    }
    column += taken * lanes;
  }
}

/// The columns from `column` on, a vector at a time. That reads a few rows of weights in the order
/// of memory, as when experts are blended, and reads nothing past the last column.
void multiply_vector_by_vector(const Product& p, int64_t column) {
  const bool packed = p.weights_stride == 0;
  const int64_t step = packed ? lanes : p.weights_stride;
  constexpr uintptr_t ahead = 4096;
  const int64_t column_step = packed ? most(p.panel_depth, p.depth) : 1;
  const int64_t depth = p.depth;
  const int64_t columns = p.columns;
  const Finish finish = p.finish;
  for (int64_t row = 0; row < p.rows; ++row) {
    const float* const left = p.data + row * p.row_stride;
    float* const output = p.output + row * p.output_stride;
    for (int64_t j = column; j < columns; j += lanes) {
      Vec sum = finish.bias ? load(finish.bias + j) : zero();
      const float* right = p.weights + j * column_step;
      for (int64_t k = 0; k < depth; ++k, right += step) {
        prefetch(reinterpret_cast<uintptr_t>(right) + ahead);
        sum = hn::MulAdd(splat(left[k]), load_first(right, columns - j), sum);
      }
      store_first(finish(sum, row * p.residual_stride, j, columns - j), output + j, columns - j);
    }
  }
}

void multiply_deep(const Product& p) {
  multiply_in_parts(p, nullptr, [&](Product& part, int64_t row, int64_t column, int64_t k) {
    if (p.depth_offsets) {
      part.data = p.data;
      part.row_offsets = p.row_offsets + row;
      part.depth_offsets = p.depth_offsets + k;
    } else {
      part.data = p.data + row * p.row_stride + k;
    }
    part.weights = p.weights + (p.weights_stride ? k * p.weights_stride + column
                                                 : column * p.depth + k * lanes);
    multiply(part);
  });
}

}  // namespace

void multiply(const Product& product) {
  if (HWY_UNLIKELY(product.depth > max_running_depth)) return multiply_deep(product);
  if (product.depth_offsets) return multiply_with<true>(product);
  if (product.rows == 1 && product.depth <= 12) return multiply_vector_by_vector(product, 0);
  if (product.weights_stride == 0 || product.columns % lanes == 0)
    return multiply_with<false>(product);
  Product whole = product;
  whole.columns = product.columns / lanes * lanes;
  multiply_with<false>(whole);
  multiply_vector_by_vector(product, whole.columns);
}

void run_matmul(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const MatMulArgs*>(raw);
  const bool narrow = args.narrow_weights.panels.slot >= 0;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<4>& at) {
    const int64_t row = at.index[args.row_loop] * args.row_block;
    const int64_t column = at.index[1 - args.row_loop] * args.column_block;
    Product product = {.data = address(env, args.data) + at.offset[0],
                       .row_stride = args.rows.stride[0],
                       .weights = address(env, args.weights) + at.offset[1],
                       .rows = least(args.row_block, args.rows.extent - row),
                       .columns = least(args.column_block, args.columns - column),
                       .depth = args.depth,
                       .output = address(env, args.output) + at.offset[3],
                       .output_stride = args.rows.stride[3],
                       .residual_stride = args.rows.stride[2],
                       .finish = resolve(env, args.epilogue, column, at.offset[2]),
                       .weights_stride = args.weights_stride};
    if (args.streams_weights) product.next_weights = 2 * lanes * args.depth;
    if (!narrow && args.data_depth_stride != 1) {
      auto* const rows = reinterpret_cast<float*>(env.scratch);
      copy_plane(rows, product.data,
                 {{product.depth, {1, args.data_depth_stride}},
                  {product.rows, {product.depth, product.row_stride}}});
      product.data = rows;
      product.row_stride = product.depth;
    }
    if (narrow) {
      multiply_narrow(product, env, args.narrow_weights, column, args.data_depth_stride);
    } else {
      args.as_dots ? multiply_as_dots(product, args.depth) : multiply(product);
    }
    if (args.epilogue.program.size == 0) return;
    apply_program(args.epilogue.program, product.output, product.rows, product.columns,
                  product.output_stride, env.scratch);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
