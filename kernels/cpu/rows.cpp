// Softmax and Normalize. With vectors along a row, each pass waits for the total of the one before,
// so rows go through a pass in groups, and the processor overlaps them. Short rows, and those that
// are not contiguous, lie side by side instead: a lane to each.
#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/row_blocks.h"
#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

/// A running sum takes at most this many terms in each lane, and then joins a total of such sums.
constexpr int64_t stretch_terms = 64;

/// Softmax's powers are 2^40 times too large. That cancels in the division by their sum, and keeps
/// normal even those whose results are denormal.
constexpr float power_boost = 0x1p40f;

/// `power_boost` times e^x, for x up to 0.
HWY_INLINE Vec boosted_power(Vec x) {
  const Vec log2_e = splat(1.44269504f);
  x = at_least(x, splat(-115));
  // Adding 1.5 * 2^23 rounds to an integer and leaves it, with the exponent's bias, in the low
  // bits.
  const Vec rounder = splat(0x1.8p23f + 127 + 40);
  const Vec shifted = hn::MulAdd(x, log2_e, rounder);
#if HWY_NATIVE_FMA
  const Vec rest = hn::MulSub(x, log2_e, hn::Sub(shifted, rounder));
#else  // ln 2 in two parts, the first so short that its product is exact
  const Vec whole = hn::Sub(shifted, rounder);
  const Vec rest = hn::Mul(
      hn::MulAdd(whole, splat(2.12194440e-4f), hn::NegMulAdd(whole, splat(0.693359375f), x)),
      log2_e);
#endif
  // A minimax fit of 2^rest, within 1.1e-7.
  return hn::Mul(polynomial(rest, 1.f, 0.693147004f, 0.240222424f, 0.0555073358f, 0.00967151299f,
                            0.00132647273f),
                 hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), shifted))));
}

/// What a row's powers are multiplied by, or with `log` what its differences are lowered by.
HWY_NOINLINE Vec softmax_total(Vec sum, bool takes_log) {
  return takes_log ? log(hn::Mul(sum, splat(1 / power_boost))) : hn::Div(splat(1), sum);
}

HWY_INLINE Vec inverse_deviation(Vec squares, Vec size, float epsilon) {
  const Vec variance = hn::Add(hn::Div(squares, size), splat(epsilon));
#if HWY_TARGET < HWY_EMU128
  return hn::Div(splat(1), hn::Sqrt(variance));
#else  // the emulation's square root is only approximate
  float each[lanes];
  store(variance, each);
  for (float& lane : each) lane = 1 / sqrtf(lane);
  return load(each);
#endif
}

struct RowGroup {
  const float* in;
  float* out;
  int64_t in_stride;
  int64_t out_stride;
  int64_t size;
};

/// A number for each row of a group, and before `join_lanes` a vector.
struct RowNumbers {
  HWY_INLINE void set(int64_t row, Vec value) { store(value, numbers + row * lanes); }
  HWY_INLINE Vec operator[](int64_t row) const { return splat(numbers[row]); }
  template <class Change>
  HWY_INLINE void change(int64_t rows, const Change& changed) {
    for (int64_t i = 0; i < rows; i += lanes) store(changed(load(numbers + i)), numbers + i);
  }

  alignas(sizeof(Vec)) float numbers[max_rows_along * lanes];
};

/// Softmax gets its NaN from the exponential.
struct Peak {
  HWY_INLINE Vec operator()(Vec a, Vec b) const { return at_least(a, b); }
};

/// Joins `term(i)` for the vectors at each i below `whole`, `Together` at a time so that their
/// latencies overlap.
template <int Together, class Join, class Term>
HWY_INLINE Vec join_vectors(Vec total, int64_t whole, const Term& term) {
  int64_t i = 0;
  for (const int64_t last = whole - Together * lanes; i <= last;) {
    Vec part = total;
    if constexpr (hwy::IsSame<Join, Plus>()) part = zero();
    for (const int64_t end = least(i + (stretch_terms - 1) * Together * lanes, last); i <= end;
         i += Together * lanes) {
      Vec terms[Together];
      HUNCH_UNROLL
      for (int j = 0; j < Together; ++j) terms[j] = term(i + j * lanes);
      if constexpr (Together == 4) terms[0] = Join()(terms[0], Join()(terms[2], terms[3]));
      part = Join()(part, Join()(terms[0], terms[1]));
    }
    total = Join()(total, part);
  }
  for (; i < whole; i += lanes) total = Join()(total, term(i));
  return total;
}

