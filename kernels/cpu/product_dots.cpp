// Products with a few columns, as dot products.
#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

#define HUNCH_EACH_SUM HUNCH_EACH_ROW HUNCH_UNROLL for (int j = 0; j < Columns; ++j)

#define HUNCH_ACCUMULATE(load_left, load_right)                             \
  {                                                                         \
    Vec weights[Columns];                                                   \
    HUNCH_UNROLL for (int j = 0; j < Columns; ++j) weights[j] = load_right; \
    HUNCH_EACH_ROW {                                                        \
      const Vec value = load_left;                                          \
      HUNCH_UNROLL for (int j = 0; j < Columns; ++j) {                      \
        sums[i][j] = accumulate(sums[i][j], value, weights[j]);             \
      }                                                                     \
    }                                                                       \
    right += lanes;                                                         \
  }

/// Some of a product's runs, and the same stretch of each.
struct TermRange {
  int64_t first_run;
  int64_t end_run;
  int64_t begin;
  int64_t length;
};

/// Writes the sums of `count` rows from `row` to `results` [Columns][pitch], and up to three more.
template <int Rows, int Columns>
HWY_NOINLINE void sum_rows(const Product& p, int64_t run, const TermRange& terms, int64_t row,
                           int64_t count, int64_t column, float* results, int64_t pitch) {
  const int64_t runs = p.depth_offsets ? p.depth / run : 1;
  const int64_t column_size = runs * round_up(run);
  const int64_t whole = terms.length / lanes * lanes;
  const int64_t rest = terms.length - whole;
  const float* const data = p.data + terms.begin;
  const float* const weights_start =
      p.weights + column * column_size + terms.first_run * round_up(run) + terms.begin;
  static constexpr int64_t only_run = 0;
  const int64_t* const first = p.depth_offsets ? p.depth_offsets + terms.first_run : &only_run;
  const int64_t* const last = first + (terms.end_run - terms.first_run);
  for (int64_t done = 0; done < count; done += Rows) {
    const float* left[Rows];
    HUNCH_EACH_ROW {
      const int64_t source = row + least(done + i, count - 1);
      left[i] = data + (p.row_offsets ? p.row_offsets[source] : source * p.row_stride);
    }
    Vec sums[Rows][Columns];
    HUNCH_EACH_SUM sums[i][j] = zero();
    const float* right = weights_start;
    for (const int64_t* offset = first; offset != last; ++offset) {
      int64_t k = *offset;
      for (const int64_t end = k + whole; k != end; k += lanes)
        HUNCH_ACCUMULATE(load(left[i] + k), load(right + j * column_size))
      if (rest > 0)
        HUNCH_ACCUMULATE(load_part(left[i] + k, rest), load_part(right + j * column_size, rest))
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
  if (stride == 1) return;
  HUNCH_UNROLL_BY_FOUR
  for (int64_t i = 0; i < count; ++i) output[i * stride] = sums[i];
}

/// Rows, and the most columns, whose sums are taken together.
constexpr int64_t dot_rows = 64;
constexpr int64_t dot_columns = 3;

/// Calls `sum(terms)`, which fills `results`, with each part of a deep product, and leaves their
/// totals there.
template <class SumPart>
HWY_NOINLINE void sum_in_parts(int64_t runs, int64_t run, float* results, const SumPart& sum) {
  constexpr int64_t size = part_depth * lanes;
  constexpr int64_t vectors = dot_rows * dot_columns / lanes;
  const int64_t together = most(size / round_up(run), 1);
  Total<Sum> totals[vectors];
  fill_floats(results, zero(), vectors * lanes);
  for (int64_t index = 0; index < runs; index += together) {
    for (int64_t k = 0; k < run; k += size) {
      sum(TermRange{index, least(index + together, runs), k, least(size, run - k)});
      for (int64_t i = 0; i < vectors; ++i) totals[i].add(load(results + i * lanes));
    }
  }
  for (int64_t i = 0; i < vectors; ++i) store(totals[i].value(), results + i * lanes);
}

}  // namespace

void multiply_as_dots(const Product& product, int64_t run) {
  constexpr int64_t block = dot_rows;
  const int64_t runs = product.depth_offsets ? product.depth / run : 1;
  const bool deep = runs * round_up(run) > part_depth * lanes;
  const TermRange all = {0, runs, 0, run};
  float results[dot_columns * block];
  for (int64_t row = 0; row < product.rows; row += block) {
    const int64_t count = least(block, product.rows - row);
    for (int64_t column = 0; column < product.columns;) {
      const int64_t left = product.columns - column;
      const int64_t taken = left == 4 ? 2 : least(left, dot_columns);
      constexpr decltype(&sum_rows<1, 1>) tiles[2][3] = {
          {sum_rows<8, 1>, sum_rows<4, 2>, sum_rows<4, 3>},
          {sum_rows<1, 1>, sum_rows<1, 2>, sum_rows<1, 3>}};
      const auto sum = [&](const TermRange& terms) {
        tiles[count == 1][taken - 1](product, run, terms, row, count, column, results, block);
      };
      deep ? sum_in_parts(runs, run, results, sum) : sum(all);
      for (int64_t j = 0; j < taken; ++j) {
        finish_column(product, results + j * block, row, count, column++);
      }
    }
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
