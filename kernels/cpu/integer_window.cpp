// Convolutions, matrix products and max pooling of 8-bit tensors. Each panel of a unit goes from
// the patch to int32 sums [pixel][column] in the scratch, and from there to the output.
#include "kernels/cpu/byte_products.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using Args = IntegerWindowArgs;

/// `zero_point` is of the data's type.
void fill_any_patch(const Args& args, const PixelBlock& block, const uint8_t* data,
                    int64_t channels, int16_t zero_point, void* patch) {
  const bool is_signed = args.data_type == Element::i8;
  if constexpr (HUNCH_BYTE_PRODUCTS) {
    if (args.op == IntegerOp::byte_product) {
      const uint8_t flip = is_signed != multiplies_signed_data ? 128 : 0;
      const Flipping flipping = {static_cast<uint8_t>(zero_point + flip), flip};
      return fill_patch(args, block, flipping, data, channels, patch);
    }
  }
  is_signed ? fill_patch(args, block, Widening<int8_t>{zero_point}, data, channels, patch)
            : fill_patch(args, block, Widening<uint8_t>{zero_point}, data, channels, patch);
}

int16_t zero_at(const Args& args, const uint8_t* code) {
  return args.data_type == Element::i8 ? int16_t{static_cast<int8_t>(*code)} : int16_t{*code};
}

bool has_zero_per_pixel(const Args& args) { return (args.y.zero_stride | args.x.zero_stride) != 0; }

/// Calls `visit(y, x, zero_point)` for each pixel of `block`. `zeros` is at the first of them.
template <class Visit>
HWY_INLINE void for_each_zero(const Args& args, const PixelBlock& block, const uint8_t* zeros,
                              const Visit& visit) {
  for (int64_t y = 0; y < block.height; ++y) {
    for (int64_t x = 0; x < block.width; ++x) {
      visit(y, x, zero_at(args, zeros + y * args.y.zero_stride + x * args.x.zero_stride));
    }
  }
}

/// The patch of a product. That of a byte product only needs a zero point as padding.
void fill_dense_patch(const Args& args, const PixelBlock& block, const uint8_t* data,
                      const uint8_t* zeros, int16_t* patch) {
  if (!has_zero_per_pixel(args) || args.op == IntegerOp::byte_product) {
    return fill_any_patch(args, block, data, args.channels, zero_at(args, zeros), patch);
  }
  for_each_zero(args, block, zeros, [&](int64_t y, int64_t x, int16_t zero_point) {
    fill_any_patch(args, {block.y + y, block.x + x, 1, 1}, data, args.channels, zero_point,
                   patch + y * args.y.patch_stride + x * args.x.patch_stride);
  });
}

template <int Rows>
HWY_INLINE void start_tile(const Panel& panel, int64_t row, const int16_t* (&left)[Rows],
                           PairSums (&sums)[Rows][panel_vectors]) {
  HUNCH_EACH_ROW {
    left[i] = panel.patch + panel.corners[row + i];
    HUNCH_KEEP_IN_REGISTER(left[i]);
    sums[i][0].clear();
    sums[i][1].clear();
  }
}

/// Takes whole tiles of pixels from `row`, and returns the first that is left. Six by two sums
/// leave four of sixteen registers for the weights, the data and a product.
template <int Rows, int Vectors = panel_vectors, class W>
HWY_NOINLINE int64_t multiply_rows(const Panel panel, const W* weights, int64_t row, int64_t end) {
  for (; row + Rows <= end; row += Rows) {
    const int16_t* left[Rows];
    PairSums sums[Rows][panel_vectors];
    start_tile(panel, row, left, sums);
    const W* right = weights;
    const int32_t* tap = panel.taps;
    do {
      const int64_t offset = *tap;
      const ShortVec first = load_shorts(right);
      const ShortVec second = load_shorts(right + panel_width);
      right += 2 * panel_width;
      HUNCH_EACH_ROW {
        int32_t pair;
        memcpy(&pair, left[i] + offset, sizeof pair);
        const ShortVec pairs = hn::BitCast(Shorts(), hn::Set(Words(), pair));
        sums[i][0].add(pairs, first);
        if constexpr (Vectors > 1) sums[i][1].add(pairs, second);
      }
    } while (++tap != panel.taps_end);
    int32_t* to = panel.sums + row * panel_width;
    HUNCH_EACH_ROW {
      hn::StoreU(sums[i][0].total(), Words(), to + i * panel_width);
      hn::StoreU(sums[i][1].total(), Words(), to + i * panel_width + lanes);
    }
  }
  return row;
}

