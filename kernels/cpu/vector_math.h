// Transcendental functions on vectors, within a few units in the last place. They keep NaN and
// handle infinities. `exp` and `log` also handle denormals, unless the thread flushes them.
#pragma once

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Ints = hn::RebindToSigned<Floats>;

inline constexpr float least_normal = std::numeric_limits<float>::min();

/// Coefficients from the lowest power up.
template <class... Rest>
HWY_INLINE Vec polynomial(Vec x, float lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(lowest);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(lowest));
  }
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
  const Vec series = polynomial(r, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720);
  return {hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(Ints(), shifted))),
          hn::MulAdd(hn::Mul(r, r), series, r)};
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
  const Exponential e = split_exponential(at_most(hn::Abs(hn::Add(x, x)), splat(20)));
  const Vec less_one = hn::MulAdd(e.scale, e.fraction, hn::Sub(e.scale, splat(1)));
  return hn::CopySign(hn::Div(less_one, hn::Add(less_one, splat(2))), x);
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
