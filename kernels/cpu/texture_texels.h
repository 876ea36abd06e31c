// Runs of interleaved texels to rows of floats, one for each channel, and back. No byte outside the
// run is touched; the rows are read and written in whole vectors.
#pragma once

#include "kernels/cpu/simd.h"
#include "kernels/cpu/texture_args.h"
#include "kernels/half.h"

// Highway's emulation of these conversions truncates, and has no infinities.
#define HUNCH_CONVERTS_HALVES (HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2))

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET::texels {

using Row = float[texture_strip];
using Words = hn::RebindToSigned<Floats>;
using WordBytes = hn::Repartition<uint8_t, Floats>;
using LaneBytes = hn::Rebind<uint8_t, Floats>;

constexpr int64_t size_of(Element element) {
  return element == Element::f32 ? 4 : element == Element::f16 ? 2 : 1;
}

/// Calls `convert(bytes, i)` for each vector of `count` items of `Size` bytes.
template <int64_t Size, class Convert>
HWY_INLINE void read_vectors(const std::byte* from, int64_t count, const Convert& convert) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(from);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) convert(bytes + i * Size, i);
  if (i == count) return;
  alignas(4) uint8_t tail[lanes * Size] = {};
  memcpy(tail, bytes + i * Size, static_cast<size_t>((count - i) * Size));
  convert(tail, i);
}

template <int64_t Size, class Convert>
HWY_INLINE void write_vectors(std::byte* to, int64_t count, const Convert& convert) {
  auto* bytes = reinterpret_cast<uint8_t*>(to);
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) convert(bytes + i * Size, i);
  if (i == count) return;
  alignas(4) uint8_t tail[lanes * Size];
  convert(tail, i);
  memcpy(bytes + i * Size, tail, static_cast<size_t>((count - i) * Size));
}

/// To the nearest of 0 to 255. NaN becomes 0.
HWY_INLINE hn::Vec<Words> to_byte(Vec value) {
  const Vec clamped = hn::IfThenElseZero(hn::Gt(value, zero()), at_most(value, splat(255)));
  // Adding 2^23 rounds, and leaves the integer in the low bits.
  return hn::And(hn::BitCast(Words(), hn::Add(clamped, splat(0x1p23f))), hn::Set(Words(), 255));
}

inline void widen(Element element, const std::byte* from, int64_t count, float* to) {
  if (element == Element::f32) {
    memcpy(to, from, static_cast<size_t>(count) * sizeof(float));
  } else if (element == Element::f16) {
    read_vectors<2>(from, count, [&](const uint8_t* bytes, int64_t i) HWY_ATTR {
#if HUNCH_CONVERTS_HALVES
      const auto halves =
          hn::LoadU(hn::Repartition<uint8_t, hn::Rebind<uint16_t, Floats>>(), bytes);
      store(hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), halves)),
            to + i);
#else
      uint16_t halves[lanes];
      memcpy(halves, bytes, sizeof halves);
      for (int64_t k = 0; k < lanes; ++k) to[i + k] = half_to_float(halves[k]);
#endif
    });
  } else {
    const auto sign = hn::Set(Words(), element == Element::i8 ? 128 : 0);
    read_vectors<1>(from, count, [&](const uint8_t* bytes, int64_t i) HWY_ATTR {
      const auto words = hn::PromoteTo(Words(), hn::LoadU(LaneBytes(), bytes));
      store(hn::ConvertTo(Floats(), hn::Xor(words, sign)), to + i);
    });
  }
}

inline void narrow(Element element, const float* from, int64_t count, std::byte* to) {
  if (element == Element::f32) {
    memcpy(to, from, static_cast<size_t>(count) * sizeof(float));
  } else if (element == Element::f16) {
    write_vectors<2>(to, count, [&](uint8_t* bytes, int64_t i) HWY_ATTR {
#if HUNCH_CONVERTS_HALVES
      const hn::Repartition<uint8_t, hn::Rebind<uint16_t, Floats>> half_bytes;
      const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, Floats>(), load(from + i));
      hn::StoreU(hn::BitCast(half_bytes, halves), half_bytes, bytes);
#else
      uint16_t halves[lanes];
      for (int64_t k = 0; k < lanes; ++k) halves[k] = float_to_half(from[i + k]);
      memcpy(bytes, halves, sizeof halves);
#endif
    });
  } else {
    const auto sign = hn::Set(Words(), element == Element::i8 ? 128 : 0);
    write_vectors<1>(to, count, [&](uint8_t* bytes, int64_t i) HWY_ATTR {
      hn::StoreU(hn::DemoteTo(LaneBytes(), hn::Xor(to_byte(load(from + i)), sign)), LaneBytes(),
                 bytes);
    });
  }
}

/// `spare` has room for four rows.
inline void decode(Element element, int channels, const std::byte* from, int64_t count, Row* rows,
                   float* spare) {
  if (channels == 1) return widen(element, from, count, rows[0]);
  if (channels == 4 && element == Element::u8) {
    return read_vectors<4>(from, count, [&](const uint8_t* bytes, int64_t i) HWY_ATTR {
      auto words = hn::BitCast(Words(), hn::LoadU(WordBytes(), bytes));
      HUNCH_UNROLL
      for (int c = 0; c < 4; ++c) {
        store(hn::ConvertTo(Floats(), hn::And(words, hn::Set(Words(), 255))), rows[c] + i);
        words = hn::ShiftRight<8>(words);
      }
    });
  }
  widen(element, from, count * channels, spare);
  for (int64_t i = 0; i < count; i += lanes) {
    Vec a, b, c, d;
    if (channels == 2) {
      hn::LoadInterleaved2(Floats(), spare + i * 2, a, b);
    } else if (channels == 3) {
      hn::LoadInterleaved3(Floats(), spare + i * 3, a, b, c);
      store(c, rows[2] + i);
    } else {
      hn::LoadInterleaved4(Floats(), spare + i * 4, a, b, c, d);
      store(c, rows[2] + i);
      store(d, rows[3] + i);
    }
    store(a, rows[0] + i);
    store(b, rows[1] + i);
  }
}

inline void encode(Element element, int channels, const float* const* rows, int64_t count,
                   std::byte* to, float* spare) {
  if (channels == 1) return narrow(element, rows[0], count, to);
  if (channels == 4 && element == Element::u8) {
    return write_vectors<4>(to, count, [&](uint8_t* bytes, int64_t i) HWY_ATTR {
      const hn::RebindToUnsigned<Floats> bits;
      auto words = hn::Zero(bits);
      HUNCH_UNROLL
      for (int c = 3; c >= 0; --c) {
        words = hn::Or(hn::ShiftLeft<8>(words), hn::BitCast(bits, to_byte(load(rows[c] + i))));
      }
      hn::StoreU(hn::BitCast(WordBytes(), words), WordBytes(), bytes);
    });
  }
  for (int64_t i = 0; i < count; i += lanes) {
    const Vec a = load(rows[0] + i);
    const Vec b = load(rows[1] + i);
    if (channels == 2) {
      hn::StoreInterleaved2(a, b, Floats(), spare + i * 2);
    } else if (channels == 3) {
      hn::StoreInterleaved3(a, b, load(rows[2] + i), Floats(), spare + i * 3);
    } else {
      hn::StoreInterleaved4(a, b, load(rows[2] + i), load(rows[3] + i), Floats(), spare + i * 4);
    }
  }
  narrow(element, spare, count * channels, to);
}

}  // namespace hunch::kernels::HUNCH_TARGET::texels
HWY_AFTER_NAMESPACE();
