// What the routines of Map's interpreter share.
#pragma once

#include "kernels/cpu/copy.h"
#include "kernels/cpu/map_args.h"
#include "kernels/cpu/narrow_simd.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {

/// A whole vector of T.
template <class T>
using LanesOf = hn::Repartition<T, Floats>;

/// An operand. The mask is zero if all of its elements are alike, and it is then a single vector.
struct Strip {
  const std::byte* data;
  int64_t mask;

  /// The vector from element `i` on.
  template <class Tag>
  HWY_INLINE hn::Vec<Tag> operator()(Tag tag, int64_t i) const {
    return hn::LoadU(tag, reinterpret_cast<const hn::TFromD<Tag>*>(data) + (i & mask));
  }
  template <class T>
  HWY_INLINE T element(int64_t i) const {
    return reinterpret_cast<const T*>(data)[i & mask];
  }
};

/// One instruction's work. Every strip has room for whole granules, so a routine may run past
/// `count`, which is not 0. The result may lie over an operand that is at least as wide.
struct StripWork {
  Strip a, b, c;
  std::byte* out;
  int64_t count;
};

/// Stores `expression` of the vectors x, y and z of the operands in `work`, as lanes of `tag`.
// NOLINTBEGIN(bugprone-macro-parentheses): a pragma takes none
#define HUNCH_MAP_LOOP(pragma, tag, expression)                                                \
  {                                                                                            \
    constexpr int64_t step = hn::MaxLanes(decltype(tag)());                                    \
    pragma for (int64_t i = 0; i < work.count; i += step) {                                    \
      [[maybe_unused]] const auto x = work.a(tag, i);                                          \
      [[maybe_unused]] const auto y = work.b(tag, i);                                          \
      [[maybe_unused]] const auto z = work.c(tag, i);                                          \
      hn::StoreU(expression, tag, reinterpret_cast<hn::TFromD<decltype(tag)>*>(work.out) + i); \
    }                                                                                          \
    return;                                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define HUNCH_MAP(tag, expression) HUNCH_MAP_LOOP(, tag, expression)

// Highway's emulation knows no infinity or NaN when it converts between real types.
inline constexpr bool emulated = HWY_TARGET == HWY_EMU128;

/// What `static_cast` does to each lane, for the pairs of types that take an instruction or two.
template <class To, class V>
HWY_INLINE auto lanes_as(V from) {
  using From = hn::TFromV<V>;
  const hn::DFromV<V> source;
  const hn::Rebind<To, decltype(source)> target;
  if constexpr (emulated) {
    hn::Vec<decltype(target)> to;
    for (size_t k = 0; k < hn::MaxLanes(source); ++k) to.raw[k] = static_cast<To>(from.raw[k]);
    return to;
  } else if constexpr (hwy::IsSame<To, From>()) {
    return from;
#if HUNCH_LANES >= 8
    // Highway's forms of these take twice as long.
  } else if constexpr (hwy::IsSame<From, float>() && hwy::IsSame<To, int32_t>()) {
    return hn::Vec<decltype(target)>{HUNCH_X86(cvttps_epi32)(from.raw)};
#endif
#if HUNCH_LANES == 16
  } else if constexpr (sizeof(From) == 4 && sizeof(To) == 1) {
    return hn::Vec<decltype(target)>{_mm512_cvtepi32_epi8(from.raw)};
  } else if constexpr (sizeof(From) == 4 && sizeof(To) == 2) {
    return hn::Vec<decltype(target)>{_mm512_cvtepi32_epi16(from.raw)};
#endif
  } else if constexpr (sizeof(To) == sizeof(From)) {
    return hn::ConvertTo(target, from);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(target, from);
  } else if constexpr (hwy::IsFloat<To>()) {
    return hn::DemoteTo(target, from);
  } else {
    const hn::RebindToUnsigned<decltype(source)> bits;
    return hn::TruncateTo(target, hn::BitCast(bits, from));
  }
}

/// Whether all lanes are below 2^51 in magnitude, which the next two functions need.
template <class V>
HWY_INLINE bool are_small(V numbers, bool is_signed) {
  const hn::DFromV<V> tag;
  const auto half = hn::Set(tag, is_signed ? uint64_t{1} << 51 : 0);
  const auto high = hn::Set(tag, ~uint64_t{0} << (is_signed ? 52 : 51));
  return hn::AllTrue(tag, hn::Eq(hn::And(hn::Add(numbers, half), high), hn::Zero(tag)));
}

/// Added to a whole number, this leaves it in the low bits of a double. Only AVX-512 and Arm have
/// instructions for these conversions.
inline constexpr double integer_aligner = 0x1.8p52;

HWY_INLINE auto small_to_real(hn::Vec<LanesOf<uint64_t>> numbers) {
  const auto aligner = hn::Set(LanesOf<double>(), integer_aligner);
  const auto sum = hn::Add(numbers, hn::BitCast(LanesOf<uint64_t>(), aligner));
  return hn::Sub(hn::BitCast(LanesOf<double>(), sum), aligner);
}

/// Truncates.
HWY_INLINE auto small_to_integer(hn::Vec<LanesOf<double>> numbers) {
  const LanesOf<uint64_t> longs;
  const auto aligner = hn::Set(LanesOf<double>(), integer_aligner);
  return hn::Sub(hn::BitCast(longs, hn::Add(hn::Trunc(numbers), aligner)),
                 hn::BitCast(longs, aligner));
}

/// Runs a program over `count` elements.
void run_strip(const StripProgram& program, const Strip (&bases)[strip_bases], int64_t count);

// The routines.
void apply_function(const StripInstruction& instruction, const StripWork& work);
void apply_integer(const StripInstruction& instruction, const StripWork& work);
void apply_quantize(const StripInstruction& instruction, const StripWork& work);
void apply_dequantize(const StripInstruction& instruction, const StripWork& work);
void apply_conversion(const StripInstruction& instruction, const StripWork& work);
/// Applies an activation function to a matrix. `out` has the same strides, and may be `in`.
void activate(const StripInstruction& instruction, const float* in, float* out, int64_t rows,
              int64_t columns, int64_t row_stride);

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