template <class W>
void multiply_panel(const Panel& panel, const W* weights, int64_t pixels,
                    [[maybe_unused]] int64_t columns) {
  int64_t row = 0;
  if constexpr (sizeof(W) == 2) {
    if (columns <= lanes) row = multiply_rows<6, 1>(panel, weights, row, pixels);
  }
  if (row + 6 <= pixels) row = multiply_rows<6>(panel, weights, row, pixels);
  if (row == pixels) return;
  multiply_rows<1>(panel, weights, multiply_rows<2>(panel, weights, row, pixels), pixels);
}

#if HUNCH_BYTE_PRODUCTS
void multiply_byte_panel(const Args& args, const Env& env, const Panel& panel, int64_t column,
                         int64_t count, const PixelBlock& block, const uint8_t* zeros) {
  const int64_t pixels = block.height * block.width;
  const int first_zero = zero_at(args, zeros);
  const int zero_point =
      first_zero + (args.data_type == Element::i8 ? 128 : 0) - (multiplies_signed_data ? 128 : 0);
  const int32_t* totals = address<const int32_t>(env, args.weight_sums) + column;
  int32_t start[panel_width];
  for (int64_t j = 0; j < panel_width; j += lanes) {
    hn::StoreU(hn::Mul(hn::LoadU(Words(), totals + j), hn::Set(Words(), -zero_point)), Words(),
               start + j);
  }
  const int64_t depth = args.tap_count * (args.byte_products == ByteProducts::octets ? 8 : 4);
  byte_multiplier(args.byte_products, pixels, count)(
      panel, address<const int8_t>(env, args.weights) + column * depth, start, pixels);
  if (!has_zero_per_pixel(args)) return;
  for_each_zero(args, block, zeros, [&](int64_t y, int64_t x, int16_t own_zero) {
    int32_t* sums = panel.sums + (y * block.width + x) * panel_width;
    const WordVec difference = hn::Set(Words(), first_zero - own_zero);
    for (int64_t j = 0; j < panel_width; j += lanes) {
      const WordVec change = hn::Mul(hn::LoadU(Words(), totals + j), difference);
      hn::StoreU(hn::Add(hn::LoadU(Words(), sums + j), change), Words(), sums + j);
    }
  });
}
#endif

/// Interleaving works inside blocks of 128 bits, so the two results take turns in such blocks.
template <class Tag>
HWY_INLINE void store_zipped(Tag tag, hn::Vec<Tag> lower, hn::Vec<Tag> upper, int32_t* to) {
  constexpr int64_t size = hn::MaxLanes(Tag());
  if constexpr (size == 4) {
    hn::StoreU(lower, tag, to);
    hn::StoreU(upper, tag, to + size);
  } else if constexpr (size == 8) {
    hn::StoreU(hn::ConcatLowerLower(tag, upper, lower), tag, to);
    hn::StoreU(hn::ConcatUpperUpper(tag, upper, lower), tag, to + size);
  } else {
    const hn::Half<Tag> half;
    store_zipped(half, hn::LowerHalf(half, lower), hn::LowerHalf(half, upper), to);
    store_zipped(half, hn::UpperHalf(half, lower), hn::UpperHalf(half, upper), to + size);
  }
}

