// The float32 matrix product with weights that are widened in registers. With float16, each sum is
// taken as in product.h, so the two give the same bits. With 8 bits, each block is summed and then
// scaled.
#include "kernels/cpu/narrow_simd.h"
#include "kernels/cpu/product.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// One unit, with every address at its first row and column.
struct NarrowUnit : Product {
  const float* scales;  // null for float16, and for a part of a deep product
  const uint8_t* zeros;
  int64_t block;
  int64_t blocks;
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

/// A byte under these upper bits of a float makes 2^23 plus that byte. Subtracting a zero point of
/// the same form is exact, and takes the place of a conversion, so it costs next to nothing.
constexpr uint16_t biased_byte = 0x4b00;

/// The two vectors of a panel at one depth.
struct PanelRow {
  Vec first;
  Vec second;
};

/// Widens the weights of one block of one panel, `step` rows at a time.
template <class W>
struct PanelReader {
  static constexpr int step = 1;

  HWY_INLINE void begin_block(const NarrowUnit&, int64_t) {}
  HWY_INLINE PanelRow read(const W* from, int) const {
    return {load_weights(from), load_weights(from + lanes)};
  }
};

template <>
struct PanelReader<uint8_t> {
  static constexpr int step = 2;

  // The implicit one would lack the target's attributes on Arm.
  HWY_INLINE PanelReader() {}  // NOLINT(modernize-use-equals-default)

  /// `entry` is the block's first in the table of zero points.
  HWY_INLINE void begin_block(const NarrowUnit& unit, int64_t entry) {
    first_zero = hn::Add(load_as_floats(unit.zeros + entry), splat(0x1p23f));
    second_zero = hn::Add(load_as_floats(unit.zeros + entry + lanes), splat(0x1p23f));
  }
  /// Interleaving works within 16 bytes, which hold four columns of each vector of both rows.
  HWY_INLINE PanelRow read(const uint8_t* from, int row) const {
    const OctetVec codes = hn::LoadU(Octets(), from);
    const ShortVec wide =
        hn::BitCast(Shorts(), row == 0 ? hn::InterleaveLower(Octets(), codes, hn::Zero(Octets()))
                                       : hn::InterleaveUpper(Octets(), codes, hn::Zero(Octets())));
    const ShortVec bias = hn::Set(Shorts(), biased_byte);
    return {hn::Sub(hn::BitCast(Floats(), hn::InterleaveLower(Shorts(), wide, bias)), first_zero),
            hn::Sub(hn::BitCast(Floats(), hn::InterleaveUpper(Shorts(), wide, bias)), second_zero)};
  }

