// Softmax and Normalize. With vectors along a row, each pass waits for the total of the one before,
// so rows go through a pass in groups, and the processor overlaps them. Short rows, and those that
// are not contiguous, lie side by side instead: a lane to each.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/fold.h"
#include "kernels/cpu/row_blocks.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

struct RowGroup {
  const float* in;
  float* out;
  int64_t in_stride;
  int64_t out_stride;
  int64_t size;

  HWY_INLINE const float* source(int64_t row) const { return in + row * in_stride; }
  HWY_INLINE float* target(int64_t row) const { return out + row * out_stride; }
  HWY_INLINE auto reader(int64_t row) const {
    return [from = source(row)](int64_t i, int64_t count) { return load_first(from + i, count); };
  }
};

/// For softmax, which gets its NaN from the exponential.
struct Peak {
  static constexpr float identity = -infinity;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return at_least(a, b); }
  static HWY_INLINE Vec across(Vec a) { return hn::MaxOfLanes(Floats(), a); }
};

template <class Fold, bool Long = false, class Term>
HWY_INLINE Vec reduce_row(int64_t length, const Term& term) {
  return Fold::across(fold_row<Fold, Long>(length, term));
}

template <class Term>
HWY_INLINE void write_row(float* out, int64_t length, const Term& term) {
  int64_t i = 0;
  for (; i + 2 * lanes <= length; i += 2 * lanes) {
    store(term(i, lanes), out + i);
    store(term(i + lanes, lanes), out + i + lanes);
  }
  if (i + lanes <= length) {
    store(term(i, lanes), out + i);
    i += lanes;
  }
  if (i < length) store_first(term(i, length - i), out + i, length - i);
}

/// `Tiny` is for results that may be denormal.
template <bool Tiny>
HWY_INLINE Vec power_of(Vec x) {
  return Tiny ? exp_of_negative(x) : bounded_exp(x);
}

/// Writes e^(in - peak) for the whole vectors from `i` to `whole`, and returns their sum.
template <bool Tiny>
HWY_INLINE Vec write_powers(const float* in, Vec peak, float* out, int64_t i, int64_t whole) {
  constexpr int together = 4;
  Vec sum = zero();
  for (; i + together * lanes <= whole; i += together * lanes) {
    Vec powers[together];
    HUNCH_UNROLL
    for (int j = 0; j < together; ++j)
      powers[j] = power_of<Tiny>(hn::Sub(load(in + i + j * lanes), peak));
    HUNCH_UNROLL
    for (int j = 0; j < together; ++j) store(powers[j], out + i + j * lanes);
    sum = hn::Add(sum, hn::Add(hn::Add(powers[0], powers[1]), hn::Add(powers[2], powers[3])));
  }
  for (; i < whole; i += lanes) {
    const Vec power = power_of<Tiny>(hn::Sub(load(in + i), peak));
    store(power, out + i);
    sum = hn::Add(sum, power);
  }
  return sum;
}

template <bool Long, bool Tiny>
void softmax(const RowArgs& args, const Env&, const RowGroup& rows) {
  const int64_t length = args.blocks.length;
  const int64_t whole = length / lanes * lanes;
  Vec peaks[max_rows_along];
  Vec sums[max_rows_along];
  Vec tails[max_rows_along];  // a partial vector would be slow to load again soon after its store
  for (int64_t r = 0; r < rows.size; ++r) peaks[r] = reduce_row<Peak>(length, rows.reader(r));
  for (int64_t r = 0; r < rows.size; ++r) {
    sums[r] = fold_stretches<Sum, Long>(whole, 2 * max_short_row, [&](int64_t i, int64_t end) {
      return write_powers<Tiny>(rows.source(r), peaks[r], rows.target(r), i, end);
    });
    tails[r] = zero();
    if (whole == length) continue;
    const Vec rest = hn::Sub(load_part(rows.source(r) + whole, length - whole), peaks[r]);
    tails[r] = hn::IfThenElseZero(first_lanes(length - whole), power_of<Tiny>(rest));
  }
  for (int64_t r = 0; r < rows.size; ++r) {
    const Vec sum = Sum::across(hn::Add(sums[r], tails[r]));
    sums[r] = args.softmax.log ? log(sum) : hn::Div(splat(1), sum);
  }
  for (int64_t r = 0; r < rows.size; ++r) {
    float* const out = rows.target(r);
    const Vec total = sums[r];
    if (args.softmax.log) {
      write_row(out, length, [&](int64_t i, int64_t count) {
        return hn::Sub(hn::Sub(rows.reader(r)(i, count), peaks[r]), total);
      });
    } else {
      write_row(out, length, [&](int64_t i, int64_t count) {
        return hn::Mul(count >= lanes ? load(out + i) : tails[r], total);
      });
    }
  }
}

