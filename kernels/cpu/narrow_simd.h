// Vectors of narrow integers. Highway 1.0 lacks the packing instructions of x86, and emulates SSE2
// lane by lane, so two operations have a form of their own there.
#pragma once

#include "kernels/cpu/narrow_args.h"
#include "kernels/cpu/simd.h"

#if HWY_ARCH_X86_64 && HUNCH_LANES == 4
#include <emmintrin.h>
#define HUNCH_X86(name) _mm_##name
#elif HUNCH_LANES == 8
#define HUNCH_X86(name) _mm256_##name
#elif HUNCH_LANES == 16
#define HUNCH_X86(name) _mm512_##name
#endif

// Stops the compiler from taking all of a tile's products before their sums, which spills.
#if defined(__GNUC__) && defined(HUNCH_X86)
#define HUNCH_SETTLE(vector) asm("" : "+v"(vector))
#else
#define HUNCH_SETTLE(vector)
#endif

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

using Words = hn::Repartition<int32_t, Floats>;
using Shorts = hn::Repartition<int16_t, Floats>;
using Octets = hn::Repartition<uint8_t, Floats>;
using WordVec = hn::Vec<Words>;
using ShortVec = hn::Vec<Shorts>;
using OctetVec = hn::Vec<Octets>;

inline constexpr int64_t panel_width = panel_vectors * lanes;

#ifdef HUNCH_X86
using NativeInts = decltype(HUNCH_X86(set1_epi32)(0));
using NativeFloats = decltype(HUNCH_X86(set1_ps)(0));

template <class From>
HWY_INLINE NativeInts native(const From& from) {
  NativeInts to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <class To>
HWY_INLINE To portable(NativeInts from) {
  To to;
  memcpy(&to.raw, &from, sizeof from);
  return to;
}
#endif

/// Exact sums of products of int16, where each lane takes the products of two neighbours. An
/// array of them only stays in registers if an unrolled loop clears it, instead of constructors.
class PairSums {
 public:
#ifdef HUNCH_X86
  HWY_INLINE void clear() { sums_ = HUNCH_X86(set1_epi32)(0); }
  HWY_INLINE void add(ShortVec a, ShortVec b) {
#if HUNCH_LANES == 16 && defined(__GNUC__)  // in place, for the reason that `accumulate` gives
    asm("vpdpwssd %2, %1, %0" : "+v"(sums_) : "v"(a.raw), "v"(b.raw));
#else
    sums_ = HUNCH_X86(add_epi32)(sums_, HUNCH_X86(madd_epi16)(native(a), native(b)));
    HUNCH_SETTLE(sums_);
#endif
  }
  HWY_INLINE WordVec total() const { return portable<WordVec>(sums_); }

 private:
  NativeInts sums_;
#else
  // The implicit one would lack the target's attributes on Arm.
  HWY_INLINE PairSums() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE void clear() { first_ = second_ = hn::Zero(Words()); }
  HWY_INLINE void add(ShortVec a, ShortVec b) {
    first_ = hn::ReorderWidenMulAccumulate(Words(), a, b, first_, second_);
  }
  HWY_INLINE WordVec total() const { return hn::RearrangeToOddPlusEven(first_, second_); }

 private:
  WordVec first_;
  WordVec second_;
#endif
};

/// Turns four vectors of numbers, none of them NaN, into one of their codes.
class Encoder {
 public:
  HWY_INLINE explicit Encoder(const Encoding& encoding) : encoding_(encoding) {}

  HWY_INLINE OctetVec operator()(Vec a, Vec b, Vec c, Vec d) const {
    const Vec high = splat(static_cast<float>(encoding_.high - encoding_.zero));
#ifdef HUNCH_X86
    // A number too low for an int32 becomes the lowest one, and the packing saturates.
    const auto rounded = [&](Vec value) {
      NativeFloats number;
      const Vec limited = at_most(value, high);
      memcpy(&number, &limited, sizeof number);
      return HUNCH_X86(cvtps_epi32)(number);
    };
    const auto shorts = [&](Vec first, Vec second) {
      return HUNCH_X86(adds_epi16)(HUNCH_X86(packs_epi32)(rounded(first), rounded(second)),
                                   HUNCH_X86(set1_epi16)(static_cast<int16_t>(encoding_.zero)));
    };
    NativeInts packed = HUNCH_X86(max_epu8)(HUNCH_X86(packus_epi16)(shorts(a, b), shorts(c, d)),
                                            HUNCH_X86(set1_epi8)(static_cast<char>(encoding_.low)));
#if HUNCH_LANES == 8
    packed = _mm256_permutevar8x32_epi32(packed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#elif HUNCH_LANES == 16
    packed = _mm512_permutexvar_epi32(
        _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), packed);
#endif
    const auto codes = portable<OctetVec>(packed);
#else
    const Vec low = splat(static_cast<float>(encoding_.low - encoding_.zero));
    const auto quarter = [&](Vec value) HWY_ATTR {
      const WordVec rounded = hn::NearestInt(hn::Min(hn::Max(value, low), high));
      return hn::DemoteTo(hn::Rebind<uint8_t, Words>(),
                          hn::Add(rounded, hn::Set(Words(), encoding_.zero)));
    };
    const hn::Half<Octets> half;
    const OctetVec codes = hn::Combine(Octets(), hn::Combine(half, quarter(d), quarter(c)),
                                       hn::Combine(half, quarter(b), quarter(a)));
#endif
    return hn::Xor(codes, hn::Set(Octets(), static_cast<uint8_t>(encoding_.flip)));
  }

 private:
  Encoding encoding_;
};

/// A vector of floats from as many 8-bit integers.
template <class T>
HWY_INLINE Vec load_as_floats(const T* from) {
  return hn::ConvertTo(Floats(), hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<T, Words>(), from)));
}

/// Copies fewer than `2 * Size` bytes, without a call.
template <int Size>
HWY_INLINE void copy_few(uint8_t* to, const uint8_t* from, int64_t count) {
  if (count >= Size) {
    memcpy(to, from, Size);
    memcpy(to + count - Size, from + count - Size, Size);
  } else if constexpr (Size > 1) {
    copy_few<Size / 2>(to, from, count);
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
