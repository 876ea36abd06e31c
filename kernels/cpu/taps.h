// Weighted sums of runs of elements, which is what resizing and sampling come down to.
#pragma once

#include "kernels/cpu/copy.h"
#include "kernels/cpu/sample_args.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Offsets = hn::Repartition<int32_t, Floats>;
using OffsetVec = hn::Vec<Offsets>;

/// Emulated vectors would fill the code with their lanes, and gain nothing by it.
inline constexpr int tap_vectors = HWY_TARGET == HWY_EMU128 ? 2 : 4;

/// Sets `length` floats to the sums over `count` taps of `weight(t) * read(t, i, n)`, where `read`
/// gives the `n` elements from the `i`th on, and at most a vector of them.
template <class Weight, class Read>
HWY_INLINE void sum_taps(float* to, int64_t length, int64_t count, const Weight& weight,
                         const Read& read) {
  int64_t i = 0;
  for (; i + tap_vectors * lanes <= length; i += tap_vectors * lanes) {
    Vec sums[tap_vectors];
    HUNCH_UNROLL
    for (Vec& sum : sums) sum = zero();
    for (int64_t t = 0; t < count; ++t) {
      const Vec factor = splat(weight(t));
      HUNCH_UNROLL
      for (int k = 0; k < tap_vectors; ++k) {
        sums[k] = hn::MulAdd(factor, read(t, i + k * lanes, lanes), sums[k]);
      }
    }
    HUNCH_UNROLL
    for (int k = 0; k < tap_vectors; ++k) store(sums[k], to + i + k * lanes);
  }
  const auto sum_at = [&](int64_t at, int64_t n) {
    Vec sum = zero();
    for (int64_t t = 0; t < count; ++t) sum = hn::MulAdd(splat(weight(t)), read(t, at, n), sum);
    return sum;
  };
  if (length < lanes) return store_first(sum_at(0, length), to, length);
  for (; i < length; i += lanes) {
    const int64_t at = least(i, length - lanes);
    store(sum_at(at, lanes), to + at);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