/// A long row, such as an image's plane, may be flat, and then dividing by its deviation magnifies
/// any error in its mean. Taken from the first element on, the mean of a flat row is exact.
template <bool Long>
HWY_INLINE Vec mean_of(const RowGroup& rows, int64_t row, int64_t length) {
  const Vec size = splat(static_cast<float>(length));
  const auto in = rows.reader(row);
  if (!Long) return hn::Div(reduce_row<Sum>(length, in), size);
  const Vec first = splat(rows.source(row)[0]);
  const Vec rest = reduce_row<Sum, true>(
      length, [&](int64_t i, int64_t count) { return hn::Sub(in(i, count), first); });
  return hn::Add(first, hn::Div(rest, size));
}

template <bool Long>
void normalize(const RowArgs& args, const Env& env, const RowGroup& rows) {
  const int64_t length = args.blocks.length;
  const Vec size = splat(static_cast<float>(length));
  Vec means[max_rows_along];
  float variances[max_rows_along];
  for (int64_t r = 0; r < rows.size; ++r) {
    means[r] = args.normalize.center ? mean_of<Long>(rows, r, length) : zero();
  }
  const auto centered = [&](int64_t r) {
    return [in = rows.reader(r), mean = means[r]](int64_t i, int64_t count) {
      return hn::Sub(in(i, count), mean);
    };
  };
  for (int64_t r = 0; r < rows.size; ++r) {
    const Vec squares = reduce_row<Sum, Long>(length, [in = centered(r)](int64_t i, int64_t count) {
      return hn::Mul(in(i, count), in(i, count));
    });
    variances[r] = hn::GetLane(hn::Div(squares, size));
  }
  for (int64_t r = 0; r < rows.size; ++r) {
    variances[r] = 1 / sqrtf(variances[r] + args.normalize.epsilon);
  }
  const float* const scale = address(env, args.scale);
  const float* const bias = address(env, args.bias);
  for (int64_t r = 0; r < rows.size; ++r) {
    const Vec factor = splat(variances[r]);
    const auto plain = [&, in = centered(r)](int64_t i, int64_t count) {
      return hn::Mul(in(i, count), factor);
    };
    const auto scaled = [&](int64_t i, int64_t count) {
      return hn::Mul(plain(i, count), load_first(scale + i, count));
    };
    if (bias) {
      write_row(rows.target(r), length, [&](int64_t i, int64_t count) {
        return hn::Add(scaled(i, count), load_first(bias + i, count));
      });
    } else if (scale) {
      write_row(rows.target(r), length, scaled);
    } else {
      write_row(rows.target(r), length, plain);
    }
  }
}

/// `count` rows side by side: element i of each is in line i.
struct Lines {
  const float* in;
  float* out;
  int64_t in_pitch;
  int64_t out_pitch;
  int64_t count;
  float* held;  // room for a vector of each line
};

/// Lines far apart are more streams than the processor follows by itself.
HWY_INLINE void fetch_ahead(const float* line) {
  prefetch(reinterpret_cast<uintptr_t>(line) + 192);
}

/// The sum of `term(i)` over the lines, in stretches.
template <class Term>
HWY_INLINE Vec sum_of_lines(int64_t length, const Term& term) {
  Vec total = zero();
  for (int64_t i = 0; i < length;) {
    Vec sum = zero();
    for (const int64_t end = least(i + 32, length); i < end; ++i) sum = hn::Add(sum, term(i));
    total = hn::Add(total, sum);
  }
  return total;
}

template <class Term>
HWY_INLINE void write_lines(const Lines& lines, int64_t j, int64_t length, const Term& term) {
  for (int64_t i = 0; i < length; ++i) {
    float* const to = lines.out + i * lines.out_pitch + j;
    fetch_ahead(to);
    store_first(term(i, load(lines.held + i * lanes)), to, lines.count - j);
  }
}

HWY_INLINE Vec hold_line(const Lines& lines, int64_t i, int64_t j) {
  const float* const from = lines.in + i * lines.in_pitch + j;
  fetch_ahead(from);
  const Vec x = load_first(from, lines.count - j);
  store(x, lines.held + i * lanes);
  return x;
}

