// Determinants of small matrices, a lane to each. The steps are those of the reference kernel.
#include "kernels/cpu/matrix_args.h"
#include "kernels/cpu/row_blocks.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Entries = hn::ScalableTag<double>;
using Entry = hn::Vec<Entries>;

/// Clears `column` below the diagonal. Returns its factor of the determinant.
Entry eliminate(Entry* matrix, int64_t order, int64_t column) {
  const Entries d;
  const auto number = [&](int64_t i) { return hn::Set(d, static_cast<double>(i)); };
  Entry* const top = matrix + column * order;
  Entry size = hn::Abs(top[column]);
  Entry largest = number(column);
  for (int64_t i = column + 1; i < order; ++i) {
    const Entry other = hn::Abs(matrix[i * order + column]);
    largest = hn::IfThenElse(hn::Gt(other, size), number(i), largest);
    size = hn::IfThenElse(hn::Gt(other, size), other, size);
  }
  for (int64_t i = column + 1; i < order; ++i) {
    const auto swaps = hn::Eq(largest, number(i));
    for (int64_t j = column; j < order; ++j) {
      const Entry lower = matrix[i * order + j];
      matrix[i * order + j] = hn::IfThenElse(swaps, top[j], lower);
      top[j] = hn::IfThenElse(swaps, lower, top[j]);
    }
  }
  const Entry pivot = top[column];
  for (int64_t i = column + 1; i < order; ++i) {
    Entry* const row = matrix + i * order;
    const Entry factor = hn::Div(row[column], pivot);
    for (int64_t j = column + 1; j < order; ++j) {
      row[j] =
          hn::Sub(row[j], hn::IfThenZeroElse(hn::Eq(pivot, hn::Zero(d)), hn::Mul(factor, top[j])));
    }
  }
  return hn::IfThenElse(hn::Eq(largest, number(column)), pivot, hn::Neg(pivot));
}

}  // namespace

void run_determinant(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const DeterminantArgs*>(raw);
  const RowBlocks& blocks = args.blocks;
  const int64_t size = args.is_wide ? 8 : 4;
  auto* const matrix = reinterpret_cast<Entry*>(env.scratch);
  auto* const lines = reinterpret_cast<std::byte*>(matrix + blocks.length);
  for_each_unit(blocks.tiling, blocks.loops, first, last, [&](const Cursor<2>& at) {
    const Rows rows{size, rows_at(blocks, at), blocks.rows.stride[1], blocks.length,
                    blocks.step[1]};
    rows.to_lines(lines, address<std::byte>(env, blocks.input) + at.offset[1] * size);
    for (int64_t j = 0; j < rows.count; j += lanes_of<Entries>) {
      for (int64_t i = 0; i < blocks.length; ++i) {
        const std::byte* const from = lines + i * rows.line_bytes() + j * size;
        matrix[i] = args.is_wide
                        ? load_widened(Entries(), reinterpret_cast<const double*>(from), lanes)
                        : load_widened(Entries(), reinterpret_cast<const float*>(from), lanes);
      }
      Entry product = hn::Set(Entries(), 1);
      for (int64_t column = 0; column < args.order; ++column) {
        product = hn::Mul(product, eliminate(matrix, args.order, column));
      }
      double results[lanes_of<Entries>];
      hn::StoreU(product, Entries(), results);
      for (int64_t k = 0; k < least(rows.count - j, lanes_of<Entries>); ++k) {
        const int64_t place = at.offset[0] + (j + k) * blocks.rows.stride[0];
        if (args.is_wide) {
          address<double>(env, blocks.output)[place] = results[k];
        } else {
          address(env, blocks.output)[place] = static_cast<float>(results[k]);
        }
      }
    }
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
