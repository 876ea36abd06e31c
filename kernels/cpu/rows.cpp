// Softmax and Normalize. Each pass over a row waits for the total of the one before, so short rows
// go through a pass in groups, and the processor overlaps them.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/fold.h"
#include "kernels/cpu/reduce_args.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr int64_t max_group = 16;

struct RowGroup {
  const float* in[max_group];
  float* out[max_group];
  int64_t size = 0;

  HWY_INLINE auto reader(int64_t row) const {
    return [from = in[row]](int64_t i, int64_t count) { return load_first(from + i, count); };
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
  const int64_t length = args.length;
  const int64_t whole = length / lanes * lanes;
  Vec peaks[max_group];
  Vec sums[max_group];
  Vec tails[max_group];  // a partial vector would be slow to load again soon after its store
  for (int64_t r = 0; r < rows.size; ++r) peaks[r] = reduce_row<Peak>(length, rows.reader(r));
  for (int64_t r = 0; r < rows.size; ++r) {
    sums[r] = fold_stretches<Sum, Long>(whole, 2 * max_short_row, [&](int64_t i, int64_t end) {
      return write_powers<Tiny>(rows.in[r], peaks[r], rows.out[r], i, end);
    });
    tails[r] = zero();
    if (whole == length) continue;
    const Vec rest = hn::Sub(load_part(rows.in[r] + whole, length - whole), peaks[r]);
    tails[r] = hn::IfThenElseZero(first_lanes(length - whole), power_of<Tiny>(rest));
  }
  for (int64_t r = 0; r < rows.size; ++r) {
    const Vec sum = Sum::across(hn::Add(sums[r], tails[r]));
    sums[r] = args.softmax.log ? log(sum) : hn::Div(splat(1), sum);
  }
  for (int64_t r = 0; r < rows.size; ++r) {
    float* const out = rows.out[r];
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
  const Vec first = splat(rows.in[row][0]);
  const Vec rest = reduce_row<Sum, true>(
      length, [&](int64_t i, int64_t count) { return hn::Sub(in(i, count), first); });
  return hn::Add(first, hn::Div(rest, size));
}

template <bool Long>
void normalize(const RowArgs& args, const Env& env, const RowGroup& rows) {
  const int64_t length = args.length;
  const Vec size = splat(static_cast<float>(length));
  Vec means[max_group];
  float variances[max_group];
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
      write_row(rows.out[r], length, [&](int64_t i, int64_t count) {
        return hn::Add(scaled(i, count), load_first(bias + i, count));
      });
    } else if (scale) {
      write_row(rows.out[r], length, scaled);
    } else {
      write_row(rows.out[r], length, plain);
    }
  }
}

void for_each_group(const void* raw, const Env& env, int64_t first, int64_t last,
                    decltype(&normalize<true>) body) {
  const auto& args = *static_cast<const RowArgs*>(raw);
  const int64_t full = args.length <= 128 ? max_group : args.length <= 512 ? 4 : 1;  // for L1
  const float* const in = address(env, args.input);
  float* const out = address(env, args.output);
  RowGroup rows;
  for_each_unit(args.tiling, args.loops, first, last, [&](const Cursor<2>& at) {
    rows.in[rows.size] = in + at.offset[1];
    rows.out[rows.size] = out + at.offset[0];
    if (++rows.size < full) return;
    body(args, env, rows);
    rows.size = 0;
  });
  if (rows.size > 0) body(args, env, rows);
}

}  // namespace

void run_softmax(const void* args, const Env& env, int64_t first, int64_t last) {
  const auto& rows = *static_cast<const RowArgs*>(args);
  for_each_group(args, env, first, last,
                 rows.keeps_denormals          ? softmax<true, true>
                 : rows.length > max_short_row ? softmax<true, false>
                                               : softmax<false, false>);
}

void run_normalize(const void* args, const Env& env, int64_t first, int64_t last) {
  const bool is_long = static_cast<const RowArgs*>(args)->length > max_short_row;
  for_each_group(args, env, first, last, is_long ? normalize<true> : normalize<false>);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
