// The float32 matrix product with weights that are widened in registers. Each weight, and the order
// of each sum, is that of the product in product.h, so the two give the same bits.
#include "kernels/cpu/narrow_simd.h"
#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// One unit, with every address at its first row and column.
struct NarrowBlock {
  const NarrowMatMulArgs& args;
  const float* data;
  const float* scales;
  float* output;
  Finish finish;
  int64_t rows;
  int64_t columns;
};

HWY_INLINE Vec load_weights(const int8_t* from, const float* scales) {
  return hn::Mul(load_as_floats(from), load(scales));
}

HWY_INLINE Vec load_weights(const uint16_t* from, const float* /*scales*/) {
#if HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64
  const hn::Rebind<hwy::float16_t, Floats> halves;
  return hn::PromoteTo(Floats(), hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
#else  // Highway's emulation knows no infinity or NaN
  const auto word = [](int32_t value) { return hn::Set(Words(), value); };
  const WordVec bits = hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint16_t, Words>(), from));
  const WordVec size = hn::And(bits, word(0x7fff));
  const WordVec bias = hn::IfThenElse(hn::Gt(size, word(0x7bff)), word(224 << 23), word(112 << 23));
  const WordVec tiny =
      hn::BitCast(Words(), hn::Mul(hn::ConvertTo(Floats(), size), splat(0x1p-24f)));
  const WordVec magnitude =
      hn::IfThenElse(hn::Lt(size, word(0x400)), tiny, hn::Add(hn::ShiftLeft<13>(size), bias));
  return hn::BitCast(Floats(), hn::Or(magnitude, hn::ShiftLeft<16>(hn::Xor(bits, size))));
#endif
}

/// From `sums` [rows][vectors].
HWY_NOINLINE void finish_tile(const NarrowBlock& block, const float* sums, int64_t row,
                              int64_t rows, int64_t column, int64_t vectors) {
  const Finish finish = block.finish;
  const int64_t* strides = block.args.rows.stride;
  const int64_t end = least(column + vectors * lanes, block.columns);
  for (int64_t i = row; i < row + rows; ++i, sums += vectors * lanes) {
    for (int64_t j = column; j < end; j += lanes) {
      store_first(finish(load(sums + j - column), i * strides[1], j, end - j),
                  block.output + i * strides[2] + j, end - j);
    }
  }
}

/// A tile that is short repeats the block's last row.
template <int Rows, int Vectors, class W>
HWY_NOINLINE void multiply_tile(const NarrowBlock& block, const W* weights, int64_t row,
                                int64_t column) {
  const NarrowMatMulArgs& args = block.args;
  const float* left[Rows];
  Vec sums[Rows][Vectors];
  HUNCH_UNROLL
  for (int i = 0; i < Rows; ++i) {
    left[i] = block.data + least(row + i, block.rows - 1) * args.rows.stride[0];
    HUNCH_UNROLL
    for (int j = 0; j < Vectors; ++j) {
      const bool biased = block.finish.bias && column + j * lanes < block.columns;
      sums[i][j] = biased ? load(block.finish.bias + column + j * lanes) : zero();
    }
  }
  const int64_t panel_size = args.depth * panel_width;
  const int64_t depth_stride = args.depth_stride;
  const float* scales = sizeof(W) == 1 ? block.scales + column : nullptr;
  const W* right = weights + column * args.depth;
  int64_t k = 0;
  for (const W* last = right + panel_size; right != last; right += panel_width, k += depth_stride) {
    // With no registers to spare for the scales, they are best read where they are.
    if constexpr (sizeof(W) == 1 && Rows * Vectors + Vectors > 12) HUNCH_KEEP_IN_REGISTER(scales);
    const auto widened = [&](int j) HWY_ATTR {
      return load_weights(right + j / panel_vectors * panel_size + j % panel_vectors * lanes,
                          sizeof(W) == 1 ? scales + j * lanes : nullptr);
    };
    HUNCH_UNROLL
    for (int j = 0; j < Vectors; j += 2) {
      const Vec first = widened(j);
      const Vec second = widened(j + 1);
      HUNCH_UNROLL
      for (int i = 0; i < Rows; ++i) {
        sums[i][j] = hn::MulAdd(splat(left[i][k]), first, sums[i][j]);
        sums[i][j + 1] = hn::MulAdd(splat(left[i][k]), second, sums[i][j + 1]);
      }
    }
  }
  float spilled[Rows * Vectors * lanes];
  HUNCH_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
    store(sums[i / Vectors][i % Vectors], spilled + i * lanes);
  }
  finish_tile(block, spilled, row, least(Rows, block.rows - row), column, Vectors);
}

template <class W>
void multiply_block(const NarrowBlock& block, const W* weights) {
  int64_t column = 0;
  const auto fits = [&](int64_t panels) {
    return column + (panels - 1) * panel_width < block.columns;
  };
  for (; block.rows == 1 && fits(4); column += 4 * panel_width) {
    multiply_tile<1, 8>(block, weights, 0, column);
  }
  for (; block.rows <= 2 && fits(2); column += 2 * panel_width) {
    multiply_tile<2, 4>(block, weights, 0, column);
  }
  for (; fits(1); column += panel_width) {
    int64_t row = 0;
    for (; row + 4 < block.rows; row += 6) multiply_tile<6, 2>(block, weights, row, column);
    if (row < block.rows) multiply_tile<4, 2>(block, weights, row, column);
  }
}

}  // namespace

void run_narrow_matmul(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const NarrowMatMulArgs*>(raw);
  const float* scales = address(env, args.scales);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<3>& at) {
    const int64_t column = at.index[1] * args.column_block;
    const NarrowBlock block = {
        args,
        address(env, args.data) + at.offset[0],
        scales ? scales + column : nullptr,
        address(env, args.output) + at.offset[2],
        resolve(env, args.epilogue, column, at.offset[1]),
        least(args.row_block, args.rows.extent - at.index[0] * args.row_block),
        least(args.column_block, args.columns - column)};
    const int64_t offset = column * args.depth;
    scales ? multiply_block(block, address<const int8_t>(env, args.weights) + offset)
           : multiply_block(block, address<const uint16_t>(env, args.weights) + offset);
    if (args.epilogue.program.size == 0) return;
    apply_program(args.epilogue.program, block.output, block.rows, block.columns,
                  args.rows.stride[2], env.scratch);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
