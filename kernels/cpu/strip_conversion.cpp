// Map's conversions, and its quantising. Every cast is a chain of these:
//
//   from                       to
//   any integer                a narrower one, which takes its low bits
//   int8, uint8                any wider integer, float32
//   int16, uint16              int32
//   int32, uint32              int64
//   int32                      float32, float64
//   int64, uint64              float64, float32
//   float16, bfloat16          float32
//   float32                    float16, bfloat16, float64, and integers that int32 holds
//   float64                    float32, int64, uint64
#include "kernels/cpu/strip.h"
#include "kernels/reference/elements.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

using BitsVec = hn::Vec<LanesOf<uint32_t>>;

HWY_INLINE BitsVec word(uint32_t bits) { return hn::Set(LanesOf<uint32_t>(), bits); }
HWY_INLINE BitsVec bits_of(Vec x) { return hn::BitCast(LanesOf<uint32_t>(), x); }
[[maybe_unused]] HWY_INLINE Vec with_bits(BitsVec bits) { return hn::BitCast(Floats(), bits); }

/// `bits` / 2^Shift, with ties to even.
template <int Shift>
HWY_INLINE BitsVec rounded_shift(BitsVec bits) {
  const BitsVec odd = hn::And(hn::ShiftRight<Shift>(bits), word(1));
  return hn::ShiftRight<Shift>(hn::Add(hn::Add(bits, word((1U << (Shift - 1)) - 1)), odd));
}

HWY_INLINE auto to_bfloat(Vec x) {
  const BitsVec quiet = hn::Or(hn::ShiftRight<16>(bits_of(x)), word(0x40));
  return lanes_as<uint16_t>(hn::IfThenElse(hn::RebindMask(LanesOf<uint32_t>(), hn::IsNaN(x)), quiet,
                                           rounded_shift<16>(bits_of(x))));
}

/// Without such instructions, Highway's conversions know no infinity or NaN.
constexpr bool converts_halves = lanes >= 8 || HWY_ARCH_ARM_A64;

/// Between the exponents' biases.
constexpr uint32_t half_to_float_bias = (127 - 15) << 23;

template <class V>
HWY_INLINE Vec from_half(V halves) {
  if constexpr (!converts_halves) {
    const BitsVec bits = lanes_as<uint32_t>(halves);
    const BitsVec magnitude = hn::ShiftLeft<13>(hn::And(bits, word(0x7fff)));
    const Vec normal = with_bits(hn::Add(magnitude, word(half_to_float_bias)));
    const Vec tiny = hn::Sub(hn::Add(normal, normal), splat(0x1p-14f));
    const Vec huge = with_bits(hn::Or(magnitude, bits_of(splat(infinity))));
    const Vec finite = hn::IfThenElse(hn::Lt(normal, splat(0x1p-14f)), tiny, normal);
    return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(normal, splat(0x1p16f)), finite, huge),
                             with_bits(hn::ShiftLeft<16>(bits)));
  } else {
    return hn::PromoteTo(Floats(),
                         hn::BitCast(hn::Rebind<hwy::float16_t, hn::DFromV<V>>(), halves));
  }
}

template <class V>
HWY_INLINE auto to_half(V x) {
  if constexpr (!converts_halves) {
    const LanesOf<uint32_t> words;
    const Vec magnitude = at_most(hn::Abs(x), splat(0x1p16f));
    // Beside a half, the last place of a float is the smallest float16.
    const BitsVec tiny = hn::Sub(bits_of(hn::Add(magnitude, splat(0.5f))), bits_of(splat(0.5f)));
    BitsVec bits = rounded_shift<13>(hn::Sub(bits_of(magnitude), word(half_to_float_bias)));
    bits = hn::IfThenElse(hn::RebindMask(words, hn::Lt(magnitude, splat(0x1p-14f))), tiny, bits);
    bits = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(x)), word(0x7e00), bits);
    return lanes_as<uint16_t>(hn::Or(bits, hn::ShiftLeft<15>(hn::ShiftRight<31>(bits_of(x)))));
  } else {
    return hn::BitCast(hn::Rebind<uint16_t, Floats>(),
                       hn::DemoteTo(hn::Rebind<hwy::float16_t, hn::DFromV<V>>(), x));
  }
}

/// NaN becomes zero.
template <class V>
HWY_INLINE V bounded(V x, V low, V high) {
  return hn::Min(hn::Max(hn::IfThenZeroElse(hn::IsNaN(x), x), low), high);
}

