// Products with a few columns, as dot products.
#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Quad = hn::FixedTag<float, 4>;

template <class Tag>
HWY_INLINE hn::Vec<Quad> fold_to_quad(Tag, hn::Vec<Tag> value) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return value;
  } else {
    const hn::Half<Tag> half;
    return fold_to_quad(half, hn::Add(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
  }
}

/// Lane i is the sum of the lanes of argument i, taken in the same order for each.
HWY_INLINE hn::Vec<Quad> totals(Vec a, Vec b, Vec c, Vec d) {
  const Floats all;
  const hn::Repartition<uint64_t, Floats> pairs;
  const auto ab =
      hn::BitCast(pairs, hn::Add(hn::InterleaveLower(all, a, b), hn::InterleaveUpper(all, a, b)));
  const auto cd =
      hn::BitCast(pairs, hn::Add(hn::InterleaveLower(all, c, d), hn::InterleaveUpper(all, c, d)));
  return fold_to_quad(all, hn::Add(hn::BitCast(all, hn::InterleaveLower(pairs, ab, cd)),
                                   hn::BitCast(all, hn::InterleaveUpper(pairs, ab, cd))));
}

#define HUNCH_EACH_SUM \
  HUNCH_UNROLL for (int i = 0; i < Rows; ++i) HUNCH_UNROLL for (int j = 0; j < Columns; ++j)

#define HUNCH_ACCUMULATE(load_left)                                                            \
  {                                                                                            \
    Vec weights[Columns];                                                                      \
    HUNCH_UNROLL for (int j = 0; j < Columns; ++j) weights[j] = load(right + j * column_size); \
    HUNCH_UNROLL for (int i = 0; i < Rows; ++i) {                                              \
      const Vec value = load_left;                                                             \
      HUNCH_UNROLL for (int j = 0; j < Columns; ++j) {                                         \
        sums[i][j] = accumulate(sums[i][j], value, weights[j]);                                \
      }                                                                                        \
    }                                                                                          \
    right += lanes;                                                                            \
  }

/// Writes the sums of `count` rows from `row` to `results` [Columns][pitch], and up to three more.
template <int Rows, int Columns>
HWY_NOINLINE void sum_rows(const Product& p, int64_t run, int64_t row, int64_t count,
                           int64_t column, float* results, int64_t pitch) {
  const int64_t runs = p.depth_offsets ? p.depth / run : 1;
  const int64_t column_size = runs * round_up(run);
  const int64_t whole = run / lanes * lanes;
  for (int64_t done = 0; done < count; done += Rows) {
    const float* left[Rows];
    HUNCH_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const int64_t source = row + least(done + i, count - 1);
      left[i] = p.data + (p.row_offsets ? p.row_offsets[source] : source * p.row_stride);
    }
    Vec sums[Rows][Columns];
    HUNCH_EACH_SUM sums[i][j] = zero();
    const float* right = p.weights + column * column_size;
    for (int64_t index = 0; index < runs; ++index) {
      int64_t k = p.depth_offsets ? p.depth_offsets[index] : 0;
      for (const int64_t end = k + whole; k != end; k += lanes) HUNCH_ACCUMULATE(load(left[i] + k))
      if (whole < run) HUNCH_ACCUMULATE(load_part(left[i] + k, run - whole))
    }
    HUNCH_EACH_SUM {
      if (i % 4 != 0) continue;
      const auto of_four = totals(sums[i][j], sums[(i + 1) % Rows][j], sums[(i + 2) % Rows][j],
                                  sums[(i + 3) % Rows][j]);
      hn::StoreU(of_four, Quad(), results + j * pitch + done + i);
    }
  }
}

#undef HUNCH_ACCUMULATE
#undef HUNCH_EACH_SUM

/// Applies the epilogue to one column's `count` sums, with the vector across the rows.
void finish_column(const Product& p, float* sums, int64_t row, int64_t count, int64_t column) {
  const Finish finish = p.finish;
  const Vec bias = splat(finish.bias ? finish.bias[column] : 0);
  float* const output = p.output + row * p.output_stride + column;
  for (int64_t i = 0; i < count; i += lanes) {
    Vec value = hn::Add(load_first(sums + i, count - i), bias);
    if (finish.residual) {
      float added[lanes] = {};
      for (int64_t k = 0; k < least(lanes, count - i); ++k) {
        added[k] = finish.residual[(row + i + k) * p.residual_stride + column];
      }
      value = hn::Add(value, load(added));
    }
    if (finish.slope) value = scale_negatives(value, splat(finish.slope[column]));
    if (finish.clamps) value = at_most(at_least(value, splat(finish.low)), splat(finish.high));
    p.output_stride == 1 ? store_first(value, output + i, count - i) : store(value, sums + i);
  }
  const int64_t stride = p.output_stride;
  for (int64_t i = 0; stride != 1 && i < count; ++i) output[i * stride] = sums[i];
}

}  // namespace

void multiply_as_dots(const Product& product, int64_t run) {
  constexpr int64_t block = 64;
  float results[3 * block];
  for (int64_t row = 0; row < product.rows; row += block) {
    const int64_t count = least(block, product.rows - row);
    for (int64_t column = 0; column < product.columns;) {
      const int64_t left = product.columns - column;
      const int64_t taken = left == 4 ? 2 : least(left, 3);
      constexpr decltype(&sum_rows<1, 1>) tiles[2][3] = {
          {sum_rows<8, 1>, sum_rows<4, 2>, sum_rows<4, 3>},
          {sum_rows<1, 1>, sum_rows<1, 2>, sum_rows<1, 3>}};
      tiles[count == 1][taken - 1](product, run, row, count, column, results, block);
      for (int64_t j = 0; j < taken; ++j) {
        finish_column(product, results + j * block, row, count, column++);
      }
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
