// Transcendental functions on vectors, within a few units in the last place. They keep NaN and
// handle infinities. `exp` and `log` also handle denormals, unless the thread flushes them.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers)

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Ints = hn::RebindToSigned<Floats>;

inline constexpr float least_normal = std::numeric_limits<float>::min();

/// Coefficients from the lowest power up.
template <class V, class... Rest>
HWY_INLINE V polynomial(V x, hn::TFromV<V> lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return hn::Set(hn::DFromV<V>(), lowest);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, hn::Set(hn::DFromV<V>(), lowest));
  }
}

template <class V>
HWY_INLINE V square_root(V x) {
#if HWY_TARGET == HWY_EMU128  // the emulation's is only approximate
  for (size_t k = 0; k < hn::MaxLanes(hn::DFromV<V>()); ++k) {
    x.raw[k] = static_cast<hn::TFromV<V>>(::sqrt(static_cast<double>(x.raw[k])));
  }
  return x;
#else
  return hn::Sqrt(x);
#endif
}

/// e^x as scale * (1 + fraction), for x from -88 to 88.3.
struct Exponential {
  Vec scale;
  Vec fraction;
};

/// With a `boost`, the scale is 2^boost times too large, and the range lies that much lower.
HWY_INLINE Exponential split_exponential(Vec x, Vec boost = zero()) {
  // Adding 1.5 * 2^23 rounds to an integer and leaves it, with the exponent's bias, in the low
  // bits.
  const Vec rounder = hn::Add(splat(0x1.8p23f + 127), boost);
  const Vec shifted = hn::MulAdd(x, splat(1.44269504f), rounder);
  const Vec power = hn::Sub(shifted, rounder);
  // ln 2 in two parts, the first so short that its product is exact.
  const Vec r =
      hn::MulAdd(power, splat(2.12194440e-4f), hn::NegMulAdd(power, splat(0.693359375f), x));
  // Taylor's series, with its next two terms folded in by Chebyshev's polynomials.
  const Vec series = polynomial(r, 0.5f, 0.16666577f, 0.04166647f, 0.00836312f, 0.00139336f);
  return {hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), shifted))),
          hn::MulAdd(hn::Mul(r, r), series, r)};
}

/// e^x - 1, which keeps its digits near zero.
HWY_INLINE Vec less_one(const Exponential& e) {
  return hn::MulAdd(e.scale, e.fraction, hn::Sub(e.scale, splat(1)));
}

/// For x up to 88.3. Most results that would be denormal are zero.
HWY_INLINE Vec bounded_exp(Vec x) {
  const Exponential e = split_exponential(at_least(x, splat(-88)));
  return hn::MulAdd(e.scale, e.fraction, e.scale);
}

/// For x up to 0, down to the last denormal.
HWY_INLINE Vec exp_of_negative(Vec x) {
  const Exponential e = split_exponential(at_least(x, splat(-110.2f)), splat(32));
  const Vec scale = hn::Mul(e.scale, splat(0x1p-32f));
  return hn::MulAdd(scale, e.fraction, scale);
}

HWY_INLINE Vec exp(Vec x) {
  if (HWY_LIKELY(hn::AllTrue(Floats(), hn::Lt(hn::Abs(x), splat(87))))) {
    const Exponential e = split_exponential(x);
    return hn::MulAdd(e.scale, e.fraction, e.scale);
  }
  // At both ends the scale alone is out of range, so a factor takes a part of it.
  const auto negative = hn::Lt(x, zero());
  const Exponential e = split_exponential(at_most(at_least(x, splat(-110.2f)), splat(89)),
                                          hn::IfThenElse(negative, splat(32), splat(-1)));
  return hn::Mul(hn::MulAdd(e.scale, e.fraction, e.scale),
                 hn::IfThenElse(negative, splat(0x1p-32f), splat(2)));
}

/// 1 + e^-x, which overflows to infinity from about -88 down.
HWY_INLINE Vec inverse_sigmoid(Vec x) {
  const Exponential e = split_exponential(at_most(at_least(hn::Neg(x), splat(-87)), splat(88.9f)));
  return hn::MulAdd(e.scale, hn::Add(e.fraction, splat(1)), splat(1));
}