/// For a vector with a number that is too large for the quick way.
template <class To, class V>
HWY_NOINLINE auto on_reference(const StripInstruction& instruction, V x) {
  constexpr int64_t count = lanes / 2;
  hn::TFromV<V> from[count];
  To to[count];
  hn::StoreU(x, hn::DFromV<V>(), from);
  const ElementArray operand = {reinterpret_cast<const std::byte*>(from), -1};
  apply_to_elements(Op::cast, instruction.from, instruction.to, operand, operand,
                    reinterpret_cast<std::byte*>(to), count);
  return hn::LoadU(hn::Rebind<To, hn::DFromV<V>>(), to);
}

template <class To>
HWY_INLINE auto long_to_real(const StripInstruction& instruction, hn::Vec<LanesOf<uint64_t>> x) {
  return are_small(x, instruction.from == Element::i64) ? lanes_as<To>(small_to_real(x))
                                                        : on_reference<To>(instruction, x);
}

template <class V>
HWY_INLINE auto real_to_long(const StripInstruction& instruction, V x) {
  const hn::DFromV<V> d;
  return hn::AllTrue(d, hn::Lt(hn::Abs(x), hn::Set(d, 0x1p51)))
             ? small_to_integer(x)
             : on_reference<uint64_t>(instruction, x);
}

/// The low bits of a vector's worth of wider integers, from element `i` on.
template <class To, class From>
HWY_INLINE hn::Vec<LanesOf<To>> low_bits(Strip a, int64_t i) {
  const LanesOf<To> d;
  if constexpr (sizeof(To) == sizeof(From)) {
    return a(d, i);
  } else if constexpr (emulated) {
    hn::Vec<LanesOf<To>> result;
    for (int k = 0; k < int{hn::MaxLanes(d)}; ++k)
      result.raw[k] = static_cast<To>(a.element<From>(i + k));
    return result;
  } else {
    using Wider = hwy::MakeWide<To>;
    constexpr int64_t half = hn::MaxLanes(LanesOf<Wider>());
    return hn::ConcatEven(d, hn::BitCast(d, low_bits<Wider, From>(a, i + half)),
                          hn::BitCast(d, low_bits<Wider, From>(a, i)));
  }
}

template <class From>
void narrow(const StripWork work, int64_t size) {
  if constexpr (sizeof(From) > 4) {
    if (size == 4) HUNCH_MAP(LanesOf<uint32_t>(), (low_bits<uint32_t, From>(work.a, i)));
  }
  if constexpr (sizeof(From) > 2) {
    if (size == 2) HUNCH_MAP(LanesOf<uint16_t>(), (low_bits<uint16_t, From>(work.a, i)));
  }
  HUNCH_MAP(LanesOf<uint8_t>(), (low_bits<uint8_t, From>(work.a, i)));
}