  Vec first_zero;
  Vec second_zero;
};

/// From `sums` [rows][vectors].
HWY_NOINLINE void finish_tile(const NarrowUnit& unit, const float* sums, int64_t row, int64_t rows,
                              int64_t column, int64_t vectors) {
  const Finish finish = unit.finish;
  const int64_t residual_stride = unit.residual_stride;
  const int64_t stride = unit.output_stride;
  float* const output = unit.output;
  const int64_t end = least(column + vectors * lanes, unit.columns);
  for (int64_t j = column; j < end; j += lanes) {
    const float* from = sums + j - column;
    for (int64_t i = row; i < row + rows; ++i, from += vectors * lanes) {
      store_first(finish(load(from), i * residual_stride, j, end - j), output + i * stride + j,
                  end - j);
    }
  }
}

/// Adds to `sums` the products of the rows' elements `k` and row `which` of a step of each panel.
template <int Rows, int Panels, class W>
HWY_INLINE void add_products(Vec (&sums)[Rows][Panels * panel_vectors], const float* (&left)[Rows],
                             int64_t k, const PanelReader<W> (&readers)[Panels], const W* right,
                             int64_t panel_size, int which) {
  HUNCH_UNROLL
  for (int p = 0; p < Panels; ++p) {
    const PanelRow weights = readers[p].read(right + p * panel_size, which);
    HUNCH_EACH_ROW {
      sums[i][2 * p] = accumulate(sums[i][2 * p], splat(left[i][k]), weights.first);
      sums[i][2 * p + 1] = accumulate(sums[i][2 * p + 1], splat(left[i][k]), weights.second);
    }
  }
}

/// `right` is the panel of `column`. A tile that is short repeats the unit's last row.
template <int Rows, int Panels, class W>
HWY_NOINLINE void multiply_tile(const NarrowUnit& unit, const W* right, int64_t row,
                                int64_t column) {
  constexpr int vectors = Panels * panel_vectors;
  constexpr int step = PanelReader<W>::step;
  const float* left[Rows];
  alignas(sizeof(Vec)) float totals[Rows][vectors][lanes];
  HUNCH_EACH_ROW {
    left[i] = unit.data + least(row + i, unit.rows - 1) * unit.row_stride;
    HUNCH_UNROLL
    for (int j = 0; j < vectors; ++j) {
      const bool biased = unit.finish.bias && column + j * lanes < unit.columns;
      store(biased ? load(unit.finish.bias + column + j * lanes) : zero(), totals[i][j]);
    }
  }
  const int64_t panel_size = unit.panel_depth * panel_width;
  const int64_t table_size = unit.blocks * panel_width;
  const int64_t depth_stride = unit.depth_stride;
  const float* const scales = unit.scales;

  int64_t k = 0;
  int64_t entry = column * unit.blocks;
  for (int64_t rest = unit.depth; rest > 0; rest -= unit.block, entry += panel_width) {
    Vec sums[Rows][vectors];
    PanelReader<W> readers[Panels];
    HUNCH_UNROLL
    for (int p = 0; p < Panels; ++p) readers[p].begin_block(unit, entry + p * table_size);
    HUNCH_UNROLL
    for (int i = 0; i < Rows * vectors; ++i) {
      sums[i / vectors][i % vectors] = scales ? zero() : load(totals[i / vectors][i % vectors]);
    }
    const int64_t depth = least(rest, unit.block);
    for (const W* last = right + depth / step * step * panel_width; right != last;
         right += step * panel_width) {
      HUNCH_UNROLL
      for (int which = 0; which < step; ++which, k += depth_stride) {
        add_products(sums, left, k, readers, right, panel_size, which);
      }
    }
    if (depth % step != 0) {
      add_products(sums, left, k, readers, right, panel_size, 0);
      k += depth_stride;
      right += step * panel_width;
    }
    HUNCH_UNROLL
    for (int i = 0; i < Rows * vectors; ++i) {
      const int j = i % vectors;
      float* total = totals[i / vectors][j];
      Vec sum = sums[i / vectors][j];
      if (scales) {
        sum =
            hn::MulAdd(sum, load(scales + entry + j / 2 * table_size + j % 2 * lanes), load(total));
      }
      store(sum, total);
    }
  }
  finish_tile(unit, totals[0][0], row, least(Rows, unit.rows - row), column, vectors);
}

/// Writes the panel of `column` as floats [depth][column], less the zero points.
template <class W>
void widen_panel(const NarrowUnit& unit, const W* panel, int64_t column, float* to) {
  constexpr int step = PanelReader<W>::step;
  PanelReader<W> reader;
  int64_t entry = column * unit.blocks;
  for (int64_t rest = unit.depth; rest > 0; rest -= unit.block, entry += panel_width) {
    reader.begin_block(unit, entry);
    for (int64_t depth = least(rest, unit.block); depth > 0;
         depth -= step, panel += step * panel_width) {
      HUNCH_UNROLL
      for (int which = 0; which < step; ++which, to += panel_width) {
        if (which == depth) break;
        const PanelRow weights = reader.read(panel, which);
        store(weights.first, to);
        store(weights.second, to + lanes);
      }
    }
  }
}

/// Tiles of six rows have enough sums to hide the latency of a multiply-add. Those of four take the
/// rows that would leave one mostly empty.
template <class W>
void multiply_panel(const NarrowUnit& unit, const W* panel, int64_t column) {
  int64_t row = 0;
  for (int64_t rest = unit.rows; rest > 8 || rest == 5 || rest == 6; rest -= 6, row += 6) {
    multiply_tile<6, 1>(unit, panel, row, column);
  }
  for (; row < unit.rows; row += 4) multiply_tile<4, 1>(unit, panel, row, column);
}

template <class W>
void multiply_unit(const NarrowUnit& unit, const W* weights, float* scratch) {
  int64_t column = 0;
  const auto fits = [&](int64_t panels) {
    return column + (panels - 1) * panel_width < unit.columns;
  };
  for (; unit.rows == 1 && fits(4); column += 4 * panel_width) {
    multiply_tile<1, 4>(unit, weights + column * unit.panel_depth, 0, column);
  }
  for (; unit.rows <= 2 && fits(2); column += 2 * panel_width) {
    multiply_tile<2, 2>(unit, weights + column * unit.panel_depth, 0, column);
  }
  for (; fits(1); column += panel_width) {
    const W* panel = weights + column * unit.panel_depth;
    if (unit.rows < min_rows_to_widen) {
      multiply_panel(unit, panel, column);
    } else {
      widen_panel(unit, panel, column, scratch);
      multiply_panel(unit, scratch, column);
    }
  }
}

template <class W>
void multiply_any_depth(const NarrowUnit& unit, const W* weights, float* scratch) {
  if (HWY_LIKELY(unit.block <= max_running_depth)) return multiply_unit(unit, weights, scratch);
  multiply_in_parts(unit, unit.scales, [&](Product& part, int64_t row, int64_t column, int64_t k) {
    part.data = unit.data + row * unit.row_stride + k * unit.depth_stride;
    part.panel_depth = unit.panel_depth;
    const uint8_t* zeros = unit.zeros ? unit.zeros + column : nullptr;
    multiply_unit({part, nullptr, zeros, part.depth, 1, unit.depth_stride},
                  weights + column * unit.panel_depth + k * panel_width, scratch);
  });
}

}  // namespace

void multiply_narrow(const Product& product, const Env& env, const NarrowWeights& weights,
                     int64_t column, int64_t depth_stride) {
  NarrowUnit unit = {product,
                     address(env, weights.scales),
                     address<uint8_t>(env, weights.zeros),
                     weights.block,
                     weights.blocks,
                     depth_stride};
  unit.panel_depth = weights.panel_depth;
  if (unit.scales) unit.scales += column * unit.blocks;
  if (unit.zeros) unit.zeros += column * unit.blocks;
  const int64_t offset = column * unit.panel_depth;
  auto* scratch = reinterpret_cast<float*>(env.scratch);
  if (unit.zeros) {
    multiply_any_depth(unit, address<uint8_t>(env, weights.panels) + offset, scratch);
  } else if (unit.scales) {
    multiply_any_depth(unit, address<int8_t>(env, weights.panels) + offset, scratch);
  } else {
    multiply_any_depth(unit, address<uint16_t>(env, weights.panels) + offset, scratch);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