/// As `multiply_rows`, for a depthwise convolution: two taps are interleaved into pairs.
template <int Rows>
HWY_NOINLINE int64_t filter_rows(const Panel panel, const int16_t* weights, int64_t row,
                                 int64_t end) {
  for (; row + Rows <= end; row += Rows) {
    const int16_t* left[Rows];
    PairSums sums[Rows][panel_vectors];
    start_tile(panel, row, left, sums);
    const int16_t* right = weights;
    const int32_t* tap = panel.taps;
    do {
      const int64_t offsets[] = {tap[0], tap[1]};
      const ShortVec first = load_shorts(right);
      const ShortVec second = load_shorts(right + panel_width);
      const ShortVec lower = hn::InterleaveLower(Shorts(), first, second);
      const ShortVec upper = hn::InterleaveUpper(Shorts(), first, second);
      right += 2 * panel_width;
      HUNCH_EACH_ROW {
        const ShortVec a = load_shorts(left[i] + offsets[0]);
        const ShortVec b = load_shorts(left[i] + offsets[1]);
        sums[i][0].add(hn::InterleaveLower(Shorts(), a, b), lower);
        sums[i][1].add(hn::InterleaveUpper(Shorts(), a, b), upper);
      }
    } while ((tap += 2) != panel.taps_end);
    int32_t* to = panel.sums + row * panel_width;
    HUNCH_EACH_ROW {
      store_zipped(Words(), sums[i][0].total(), sums[i][1].total(), to + i * panel_width);
    }
  }
  return row;
}

/// The patch holds no negative number, so padding never wins.
void take_maxima(const Panel& panel, int64_t pixels) {
  const hn::Half<Shorts> half;
  for (int64_t row = 0; row < pixels; ++row) {
    const int16_t* corner = panel.patch + panel.corners[row];
    ShortVec largest = hn::Zero(Shorts());
    for (const int32_t* tap = panel.taps; tap != panel.taps_end; tap += 2) {
      largest =
          hn::Max(largest, hn::Max(load_shorts(corner + tap[0]), load_shorts(corner + tap[1])));
    }
    int32_t* to = panel.sums + row * panel_width;
    hn::StoreU(hn::PromoteTo(Words(), hn::LowerHalf(half, largest)), Words(), to);
    hn::StoreU(hn::PromoteTo(Words(), hn::UpperHalf(half, largest)), Words(), to + lanes);
  }
}

/// The sums of one panel, and where their results go: in lines of `length` pixels.
struct Results {
  const int32_t* sums;
  const float* scales;
  const float* biases;
  int64_t columns;
  int64_t lines;
  int64_t length;
  int64_t line_stride;
  int64_t stride;
};

HWY_INLINE Vec to_real(const int32_t* sums, Vec scale, Vec bias) {
  return hn::MulAdd(hn::ConvertTo(Floats(), hn::LoadU(Words(), sums)), scale, bias);
}

/// Two pixels fill a vector, so the last of an odd number is written twice.
template <bool Whole>
HWY_NOINLINE void write_codes(const Results results, const Encoding& encoding, uint8_t* output) {
  const Encoder encode(encoding);
  const Vec scales[] = {load(results.scales), load(results.scales + lanes)};
  const Vec biases[] = {load(results.biases), load(results.biases + lanes)};
  const hn::Half<Octets> half;
  for (int64_t line = 0; line < results.lines; ++line) {
    const int32_t* sums = results.sums + line * results.length * panel_width;
    uint8_t* to = output + line * results.line_stride;
    for (int64_t left = results.length; left > 0; left -= 2) {
      const int32_t* next = left > 1 ? sums + panel_width : sums;
      uint8_t* next_to = left > 1 ? to + results.stride : to;
      const OctetVec codes =
          encode(to_real(sums, scales[0], biases[0]), to_real(sums + lanes, scales[1], biases[1]),
                 to_real(next, scales[0], biases[0]), to_real(next + lanes, scales[1], biases[1]));
      if constexpr (Whole) {
        hn::StoreU(hn::LowerHalf(half, codes), half, to);
        hn::StoreU(hn::UpperHalf(half, codes), half, next_to);
      } else {
        uint8_t both[2 * panel_width];
        hn::StoreU(codes, Octets(), both);
        copy_few<panel_width / 2>(to, both, results.columns);
        copy_few<panel_width / 2>(next_to, both + panel_width, results.columns);
      }
      sums += 2 * panel_width;
      to += 2 * results.stride;
    }
  }
}

