// Combining the elements of a contiguous row.
#pragma once

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

struct Sum {
  static constexpr float identity = 0;
  static HWY_INLINE Vec apply(Vec a, Vec b) { return hn::Add(a, b); }
  static HWY_INLINE Vec across(Vec a) { return hn::SumOfLanes(Floats(), a); }
};

/// Folds `term(i, count)`, the vector of the `count` or more terms from i, into `total`'s lanes.
template <class Fold, class Term>
HWY_INLINE Vec fold_row(Vec total, int64_t length, const Term& term) {
  int64_t i = 0;
  if (length >= 2 * lanes) {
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

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
