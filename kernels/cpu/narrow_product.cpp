// The float32 matrix product with weights that are widened in registers. With float16, each sum is
// taken as in product.h, so the two give the same bits. With int8, the scale comes after the sum.
#include "kernels/cpu/narrow_simd.h"
#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// One unit, with every address at its first row and column.
struct NarrowBlock : Product {
  const float* scales;
  int64_t depth_stride;
};

HWY_INLINE Vec load_weights(const float* from) { return load(from); }
HWY_INLINE Vec load_weights(const int8_t* from) { return load_as_floats(from); }

HWY_INLINE Vec load_weights(const uint16_t* from) {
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
  const int64_t residual_stride = block.residual_stride;
  const int64_t stride = block.output_stride;
  float* const output = block.output;
  const bool scaled = block.scales;
  const int64_t end = least(column + vectors * lanes, block.columns);
  for (int64_t j = column; j < end; j += lanes) {
    const Vec scale = block.scales ? load(block.scales + j) : zero();
    const Vec bias = finish.bias ? load(finish.bias + j) : zero();
    const float* from = sums + j - column;
    for (int64_t i = row; i < row + rows; ++i, from += vectors * lanes) {
      const Vec sum = scaled ? hn::MulAdd(load(from), scale, bias) : load(from);
      store_first(finish(sum, i * residual_stride, j, end - j), output + i * stride + j, end - j);
    }
  }
}

/// `right` is the panel of `column`. A tile that is short repeats the block's last row.
template <int Rows, int Vectors, class W>
HWY_NOINLINE void multiply_tile(const NarrowBlock& block, const W* right, int64_t row,
                                int64_t column) {
  const float* left[Rows];
  Vec sums[Rows][Vectors];
  HUNCH_UNROLL
  for (int i = 0; i < Rows; ++i) {
    left[i] = block.data + least(row + i, block.rows - 1) * block.row_stride;
    HUNCH_UNROLL
    for (int j = 0; j < Vectors; ++j) {
      const bool biased = !block.scales && block.finish.bias && column + j * lanes < block.columns;
      sums[i][j] = biased ? load(block.finish.bias + column + j * lanes) : zero();
    }
  }
  const int64_t panel_size = most(block.panel_depth, block.depth) * panel_width;
  const int64_t depth_stride = block.depth_stride;

  int64_t k = 0;
  for (const W* last = right + block.depth * panel_width; right != last;
       right += panel_width, k += depth_stride) {
    HUNCH_UNROLL
    for (int j = 0; j < Vectors; j += 2) {
      const Vec first = load_weights(right + j / 2 * panel_size);
      const Vec second = load_weights(right + j / 2 * panel_size + lanes);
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
void multiply_block(const NarrowBlock& block, const W* weights, float* scratch) {
  const int64_t depth = most(block.panel_depth, block.depth);
  int64_t column = 0;
  const auto fits = [&](int64_t panels) {
    return column + (panels - 1) * panel_width < block.columns;
  };
  for (; block.rows == 1 && fits(4); column += 4 * panel_width) {
    multiply_tile<1, 8>(block, weights + column * depth, 0, column);
  }
  for (; block.rows <= 2 && fits(2); column += 2 * panel_width) {
    multiply_tile<2, 4>(block, weights + column * depth, 0, column);
  }
  for (; fits(1); column += panel_width) {
    const W* panel = weights + column * depth;
    if (block.rows < min_rows_to_widen) {
      for (int64_t row = 0; row < block.rows; row += 4)
        multiply_tile<4, 2>(block, panel, row, column);
      continue;
    }
    for (int64_t i = 0; i < block.depth * panel_width; i += panel_width) {
      store(load_weights(panel + i), scratch + i);
      store(load_weights(panel + i + lanes), scratch + i + lanes);
    }
    int64_t row = 0;
    for (; row + 4 < block.rows; row += 6) multiply_tile<6, 2>(block, scratch, row, column);
    if (row < block.rows) multiply_tile<4, 2>(block, scratch, row, column);
  }
}

template <class W>
void multiply_any_depth(const NarrowBlock& block, const W* weights, float* scratch) {
  if (HWY_LIKELY(block.depth <= max_running_depth)) return multiply_block(block, weights, scratch);
  multiply_in_parts(block, block.scales,
                    [&](Product& part, int64_t row, int64_t column, int64_t k) {
                      part.data = block.data + row * block.row_stride + k * block.depth_stride;
                      multiply_block({part, nullptr, block.depth_stride},
                                     weights + column * block.depth + k * panel_width, scratch);
                    });
}

void multiply_from(const NarrowBlock& block, const void* weights, int64_t column, float* scratch) {
  const int64_t offset = column * block.depth;
  block.scales ? multiply_any_depth(block, static_cast<const int8_t*>(weights) + offset, scratch)
               : multiply_any_depth(block, static_cast<const uint16_t*>(weights) + offset, scratch);
}

}  // namespace

void multiply_narrow(const Product& product, const void* weights, const float* scales,
                     int64_t column) {
  multiply_from({product, scales ? scales + column : nullptr, 1}, weights, column, nullptr);
}

void run_narrow_matmul(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const NarrowMatMulArgs*>(raw);
  const float* scales = address(env, args.scales);
  auto* scratch = reinterpret_cast<float*>(env.scratch);
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<3>& at) {
    const int64_t column = at.index[1] * args.column_block;
    const NarrowBlock block = {
        {.data = address(env, args.data) + at.offset[0],
         .row_stride = args.rows.stride[0],
         .rows = least(args.row_block, args.rows.extent - at.index[0] * args.row_block),
         .columns = least(args.column_block, args.columns - column),
         .depth = args.depth,
         .output = address(env, args.output) + at.offset[2],
         .output_stride = args.rows.stride[2],
         .residual_stride = args.rows.stride[1],
         .finish = resolve(env, args.epilogue, column, at.offset[1])},
        scales ? scales + column : nullptr,
        args.depth_stride};
    multiply_from(block, address<const std::byte>(env, args.weights), column, scratch);
    if (args.epilogue.program.size == 0) return;
    apply_program(args.epilogue.program, block.output, block.rows, block.columns,
                  args.rows.stride[2], env.scratch);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