/// For columns that are one whole vector, of which four pixels fill one of codes. The last four
/// of a line overlap the ones before.
HWY_NOINLINE void write_narrow_codes(const Results results, const Encoding& encoding,
                                     uint8_t* output) {
  const Encoder encode(encoding);
  const Vec scale = load(results.scales);
  const Vec bias = load(results.biases);
  for (int64_t line = 0; line < results.lines; ++line) {
    for (int64_t next = 0; next < results.length; next += 4) {
      const int64_t pixel = least(next, results.length - 4);
      const int32_t* sums = results.sums + (line * results.length + pixel) * panel_width;
      const auto real = [&](int i) { return to_real(sums + i * panel_width, scale, bias); };
      hn::StoreU(encode(real(0), real(1), real(2), real(3)), Octets(),
                 output + line * results.line_stride + pixel * lanes);
    }
  }
}

/// Of int32 or float32.
HWY_NOINLINE void write_words(const Results results, const IntegerEpilogue& epilogue,
                              float* output) {
  const Vec low = splat(epilogue.low);
  const Vec high = splat(epilogue.high);
  const bool integers = epilogue.type == Element::i32;
  const Vec scales[] = {load(results.scales), load(results.scales + lanes)};
  const Vec biases[] = {load(results.biases), load(results.biases + lanes)};
  const int32_t* sums = results.sums;
  const auto value = [&](int j) HWY_ATTR {
    return integers ? hn::BitCast(Floats(), hn::LoadU(Words(), sums + j * lanes))
                    : at_most(at_least(to_real(sums + j * lanes, scales[j], biases[j]), low), high);
  };
  for (int64_t line = 0; line < results.lines; ++line) {
    float* to = output + line * results.line_stride;
    for (int64_t i = 0; i < results.length; ++i, sums += panel_width, to += results.stride) {
      store_first(value(0), to, results.columns);
      if (results.columns > lanes) store_first(value(1), to + lanes, results.columns - lanes);
      // The next panel's results go there.
      prefetch(reinterpret_cast<uintptr_t>(to) + panel_width * sizeof(float));
      if (lanes > 8) prefetch(reinterpret_cast<uintptr_t>(to) + 3 * lanes * sizeof(float));
    }
  }
}

/// `column` counts the packed columns, and `offset` the output's elements.
void finish_panel(const Args& args, const Env& env, const PixelBlock& block, int32_t* sums,
                  int64_t column, int64_t count, int64_t offset) {
  const IntegerEpilogue& epilogue = args.epilogue;
  const int64_t pixels = block.height * block.width;
  if (const auto* offsets = address<const int32_t>(env, epilogue.offsets)) {
    for (int64_t i = 0; i < pixels * panel_width; i += lanes) {
      const WordVec moved = hn::LoadU(Words(), offsets + column + (i & (panel_width - 1)));
      hn::StoreU(hn::Add(hn::LoadU(Words(), sums + i), moved), Words(), sums + i);
    }
  }
  const float* scales = address(env, epilogue.scales) + column;
  float scaled[panel_width];
  if (const float* factors = address(env, epilogue.factors)) {
    for (int64_t j = 0; j < panel_width; j += lanes) {
      const Vec factor = epilogue.has_column_factors
                             ? load_first(factors + column + j, most(count - j, 0))
                             : splat(*factors);
      store(hn::Mul(load(scales + j), factor), scaled + j);
    }
    scales = scaled;
  }
  const bool joined = args.y.output_stride == block.width * args.x.output_stride;
  const Results results = {sums,
                           scales,
                           address(env, epilogue.biases) + column,
                           count,
                           joined ? 1 : block.height,
                           joined ? pixels : block.width,
                           args.y.output_stride,
                           args.x.output_stride};
  if (epilogue.type == Element::f32 || epilogue.type == Element::i32) {
    return write_words(results, epilogue, address(env, args.output) + offset);
  }
  uint8_t* output = address<uint8_t>(env, args.output) + offset;
  if (count == lanes && results.stride == lanes && results.length >= 4) {
    return write_narrow_codes(results, epilogue.encoding, output);
  }
  count == panel_width ? write_codes<true>(results, epilogue.encoding, output)
                       : write_codes<false>(results, epilogue.encoding, output);
}

