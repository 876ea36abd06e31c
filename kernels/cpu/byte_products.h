// The instructions that multiply bytes without widening them. Those that a target's processors may
// lack are written as assembly, so that only the loops which use them are compiled a further time.
#pragma once

#include "kernels/cpu/narrow_simd.h"

#if HUNCH_LANES >= 8 || (HWY_ARCH_ARM_A64 && defined(__GNUC__))
#define HUNCH_BYTE_PRODUCTS 1
#else
#define HUNCH_BYTE_PRODUCTS 0
#endif

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// Arm multiplies int8 by int8, and x86 uint8 by int8.
inline constexpr bool multiplies_signed_data = HWY_ARCH_ARM_A64;

#if HUNCH_BYTE_PRODUCTS
/// Adds to each lane the products of its four bytes of `data` and its four int8 of `weights`.
template <ByteProducts Kind>
HWY_INLINE WordVec add_quads(WordVec sums, WordVec data, WordVec weights) {
#if HWY_ARCH_ARM_A64
  asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(data.raw), "w"(weights.raw));
#elif HUNCH_LANES == 8
  if constexpr (Kind == ByteProducts::saturating_quads) {
    const __m256i pairs = _mm256_maddubs_epi16(data.raw, weights.raw);
    sums.raw = _mm256_add_epi32(sums.raw, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    HUNCH_SETTLE(sums.raw);
    return sums;
  }
#ifdef __GNUC__
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.raw) : "x"(data.raw), "x"(weights.raw));
#else
  sums.raw = _mm256_dpbusd_avx_epi32(sums.raw, data.raw, weights.raw);
#endif
#elif defined(__GNUC__)
  asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(data.raw), "v"(weights.raw));
#else
  sums.raw = _mm512_dpbusd_epi32(sums.raw, data.raw, weights.raw);
#endif
  return sums;
}

#if HWY_ARCH_ARM_A64
/// Each half of `data` is a row of eight int8, and each half of `weights` a column. The sums are
/// the 2 x 2 matrix of their products, row by row.
HWY_INLINE WordVec add_octets(WordVec sums, WordVec data, WordVec weights) {
  asm(".arch armv8.2-a+dotprod+i8mm\n\tsmmla %0.4s, %1.16b, %2.16b"
      : "+w"(sums.raw)
      : "w"(data.raw), "w"(weights.raw));
  return sums;
}
#endif
#endif

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