void softmax_along(const RowArgs& args, const Env&, const RowGroup& given) {
  const RowGroup rows = given;  // which no store can change
  const int64_t whole = args.blocks.length / lanes * lanes;
  const int64_t tail = args.blocks.length - whole;
  const auto in_tail = first_lanes(tail);
  const bool takes_log = args.softmax.log;
  RowNumbers peaks;
  RowNumbers totals;
  Vec tails[max_rows_along];  // a partial vector would be slow to load again soon after its store
  for (int64_t r = 0; r < rows.size; ++r) {
    const float* const in = rows.in + r * rows.in_stride;
    tails[r] = splat(-infinity);
    if (tail > 0) tails[r] = hn::IfThenElse(in_tail, load_part(in + whole, tail), tails[r]);
    peaks.set(r, join_vectors<4, Peak>(tails[r], whole, [&](int64_t i) { return load(in + i); }));
  }
  join_lanes(peaks.numbers, rows.size, Peak());
  for (int64_t r = 0; r < rows.size; ++r) {
    const float* const in = rows.in + r * rows.in_stride;
    float* const out = rows.out + r * rows.out_stride;
    const Vec peak = peaks[r];
    // The lanes behind the tail add 2^-166 of the sum.
    const Vec last = tail > 0 ? boosted_power(hn::Sub(tails[r], peak)) : zero();
    if (!takes_log) tails[r] = last;
    totals.set(r, join_vectors<4, Plus>(last, whole, [&](int64_t i) {
                 const Vec power = boosted_power(hn::Sub(load(in + i), peak));
                 store(power, out + i);
                 return power;
               }));
  }
  join_lanes(totals.numbers, rows.size, Plus());
  totals.change(rows.size, [&](Vec sum) { return softmax_total(sum, takes_log); });
  for (int64_t r = 0; r < rows.size; ++r) {
    const float* const in = rows.in + r * rows.in_stride;
    float* const out = rows.out + r * rows.out_stride;
    const Vec peak = peaks[r];
    const Vec total = totals[r];
    const auto lowered = [&](Vec x) { return hn::Sub(hn::Sub(x, peak), total); };
    if (takes_log) {
      for (int64_t i = 0; i < whole; i += lanes) store(lowered(load(in + i)), out + i);
    } else {
      for (int64_t i = 0; i < whole; i += lanes) store(hn::Mul(load(out + i), total), out + i);
    }
    if (tail == 0) continue;
    store_first(takes_log ? lowered(tails[r]) : hn::Mul(tails[r], total), out + whole, tail);
  }
}

/// A long row, such as an image's plane, may be flat, and then dividing by its deviation magnifies
/// any error in its mean. Taken from the first element on, the mean of a flat row is exact.
HWY_INLINE bool starts_from_first(int64_t length, int64_t at_once) {
  return length > stretch_terms * at_once;
}