void sum_panel(const Args& args, const Env& env, const Panel& panel, int64_t column, int64_t count,
               const PixelBlock& block, [[maybe_unused]] const uint8_t* zeros) {
  const int64_t pixels = block.height * block.width;
  if (args.op == IntegerOp::max) return take_maxima(panel, pixels);
#if HUNCH_BYTE_PRODUCTS
  if (args.op == IntegerOp::byte_product) {
    return multiply_byte_panel(args, env, panel, column, count, block, zeros);
  }
#endif
  if (args.op == IntegerOp::depthwise) {
    const int16_t* weights = address<const int16_t>(env, args.weights) + column * args.tap_count;
    filter_rows<1>(panel, weights, filter_rows<4>(panel, weights, 0, pixels), pixels);
    return;
  }
  const int64_t offset = column * 2 * args.tap_count;
  args.weights_type == Element::i8
      ? multiply_panel(panel, address<const int8_t>(env, args.weights) + offset, pixels, count)
      : multiply_panel(panel, address<const int16_t>(env, args.weights) + offset, pixels, count);
}

}  // namespace

void run_integer_window(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const Args*>(raw);
  auto* patch = reinterpret_cast<int16_t*>(env.scratch);
  auto* sums = reinterpret_cast<int32_t*>(env.scratch + args.patch_bytes);
  int32_t* corners = sums + args.y.block * args.x.block * panel_width;
  const Panel panel = {patch, corners, args.taps, args.taps + args.tap_count, sums};
  const bool dense = args.op <= IntegerOp::byte_product;
  PixelBlock listed = {};  // the one that `corners` is of
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<4>& at) {
    const int64_t y = at.index[Args::loop_y] * args.y.block;
    const int64_t x = at.index[Args::loop_x] * args.x.block;
    const PixelBlock block = {y, x, least(args.y.block, args.y.output - y),
                              least(args.x.block, args.x.output - x)};
    const uint8_t* data = address<const uint8_t>(env, args.data) + at.offset[Args::data_offset];
    const uint8_t* zeros = address<uint8_t>(env, args.zero) + at.offset[Args::zero_offset] +
                           y * args.y.zero_stride + x * args.x.zero_stride;
    const int64_t begin = at.index[Args::loop_columns] * args.column_block;
    // The blocks of a product's columns follow one another, and share the patch.
    if (dense && (begin == 0 || (listed.width == 0 && !env.resumes))) {
      fill_dense_patch(args, block, data, zeros, patch);
    }
    if (block.width != listed.width || block.height > listed.height) {
      listed = block;
      const int64_t step = args.x.stride * args.x.patch_stride;
      for (int64_t i = 0; i < block.height; ++i) {
        const int64_t start = i * args.y.stride * args.y.patch_stride;
        for (int64_t j = 0; j < block.width; ++j) {
          corners[i * block.width + j] = static_cast<int32_t>(start + j * step);
        }
      }
    }
    const int64_t output =
        at.offset[Args::output_offset] + y * args.y.output_stride + x * args.x.output_stride;
    const int64_t end = least(begin + args.column_block, args.columns);
    for (int64_t column = begin; column < end; column += panel_width) {
      const int64_t count = least(panel_width, end - column);
      if (!dense) {
        fill_any_patch(args, block, data + column * args.channel_stride, count,
                       zero_at(args, zeros), patch);
      }
      const int64_t packed = at.offset[Args::packed_column] + column;
      sum_panel(args, env, panel, packed, count, block, zeros);
      finish_panel(args, env, block, sums, packed, count, output + column);
    }
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