template <bool Tiny>
void softmax_across(const RowArgs& args, const Env&, const Lines& given) {
  const Lines lines = given;  // which no store can change
  const int64_t length = args.blocks.length;
  const bool takes_log = args.softmax.log;
  for (int64_t j = 0; j < lines.count; j += lanes) {
    Vec peak = splat(-infinity);
    for (int64_t i = 0; i < length; ++i) peak = at_least(peak, hold_line(lines, i, j));
    const Vec sum = sum_of_lines(length, [&](int64_t i) {
      const Vec x = hn::Sub(load(lines.held + i * lanes), peak);
      const Vec power = power_of<Tiny>(x);
      store(takes_log ? x : power, lines.held + i * lanes);
      return power;
    });
    const Vec total = takes_log ? log(sum) : hn::Div(splat(1), sum);
    write_lines(lines, j, length,
                [&](int64_t, Vec x) { return takes_log ? hn::Sub(x, total) : hn::Mul(x, total); });
  }
}

HWY_INLINE Vec square_root(Vec x) {
#if HWY_TARGET < HWY_EMU128
  return hn::Sqrt(x);
#else  // the emulation's is only approximate
  float each[lanes];
  store(x, each);
  for (float& lane : each) lane = sqrtf(lane);
  return load(each);
#endif
}

void normalize_across(const RowArgs& args, const Env& env, const Lines& given) {
  const Lines lines = given;
  const int64_t length = args.blocks.length;
  const Vec size = splat(static_cast<float>(length));
  const float* const scale = address(env, args.scale);
  const float* const bias = address(env, args.bias);
  for (int64_t j = 0; j < lines.count; j += lanes) {
    // As in `mean_of`.
    const Vec first = length > max_running_terms ? hold_line(lines, 0, j) : zero();
    const Vec rest =
        sum_of_lines(length, [&](int64_t i) { return hn::Sub(hold_line(lines, i, j), first); });
    const Vec mean = args.normalize.center ? hn::Add(first, hn::Div(rest, size)) : zero();
    const Vec squares = sum_of_lines(length, [&](int64_t i) {
      const Vec deviation = hn::Sub(load(lines.held + i * lanes), mean);
      return hn::Mul(deviation, deviation);
    });
    const Vec variance = hn::Add(hn::Div(squares, size), splat(args.normalize.epsilon));
    const Vec factor = hn::Div(splat(1), square_root(variance));
    write_lines(lines, j, length, [&](int64_t i, Vec x) {
      x = hn::Mul(hn::Sub(x, mean), factor);
      if (scale) x = hn::Mul(x, splat(scale[i]));
      return bias ? hn::Add(x, splat(bias[i])) : x;
    });
  }
}

void for_each_block(const RowArgs& args, const Env& env, int64_t first, int64_t last,
                    decltype(&normalize<true>) along, decltype(&normalize_across) across) {
  const RowBlocks& blocks = args.blocks;
  const int64_t length = blocks.length;
  const int64_t out_stride = blocks.rows.stride[0];
  const int64_t in_stride = blocks.rows.stride[1];
  if (length == 0) return;
  for_each_unit(blocks.tiling, blocks.loops, first, last, [&](const Cursor<2>& at) {
    const float* const in = address(env, blocks.input) + at.offset[1];
    float* const out = address(env, blocks.output) + at.offset[0];
    const int64_t count = rows_at(blocks, at);
    if (args.along) return along(args, env, {in, out, in_stride, out_stride, count});
    auto* const held = reinterpret_cast<float*>(env.scratch);
    if ((in_stride == 1 && out_stride == 1) || count == 1) {
      return across(args, env, {in, out, blocks.step[1], blocks.step[0], count, held});
    }
    float* const lines = held + length * lanes;
    const int64_t pitch = round_up(count);
    Rows{sizeof(float), count, in_stride, length, blocks.step[1]}.to_lines(lines, in);
    across(args, env, {lines, lines, pitch, pitch, pitch, held});
    Rows{sizeof(float), count, out_stride, length, blocks.step[0]}.from_lines(lines, out);
  });
}

}  // namespace

void run_softmax(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RowArgs*>(raw);
  if (args.keeps_denormals) {
    return for_each_block(args, env, first, last, softmax<true, true>, softmax_across<true>);
  }
  const bool is_long = args.blocks.length > max_short_row;
  for_each_block(args, env, first, last, is_long ? softmax<true, false> : softmax<false, false>,
                 softmax_across<false>);
}

void run_normalize(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& args = *static_cast<const RowArgs*>(raw);
  const bool is_long = args.blocks.length > max_short_row;
  for_each_block(args, env, first, last, is_long ? normalize<true> : normalize<false>,
                 normalize_across);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