HWY_INLINE Vec sigmoid(Vec x) { return hn::Div(splat(1), inverse_sigmoid(x)); }

HWY_INLINE Vec tanh(Vec x) {
  const Vec grown = less_one(split_exponential(at_most(hn::Abs(hn::Add(x, x)), splat(20))));
  return hn::CopySign(hn::Div(grown, hn::Add(grown, splat(2))), x);
}

HWY_INLINE Vec exponential_unit(Vec x, Vec alpha) {
  const Exponential e = split_exponential(at_least(at_most(x, zero()), splat(-87)));
  return hn::IfThenElse(hn::Lt(x, zero()), hn::Mul(less_one(e), alpha), x);
}

/// ln(1 + f) = 2 atanh(f / (2 + f)), for f from -0.5 to 1.
HWY_INLINE Vec log_one_plus(Vec f) {
  const Vec s = hn::Div(f, hn::Add(f, splat(2)));
  return hn::Mul(
      s, polynomial(hn::Mul(s, s), 2.f, 2.f / 3, 2.f / 5, 2.f / 7, 2.f / 9, 2.f / 11, 2.f / 13));
}

/// ln(x * 2^shift), for a positive normal x.
HWY_INLINE Vec log_of_normal(Vec x, hn::Vec<Ints> shift) {
  // x = m * 2^power, with m between the square roots of a half and of two.
  const auto bits = hn::BitCast(Ints(), x);
  const auto power = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(Ints(), 0x3f3504f3)));
  const Vec m = hn::BitCast(Floats(), hn::Sub(bits, hn::ShiftLeft<23>(power)));
  return hn::MulAdd(hn::ConvertTo(Floats(), hn::Add(power, shift)), splat(0.693147181f),
                    log_one_plus(hn::Sub(m, splat(1))));
}

HWY_INLINE Vec log(Vec x) {
  const auto finite = hn::Lt(x, splat(infinity));
  const auto large = hn::Ge(x, splat(least_normal));
  if (HWY_LIKELY(hn::AllTrue(Floats(), hn::And(finite, large)))) {
    return log_of_normal(x, hn::Zero(Ints()));
  }
  // A denormal is its bits, as a whole number, times 2^-149.
  const Vec result =
      log_of_normal(hn::IfThenElse(large, x, hn::ConvertTo(Floats(), hn::BitCast(Ints(), x))),
                    hn::IfThenZeroElse(hn::RebindMask(Ints(), large), hn::Set(Ints(), -149)));
  const Vec not_positive = hn::IfThenElse(hn::Eq(x, zero()), splat(-infinity), splat(not_a_number));
  return hn::IfThenElse(hn::Gt(x, zero()), hn::IfThenElse(finite, result, x), not_positive);
}

HWY_INLINE Vec erf(Vec x) {
  // Abramowitz and Stegun's formula 7.1.26; near zero, where that cancels, the Taylor series.
  const Vec square = hn::Mul(x, x);
  const Vec t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911f), splat(1)));
  const Vec tail = hn::Mul(
      t, polynomial(t, 0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f, 1.061405429f));
  const Vec far = hn::CopySign(hn::NegMulAdd(tail, bounded_exp(hn::Neg(square)), splat(1)), x);
  constexpr float c = 1.12837917f;
  const Vec near = hn::Mul(x, polynomial(square, c, -c / 3, c / 10, -c / 42, c / 216));
  return hn::IfThenElse(hn::Lt(square, splat(0.16f)), near, far);
}

/// x times the normal distribution at x, which is a minimax fit within 1e-7.
HWY_INLINE Vec gelu(Vec x) {
  const Vec near = at_most(x, splat(5.4f));
  const Vec square = hn::Mul(near, near);
  const Vec odd = hn::Mul(near, polynomial(square, 0.398941715f, 0.0549001497f, 0.00590633999f,
                                           0.000373105095f, 6.76274977e-06f));
  const Vec even = polynomial(square, 1.f, 0.304271878f, 0.0405334021f, 0.00304666106f,
                              0.000133882109f, 5.63392168e-07f);
  const Vec share = hn::Add(hn::Div(odd, even), splat(0.5f));
  return hn::Mul(x, hn::IfThenZeroElse(hn::Lt(x, splat(-5.4f)), share));
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
