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
  static HWY_INLINE Vec across(Vec a) { return hn::SumOfLanes(Floats(), a); }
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

/// Folds `stretch(begin, end)` over [0, length), in stretches of `size`. Without `Long`, the length
/// is at most that.
template <class Fold, bool Long, class Stretch>
HWY_INLINE Vec fold_stretches(int64_t length, int64_t size, const Stretch& stretch) {
  if constexpr (!Long) return stretch(0, length);
  Total<Fold> total;
  for (int64_t i = 0; i < length; i += size) total.add(stretch(i, least(i + size, length)));
  return total.value();
}

/// Folds `term(i, count)`, the vector of the `count` or more terms from i up to `length`, into
/// `total`'s lanes.
template <class Fold, class Term>
HWY_INLINE Vec fold_stretch(Vec total, int64_t i, int64_t length, const Term& term) {
  if (i + 2 * lanes <= length) {
    Vec other = splat(Fold::identity);
    for (; i + 2 * lanes <= length; i += 2 * lanes) {
      total = Fold::apply(total, term(i, lanes));
      other = Fold::apply(other, term(i + lanes, lanes));
    }
    total = Fold::apply(total, other);
  }
  for (; i < length; i += lanes) {
    const Vec terms = term(i, length - i);
    total =
        Fold::apply(total, hn::IfThenElse(first_lanes(length - i), terms, splat(Fold::identity)));
  }
  return total;
}

/// A longer row needs `Long`.
inline constexpr int64_t max_short_row = 2 * max_running_terms * lanes;

/// The same over a whole row.
template <class Fold, bool Long, class Term>
HWY_INLINE Vec fold_row(int64_t length, const Term& term) {
  return fold_stretches<Fold, Long>(length, max_short_row, [&](int64_t i, int64_t end) {
    return fold_stretch<Fold>(splat(Fold::identity), i, end, term);
  });
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
