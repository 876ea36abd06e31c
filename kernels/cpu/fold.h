// Combining many elements into one.
#pragma once

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Quad = hn::FixedTag<float, 4>;

template <class Tag>
HWY_INLINE hn::Vec<Quad> fold_to_quad(Tag, hn::Vec<Tag> value) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return value;
  } else {
    const hn::Half<Tag> half;
    return fold_to_quad(half, hn::Add(hn::LowerHalf(half, value), hn::UpperHalf(half, value)));
  }
}

/// Lane i is the sum of the lanes of argument i, taken in the same order for each.
HWY_INLINE hn::Vec<Quad> totals(Vec a, Vec b, Vec c, Vec d) {
  const Floats all;
  const hn::Repartition<uint64_t, Floats> pairs;
  const auto ab =
      hn::BitCast(pairs, hn::Add(hn::InterleaveLower(all, a, b), hn::InterleaveUpper(all, a, b)));
  const auto cd =
      hn::BitCast(pairs, hn::Add(hn::InterleaveLower(all, c, d), hn::InterleaveUpper(all, c, d)));
  return fold_to_quad(all, hn::Add(hn::BitCast(all, hn::InterleaveLower(pairs, ab, cd)),
                                   hn::BitCast(all, hn::InterleaveUpper(pairs, ab, cd))));
}

struct Sum {
  static constexpr float identity = 0;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return hn::Add(a, b); }
};

/// A running sum loses up to 3e-8 of its size with each term, and with equal terms always in the
/// same direction. So one takes at most this many, and then goes into a Total.
inline constexpr int64_t max_running_terms = 64;

/// Folds any number of parts. For a maximum or minimum that is exact as it is.
template <class Fold>
class Total {
 public:
  // GCC for Arm would compile an implicit constructor outside the vector target.
  HWY_INLINE Total() : value_(splat(Fold::identity)) {}
  HWY_INLINE void add(Vec part) { value_ = Fold::apply(value_, part); }
  HWY_INLINE Vec value() const { return value_; }

 private:
  Vec value_;
};

/// Kahan's summation, whose error does not grow with the number of parts.
template <>
class Total<Sum> {
 public:
  HWY_INLINE Total() : value_(zero()), excess_(zero()) {}
  HWY_INLINE void add(Vec part) {
    const Vec term = hn::Sub(part, excess_);
    const Vec sum = hn::Add(value_, term);
    // The excess of an infinity would be NaN.
    excess_ = hn::IfThenElseZero(hn::Lt(hn::Abs(sum), splat(infinity)),
                                 hn::Sub(hn::Sub(sum, value_), term));
    value_ = sum;
  }
  HWY_INLINE Vec value() const { return value_; }

 private:
  Vec value_;
  Vec excess_;
};

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
