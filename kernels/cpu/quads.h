// Vectors as rows of quads, each of four words, which is how processors shuffle most cheaply.
#pragma once

#include "kernels/cpu/simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

template <int Width>
using WordTag = hn::FixedTag<uint32_t, Width>;

template <int Width>
HWY_INLINE auto load_words(const std::byte* from) {
  const hn::FixedTag<uint8_t, Width * 4> bytes;
  return hn::BitCast(WordTag<Width>(), hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)));
}

template <int Width>
HWY_INLINE void store_words(hn::Vec<WordTag<Width>> words, std::byte* to) {
  const hn::FixedTag<uint8_t, Width * 4> bytes;
  hn::StoreU(hn::BitCast(bytes, words), bytes, reinterpret_cast<uint8_t*>(to));
}

/// Transposes the squares of 4 x 4 words that lie side by side in four vectors.
template <int Width>
HWY_INLINE void transpose_quads(hn::Vec<WordTag<Width>>* v) {
  const WordTag<Width> tag;
  const hn::Repartition<uint64_t, WordTag<Width>> pairs;
  const auto ab_low = hn::BitCast(pairs, hn::InterleaveLower(tag, v[0], v[1]));
  const auto ab_high = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[0], v[1]));
  const auto cd_low = hn::BitCast(pairs, hn::InterleaveLower(tag, v[2], v[3]));
  const auto cd_high = hn::BitCast(pairs, hn::InterleaveUpper(tag, v[2], v[3]));
  v[0] = hn::BitCast(tag, hn::InterleaveLower(pairs, ab_low, cd_low));
  v[1] = hn::BitCast(tag, hn::InterleaveUpper(pairs, ab_low, cd_low));
  v[2] = hn::BitCast(tag, hn::InterleaveLower(pairs, ab_high, cd_high));
  v[3] = hn::BitCast(tag, hn::InterleaveUpper(pairs, ab_high, cd_high));
}

/// A vector of the quads at `place(0)`, `place(1)` and so on.
template <int Width, int First = 0, class Place>
HWY_INLINE auto load_quads(const Place& place) {
  if constexpr (Width == 4) {
    return load_words<4>(reinterpret_cast<const std::byte*>(place(First)));
  } else {
    return hn::Combine(WordTag<Width>(), load_quads<Width / 2, First + Width / 8>(place),
                       load_quads<Width / 2, First>(place));
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
