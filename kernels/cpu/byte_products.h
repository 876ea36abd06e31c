// The loops that multiply bytes without widening them. Instructions that a target's processors may
// lack are written as assembly, so that only the loops which use them are compiled a further time.
#pragma once

#include "kernels/cpu/integer_patch.h"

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

/// Sums a panel from a patch of bytes, for at least a tile of pixels. The sums start at
/// `start`. The last tile overlaps the one before.
template <ByteProducts Kind, int Rows, int Vectors>
HWY_NOINLINE void multiply_quads(const Panel panel, const int8_t* weights, const int32_t* start,
                                 int64_t pixels) {
  for (int64_t next = 0; next < pixels; next += Rows) {
    const int64_t row = least(next, pixels - Rows);
    const uint8_t* left[Rows];
    WordVec sums[Rows][panel_vectors];
    HUNCH_EACH_ROW {
      left[i] = reinterpret_cast<const uint8_t*>(panel.patch) + panel.corners[row + i];
      HUNCH_KEEP_IN_REGISTER(left[i]);
      sums[i][0] = hn::LoadU(Words(), start);
      sums[i][1] = hn::LoadU(Words(), start + lanes);
    }
    const auto* right = reinterpret_cast<const int32_t*>(weights);
    const int32_t* tap = panel.taps;
    do {
      const int64_t offset = *tap;
      const WordVec columns[] = {hn::LoadU(Words(), right), hn::LoadU(Words(), right + lanes)};
      right += panel_width;
      HUNCH_EACH_ROW {
        int32_t four;
        memcpy(&four, left[i] + offset, sizeof four);
        HUNCH_UNROLL
        for (int j = 0; j < Vectors; ++j) {
          sums[i][j] = add_quads<Kind>(sums[i][j], hn::Set(Words(), four), columns[j]);
        }
      }
    } while (++tap != panel.taps_end);
    int32_t* to = panel.sums + row * panel_width;
    HUNCH_EACH_ROW {
      hn::StoreU(sums[i][0], Words(), to + i * panel_width);
      hn::StoreU(sums[i][1], Words(), to + i * panel_width + lanes);
    }
  }
}

/// `Tall` is as many rows as the registers hold.
template <ByteProducts Kind, int Tall>
HWY_INLINE auto quad_multiplier(int64_t pixels, int64_t columns) {
  return pixels < Tall      ? multiply_quads<Kind, 1, 2>
         : columns <= lanes ? multiply_quads<Kind, Tall, 1>
                            : multiply_quads<Kind, Tall, 2>;
}

#if HWY_ARCH_ARM_A64
/// As `multiply_quads`, for any number of pixels. A vector of sums has two columns of two pixels.
template <int Pairs>
HWY_NOINLINE void multiply_octets(const Panel panel, const int8_t* weights, const int32_t* start,
                                  int64_t pixels) {
  constexpr int Rows = 2 * Pairs;
  constexpr int vectors = panel_width / 2;
  const hn::Half<Octets> half;
  for (int64_t row = 0; row < pixels; row += Rows) {
    const uint8_t* left[Rows];
    WordVec sums[Pairs][vectors];
    HUNCH_EACH_ROW {
      left[i] =
          reinterpret_cast<const uint8_t*>(panel.patch) + panel.corners[least(row + i, pixels - 1)];
      HUNCH_UNROLL
      for (int j = 0; j < vectors; ++j) sums[i / 2][j] = hn::Zero(Words());
    }
    const auto* right = reinterpret_cast<const int32_t*>(weights);
    for (const int32_t* tap = panel.taps; tap != panel.taps_end; ++tap, right += vectors * lanes) {
      HUNCH_UNROLL
      for (int pair = 0; pair < Pairs; ++pair) {
        const OctetVec data = hn::Combine(Octets(), hn::LoadU(half, left[2 * pair + 1] + *tap),
                                          hn::LoadU(half, left[2 * pair] + *tap));
        HUNCH_UNROLL
        for (int j = 0; j < vectors; ++j) {
          sums[pair][j] = add_octets(sums[pair][j], hn::BitCast(Words(), data),
                                     hn::LoadU(Words(), right + j * lanes));
        }
      }
    }
    HUNCH_EACH_ROW {
      int32_t* const to = panel.sums + least(row + i, pixels - 1) * panel_width;
      HUNCH_UNROLL
      for (int j = 0; j < panel_vectors; ++j) {
        const WordVec first = sums[i / 2][2 * j];
        const WordVec second = sums[i / 2][2 * j + 1];
        const WordVec own = i % 2 ? hn::ConcatUpperUpper(Words(), second, first)
                                  : hn::ConcatLowerLower(Words(), second, first);
        hn::StoreU(hn::Add(own, hn::LoadU(Words(), start + j * lanes)), Words(), to + j * lanes);
      }
    }
  }
}
#endif

HWY_INLINE auto byte_multiplier([[maybe_unused]] ByteProducts kind, int64_t pixels,
                                int64_t columns) {
#if HWY_ARCH_ARM_A64
  if (kind == ByteProducts::octets) return pixels <= 2 ? multiply_octets<1> : multiply_octets<4>;
#elif HUNCH_LANES == 8
  if (kind == ByteProducts::saturating_quads) {
    return quad_multiplier<ByteProducts::saturating_quads, 4>(pixels, columns);
  }
#endif
  return quad_multiplier < ByteProducts::quads, lanes == 8 ? 6 : 8 > (pixels, columns);
}
#endif

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
