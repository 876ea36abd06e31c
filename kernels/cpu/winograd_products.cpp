// The products of Winograd's method: at each point, a few squares' channels times a matrix. They
// are many and small, so they have a kernel with no epilogue and one pointer for all its rows.
#include "kernels/cpu/winograd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A group of squares at one point.
struct PointProduct {
  const float* inputs;
  const float* weights;  // panels
  int64_t pieces;
  int64_t channels;
  float* products;
  uintptr_t ahead;  // weights to fetch meanwhile, in steps that match the speed of their use
  uintptr_t step;
};

#define HUNCH_EACH_SUM HUNCH_EACH_ROW HUNCH_UNROLL for (int j = 0; j < Vectors; ++j)

template <int Rows, int Vectors>
void multiply_group(PointProduct& p) {
  Vec sums[Rows][Vectors];
  HUNCH_EACH_SUM sums[i][j] = zero();
  const int64_t panel_size = p.pieces * p.channels * lanes;
  const uintptr_t step = p.step;
  uintptr_t ahead = p.ahead;
  const float* right = p.weights;
  const float* end = p.inputs + lanes;
  // The last vector of channels overlaps the one before, so only its end is new.
  for (int64_t piece = 0, rest = 0; rest > 0 || piece < p.pieces;
       rest -= lanes, end += vector_step) {
    if (rest <= 0) {
      rest = p.channels;
      ++piece;
    }
    for (const float* left = end - least(rest, lanes); left != end; ++left, right += lanes) {
      Vec weights[Vectors];
      HUNCH_UNROLL
      for (int j = 0; j < Vectors; ++j) {
        weights[j] = load(right + j * panel_size);
        if (j * lanes % max_lanes == 0) prefetch(ahead);
        ahead += step;
      }
      HUNCH_EACH_SUM sums[i][j] = accumulate(sums[i][j], splat(left[i * lanes]), weights[j]);
    }
  }
  float* const products = p.products;
  HUNCH_EACH_SUM store(sums[i][j], products + j * vector_step + i * lanes);
  p.ahead = ahead;
}

#undef HUNCH_EACH_SUM

using GroupTile = void (*)(PointProduct&);

/// A tile that is a row too tall multiplies what the scratch held before, and nothing reads that.
template <int Vectors>
GroupTile tile_for(int64_t rows) {
  if constexpr (square_group > 6) {
    if (rows > 10) return multiply_group<12, Vectors>;
    if (rows > 8) return rows == 9 ? multiply_group<9, Vectors> : multiply_group<10, Vectors>;
    if (rows > 6) return multiply_group<8, Vectors>;
  }
  if (rows > 4) return multiply_group<6, Vectors>;
  return rows > 2 ? multiply_group<4, Vectors> : multiply_group<2, Vectors>;
}

}  // namespace

void WinogradScratch::multiply(const float* weights, int64_t count, int64_t column, int64_t columns,
                               RowFetcher& ahead) const {
  const int64_t depth = args_.pieces * args_.inputs;
  const int64_t matrix_size = round_up(args_.outputs) * depth;
  const int64_t groups = (count + square_group - 1) / square_group;
  const int64_t last_rows = count - (groups - 1) * square_group;
  const GroupTile tiles[2][2] = {{tile_for<1>(square_group), tile_for<1>(last_rows)},
                                 {tile_for<2>(square_group), tile_for<2>(last_rows)}};
  const int64_t share = ahead.lines() / points_ + 1;
  PointProduct p = {.pieces = args_.pieces,
                    .channels = args_.inputs,
                    .step = static_cast<uintptr_t>((lanes * 4 + groups - 1) / groups)};
  for (int64_t point = 0; point < points_; ++point) {
    const float* const matrix = weights + point * matrix_size + column * depth;
    // After the last point comes the next block of columns, or the first again.
    const int64_t next_column = column + columns < args_.outputs ? column + columns : 0;
    p.ahead = reinterpret_cast<uintptr_t>(point + 1 < points_ ? matrix + matrix_size
                                                              : weights + next_column * depth);
    for (int64_t done = 0; done < columns; done += 2 * lanes) {
      p.weights = matrix + done * depth;
      for (int64_t group = 0; group < groups; ++group) {
        p.inputs = inputs_ + point * args_.input_point_size +
                   group * square_group * args_.pieces * round_up(args_.inputs);
        p.products = products_ + point * args_.product_point_size +
                     (group * args_.column_block + done) * square_group;
        tiles[columns - done > lanes][group + 1 == groups](p);
      }
    }
    ahead.fetch(share);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