/// Stores `expression` of x, which is as many lanes of `From` as a vector has of `Widest`.
// NOLINTBEGIN(bugprone-macro-parentheses): types take none
#define HUNCH_CONVERT(From, Widest, expression)                                                 \
  {                                                                                             \
    for (int64_t i = 0; i < count; i += vector_bytes / int64_t{sizeof(Widest)}) {               \
      const auto x = a(hn::Rebind<From, LanesOf<Widest>>(), i);                                 \
      auto result = expression;                                                                 \
      using Result = decltype(result);                                                          \
      hn::StoreU(result, hn::DFromV<Result>(), reinterpret_cast<hn::TFromV<Result>*>(out) + i); \
    }                                                                                           \
    return;                                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace

void apply_conversion(const StripInstruction& instruction, const StripWork& work) {
  using enum Element;
  const Strip a = work.a;
  std::byte* const out = work.out;
  const int64_t count = work.count;
  const Element to = instruction.to;
  const int64_t size = instruction.element_size;
  // clang-format off
  switch (instruction.from) {
    case u8:
      if (to == f32) HUNCH_CONVERT(uint8_t, float, lanes_as<float>(lanes_as<int32_t>(x)));
      if (size == 2) HUNCH_CONVERT(uint8_t, int16_t, lanes_as<int16_t>(x));
      if (size == 8) HUNCH_CONVERT(uint8_t, double, lanes_as<int64_t>(lanes_as<int32_t>(x)));
      HUNCH_CONVERT(uint8_t, float, lanes_as<int32_t>(x));
    case i8:
      if (to == f32) HUNCH_CONVERT(int8_t, float, lanes_as<float>(lanes_as<int32_t>(x)));
      if (size == 2) HUNCH_CONVERT(int8_t, int16_t, lanes_as<int16_t>(x));
      if (size == 8) HUNCH_CONVERT(int8_t, double, lanes_as<int64_t>(lanes_as<int32_t>(x)));
      HUNCH_CONVERT(int8_t, float, lanes_as<int32_t>(x));
    case u16:
    case i16:
      if (size == 1) return narrow<uint16_t>(work, size);
      if (instruction.from == u16) HUNCH_CONVERT(uint16_t, float, lanes_as<int32_t>(x));
      HUNCH_CONVERT(int16_t, float, lanes_as<int32_t>(x));
    case i32:
      if (to == f32) HUNCH_CONVERT(int32_t, float, lanes_as<float>(x));
      if (to == f64) HUNCH_CONVERT(int32_t, double, lanes_as<double>(x));
      if (size == 8) HUNCH_CONVERT(int32_t, double, lanes_as<int64_t>(x));
      [[fallthrough]];
    case u32:
      if (size == 8) HUNCH_CONVERT(uint32_t, double, lanes_as<uint64_t>(x));
      return narrow<uint32_t>(work, size);
    case i64:
    case u64:
      if (to == f32) HUNCH_CONVERT(uint64_t, double, long_to_real<float>(instruction, x));
      if (to == f64) HUNCH_CONVERT(uint64_t, double, long_to_real<double>(instruction, x));
      return narrow<uint64_t>(work, size);
    case f16: HUNCH_CONVERT(uint16_t, float, from_half(x));
    case bf16: HUNCH_CONVERT(uint16_t, float, hn::ShiftLeft<16>(lanes_as<uint32_t>(x)));
    case f64: {
      if (to == f32) HUNCH_CONVERT(double, double, lanes_as<float>(x));
      const auto low = hn::Set(LanesOf<double>(), instruction.parameters[0]);
      const auto high = hn::Set(LanesOf<double>(), instruction.parameters[1]);
      HUNCH_CONVERT(double, double, real_to_long(instruction, bounded(x, low, high)));
    }
    default: break;
  }
  if (to == f16) HUNCH_CONVERT(float, float, to_half(x));
  if (to == bf16) HUNCH_CONVERT(float, float, to_bfloat(x));
  if (to == f64) HUNCH_CONVERT(float, double, lanes_as<double>(x));
  // Highway's conversion saturates.
  const LanesOf<int32_t> ints;
  if (size == 4) HUNCH_CONVERT(float, float, hn::ConvertTo(ints, hn::IfThenZeroElse(hn::IsNaN(x), x)));
  const Vec low = splat(static_cast<float>(instruction.parameters[0]));
  const Vec high = splat(static_cast<float>(instruction.parameters[1]));
  if (size == 2) HUNCH_CONVERT(float, float, lanes_as<uint16_t>(lanes_as<int32_t>(bounded(x, low, high))));
  HUNCH_CONVERT(float, float, lanes_as<uint8_t>(lanes_as<int32_t>(bounded(x, low, high))));
  // clang-format on
}

void apply_quantize(const StripInstruction& instruction, const StripWork& work) {
  const auto [a, b, c, out, count] = work;
  const Vec low = splat(static_cast<float>(instruction.parameters[0]));
  const Vec high = splat(static_cast<float>(instruction.parameters[1]));
  const auto code = [&, b = b, c = c](Vec x, int64_t i) HWY_ATTR {
    const Vec steps = hn::Round(hn::Div(x, b(Floats(), i)));
    return lanes_as<int32_t>(bounded(hn::Add(steps, c(Floats(), i)), low, high));
  };
  if (instruction.element_size == 1) HUNCH_CONVERT(float, float, lanes_as<uint8_t>(code(x, i)));
  HUNCH_CONVERT(float, float, lanes_as<uint16_t>(code(x, i)));
}

void apply_dequantize(const StripInstruction& instruction, const StripWork& work) {
  const auto [a, b, c, out, count] = work;
  const auto real = [b = b, c = c](auto codes, int64_t i) HWY_ATTR {
    const Vec number = lanes_as<float>(lanes_as<int32_t>(codes));
    return hn::Mul(hn::Sub(number, b(Floats(), i)), c(Floats(), i));
  };
  if (instruction.from == Element::u8) HUNCH_CONVERT(uint8_t, float, real(x, i));
  if (instruction.from == Element::i8) HUNCH_CONVERT(int8_t, float, real(x, i));
  if (instruction.from == Element::u16) HUNCH_CONVERT(uint16_t, float, real(x, i));
  HUNCH_CONVERT(int16_t, float, real(x, i));
}

#undef HUNCH_CONVERT

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
