// The exponential and the logarithm of vectors of doubles, within a few units in the last place.
// They handle NaN, infinities and denormals as those of vector_math.h do.
#pragma once

#include "kernels/cpu/vector_math.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Doubles = hn::Repartition<double, Floats>;
using DoubleVec = hn::Vec<Doubles>;

/// `number` in every lane of a vector like `x`.
template <class V>
HWY_INLINE V like(V, double number) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(number));
}

/// Keeps a NaN in `x`.
template <class V>
HWY_INLINE V between(V x, double low, double high) {
  x = hn::IfThenElse(hn::Lt(x, like(x, low)), like(x, low), x);
  return hn::IfThenElse(hn::Gt(x, like(x, high)), like(x, high), x);
}

/// e^x as scale * 2^-boost * (1 + fraction).
struct DoubleExponential {
  DoubleVec scale;
  DoubleVec fraction;
};

/// A `Rough` one is good to 32 bits, here and in `log_of_normal`.
template <bool Rough = false>
HWY_INLINE DoubleExponential split_exponential(DoubleVec x, DoubleVec boost = hn::Zero(Doubles())) {
  const DoubleVec rounder = hn::Add(like(x, 0x1.8p52 + 1023), boost);
  const DoubleVec shifted = hn::MulAdd(x, like(x, 1.4426950408889634), rounder);
  const DoubleVec power = hn::Sub(shifted, rounder);
  const DoubleVec r = hn::NegMulAdd(power, like(x, 0x1.a39ef35793c76p-33),
                                    hn::NegMulAdd(power, like(x, 0x1.62e42feep-1), x));
  const DoubleVec series =
      Rough ? polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320)
            : polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                         1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Doubles>(), shifted);
  return {hn::BitCast(Doubles(), hn::ShiftLeft<52>(bits)), hn::MulAdd(hn::Mul(r, r), series, r)};
}

HWY_INLINE DoubleVec less_one(const DoubleExponential& e) {
  return hn::MulAdd(e.scale, e.fraction, hn::Sub(e.scale, like(e.scale, 1)));
}

HWY_INLINE DoubleVec exp(DoubleVec x) {
  // At both ends the scale alone is out of range, so a factor takes a part of it.
  const auto negative = hn::Lt(x, like(x, 0));
  const DoubleExponential e =
      split_exponential(between(x, -746, 710), hn::IfThenElse(negative, like(x, 64), like(x, -2)));
  return hn::Mul(hn::MulAdd(e.scale, e.fraction, e.scale),
                 hn::IfThenElse(negative, like(x, 0x1p-64), like(x, 4)));
}

/// ln(x / 2^shift), for a positive normal x.
template <bool Rough = false>
HWY_INLINE DoubleVec log_of_normal(DoubleVec x, DoubleVec shift) {
  const hn::RebindToUnsigned<Doubles> longs;
  // x = m * 2^power, with m between the square roots of a half and of two.
  const auto lowest = hn::BitCast(longs, like(x, 0.7071067811865476));
  const auto moved =
      hn::Add(hn::BitCast(longs, x), hn::Sub(hn::BitCast(longs, like(x, 1)), lowest));
  const auto m = hn::Add(hn::And(moved, hn::Set(longs, (uint64_t{1} << 52) - 1)), lowest);
  const DoubleVec biased =
      hn::Or(hn::BitCast(Doubles(), hn::ShiftRight<52>(moved)), like(x, 0x1p52));
  const DoubleVec power = hn::Sub(biased, hn::Add(like(x, 0x1p52 + 1023), shift));
  // ln(1 + f) = 2 atanh(s), and 2s = f - s * f.
  const DoubleVec f = hn::Sub(hn::BitCast(Doubles(), m), like(x, 1));
  const DoubleVec s = hn::Div(f, hn::Add(f, like(x, 2)));
  const DoubleVec square = hn::Mul(s, s);
  const DoubleVec series =
      Rough ? polynomial(square, 0.6666666655, 0.400001226, 0.285507308, 0.233329128)
            : polynomial(square, 0.66666666666666696, 0.39999999999898189, 0.28571428626570206,
                         0.22222211037816589, 0.18182896183483085, 0.15331487235865734,
                         0.14619343453512615);
  return hn::MulAdd(power, like(x, 0.6931471805599453),
                    hn::NegMulAdd(s, hn::NegMulAdd(square, series, f), f));
}

HWY_INLINE DoubleVec log(DoubleVec x) {
  const auto tiny = hn::Lt(x, like(x, 0x1p-1022));
  const DoubleVec result = log_of_normal(hn::IfThenElse(tiny, hn::Mul(x, like(x, 0x1p54)), x),
                                         hn::IfThenElseZero(tiny, like(x, 54)));
  const DoubleVec not_positive =
      hn::IfThenElse(hn::Eq(x, like(x, 0)), like(x, -infinity), like(x, not_a_number));
  return hn::IfThenElse(hn::Gt(x, like(x, 0)),
                        hn::IfThenElse(hn::Lt(x, like(x, infinity)), result, x), not_positive);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