void normalize_along(const RowArgs& args, const Env& env, const RowGroup& given) {
  const RowGroup rows = given;
  const int64_t whole = args.blocks.length / lanes * lanes;
  const int64_t tail = args.blocks.length - whole;
  const auto in_tail = first_lanes(tail);
  const Vec size = splat(static_cast<float>(args.blocks.length));
  RowNumbers means;
  RowNumbers factors;
  const auto add_up = [&](RowNumbers& sums, const auto& term) {
    for (int64_t r = 0; r < rows.size; ++r) {
      const float* const in = rows.in + r * rows.in_stride;
      const Vec mean = means[r];
      const auto of = [&](Vec x) { return term(hn::Sub(x, mean)); };
      const Vec last =
          tail > 0 ? hn::IfThenElseZero(in_tail, of(load_part(in + whole, tail))) : zero();
      sums.set(r, join_vectors<4, Plus>(last, whole, [&](int64_t i) { return of(load(in + i)); }));
    }
    join_lanes(sums.numbers, rows.size, Plus());
  };
  fill_floats(means.numbers, zero(), max_rows_along);
  if (args.normalize.center) {
    for (int64_t r = 0; starts_from_first(whole, lanes) && r < rows.size; ++r) {
      means.numbers[r] = rows.in[r * rows.in_stride];
    }
    add_up(factors, [](Vec x) { return x; });
    for (int64_t r = 0; r < rows.size; r += lanes) {
      store(hn::Add(load(means.numbers + r), hn::Div(load(factors.numbers + r), size)),
            means.numbers + r);
    }
  }
  add_up(factors, [](Vec x) { return hn::Mul(x, x); });
  factors.change(rows.size, [&](Vec squares) {
    return inverse_deviation(squares, size, args.normalize.epsilon);
  });
  const float* const scale = address(env, args.scale);
  const float* const bias = address(env, args.bias);
  for (int64_t r = 0; r < rows.size; ++r) {
    const float* const in = rows.in + r * rows.in_stride;
    float* const out = rows.out + r * rows.out_stride;
    const auto result = [&, mean = means[r], factor = factors[r]](int64_t i, int64_t count) {
      Vec x = hn::Mul(hn::Sub(load_first(in + i, count), mean), factor);
      if (scale) x = hn::Mul(x, load_first(scale + i, count));
      return bias ? hn::Add(x, load_first(bias + i, count)) : x;
    };
    for (int64_t i = 0; i < whole; i += lanes) store(result(i, lanes), out + i);
    if (tail > 0) store_first(result(whole, tail), out + whole, tail);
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
  /// Bytes to fetch ahead. Lines far apart are more streams than the processor follows by itself.
  uintptr_t in_ahead = 192;
  uintptr_t out_ahead = 192;
};

/// The sum of `term(i)` over the lines, in stretches.
template <class Term>
HWY_INLINE Vec sum_of_lines(int64_t length, const Term& term) {
  Vec total = zero();
  for (int64_t i = 0; i < length;) {
    Vec sum = zero();
    for (const int64_t end = least(i + stretch_terms, length); i < end; ++i)
      sum = hn::Add(sum, term(i));
    total = hn::Add(total, sum);
  }
  return total;
}

template <class Term>
HWY_INLINE void write_lines(const Lines& lines, int64_t j, int64_t length, const Term& term) {
  for (int64_t i = 0; i < length; ++i) {
    float* const to = lines.out + i * lines.out_pitch + j;
    fetch(to, lines.out_ahead);
    store_first(term(i, load(lines.held + i * lanes)), to, lines.count - j);
  }
}

HWY_INLINE Vec hold_line(const Lines& lines, int64_t i, int64_t j) {
  const float* const from = lines.in + i * lines.in_pitch + j;
  fetch(from, lines.in_ahead);
  const Vec x = load_first(from, lines.count - j);
  store(x, lines.held + i * lanes);
  return x;
}

void softmax_across(const RowArgs& args, const Env&, const Lines& given) {
  const Lines lines = given;  // which no store can change
  const int64_t length = args.blocks.length;
  const bool takes_log = args.softmax.log;
  for (int64_t j = 0; j < lines.count; j += lanes) {
    Vec peak = splat(-infinity);
    for (int64_t i = 0; i < length; ++i) peak = at_least(peak, hold_line(lines, i, j));
    const Vec sum = sum_of_lines(length, [&](int64_t i) {
      const Vec x = hn::Sub(load(lines.held + i * lanes), peak);
      const Vec power = boosted_power(x);
      store(hn::IfThenElse(first_lanes(takes_log ? lanes : 0), x, power), lines.held + i * lanes);
      return power;
    });
    const Vec total = softmax_total(sum, takes_log);
    write_lines(lines, j, length,
                [&](int64_t, Vec x) { return takes_log ? hn::Sub(x, total) : hn::Mul(x, total); });
  }
}

void normalize_across(const RowArgs& args, const Env& env, const Lines& given) {
  const Lines lines = given;
  const int64_t length = args.blocks.length;
  const Vec size = splat(static_cast<float>(length));
  const float* const scale = address(env, args.scale);
  const float* const bias = address(env, args.bias);
  for (int64_t j = 0; j < lines.count; j += lanes) {
    const Vec first = starts_from_first(length, 1) ? hold_line(lines, 0, j) : zero();
    const Vec rest =
        sum_of_lines(length, [&](int64_t i) { return hn::Sub(hold_line(lines, i, j), first); });
    const Vec mean = args.normalize.center ? hn::Add(first, hn::Div(rest, size)) : zero();
    const Vec squares = sum_of_lines(length, [&](int64_t i) {
      const Vec deviation = hn::Sub(load(lines.held + i * lanes), mean);
      return hn::Mul(deviation, deviation);
    });
    const Vec factor = inverse_deviation(squares, size, args.normalize.epsilon);
    write_lines(lines, j, length, [&](int64_t i, Vec x) {
      x = hn::Mul(hn::Sub(x, mean), factor);
      if (scale) x = hn::Mul(x, splat(scale[i]));
      return bias ? hn::Add(x, splat(bias[i])) : x;
    });
  }
}

void for_each_block(const void* raw, const Env& env, int64_t first, int64_t last,
                    decltype(&normalize_along) along, decltype(&normalize_across) across) {
  const auto& args = *static_cast<const RowArgs*>(raw);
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
    const Rows source{sizeof(float), count, in_stride, length, blocks.step[1]};
    const Rows target{sizeof(float), count, out_stride, length, blocks.step[0]};
    source.to_lines(lines, in);
    across(args, env,
           {lines, lines, pitch, pitch, pitch, held, source.coming_block(lines, in),
            target.coming_block(lines, out)});
    target.from_lines(lines, out);
  });
}

}  // namespace

void run_softmax(const void* args, const Env& env, int64_t first, int64_t last) {
  for_each_block(args, env, first, last, softmax_along, softmax_across);
}

void run_normalize(const void* args, const Env& env, int64_t first, int64_t last) {
  for_each_block(args, env, first, last, normalize_along, normalize_across);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
