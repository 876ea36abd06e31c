// Map's arithmetic on integers. Lanes are unsigned, so that they wrap.
#include "kernels/cpu/strip.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

template <class V>
HWY_INLINE V wrapping_product(V x, V y) {
  if constexpr (sizeof(hn::TFromV<V>) == 1) {
    // No processor but Arm's multiplies bytes, so the even and the odd ones go apart.
    const LanesOf<uint16_t> pairs;
    const auto a = hn::BitCast(pairs, x);
    const auto b = hn::BitCast(pairs, y);
    const auto low = hn::Set(pairs, 0xff);
    const auto odd = hn::Mul(hn::ShiftRight<8>(a), hn::AndNot(low, b));
    return hn::BitCast(hn::DFromV<V>(), hn::Or(hn::And(hn::Mul(a, b), low), odd));
  } else {
    return hn::Mul(x, y);
  }
}

/// Signed comparisons order numbers of either kind, once `bias` has turned the top bit of unsigned
/// ones.
template <class V>
HWY_INLINE auto is_less(V x, V y, V bias) {
  const hn::DFromV<V> tag;
  const hn::RebindToSigned<decltype(tag)> ordered;
  return hn::RebindMask(
      tag, hn::Lt(hn::BitCast(ordered, hn::Xor(x, bias)), hn::BitCast(ordered, hn::Xor(y, bias))));
}

using LongVec = hn::Vec<LanesOf<uint64_t>>;

HWY_NOINLINE LongVec large_quotient(LongVec x, LongVec y, bool is_signed) {
  uint64_t a[lanes / 2];
  uint64_t b[lanes / 2];
  hn::StoreU(x, LanesOf<uint64_t>(), a);
  hn::StoreU(y, LanesOf<uint64_t>(), b);
  for (int k = 0; k < lanes / 2; ++k) {
    if (b[k] == 0) continue;
    if (!is_signed) {
      a[k] /= b[k];
    } else if (b[k] == ~uint64_t{0}) {
      a[k] = 0 - a[k];  // the lowest number's quotient would trap
    } else {
      a[k] = static_cast<uint64_t>(static_cast<int64_t>(a[k]) / static_cast<int64_t>(b[k]));
    }
  }
  return hn::LoadU(LanesOf<uint64_t>(), a);
}

/// Div, Mod or Fmod. The rounded quotient of two small doubles never crosses a whole number.
HWY_INLINE LongVec divide(Op op, LongVec x, LongVec y, bool is_signed) {
  const LanesOf<uint64_t> d;
  const LongVec none = hn::Zero(d);
  LongVec result;
  if (HWY_LIKELY(are_small(x, is_signed) && are_small(y, is_signed))) {
    const auto a = small_to_real(x);
    const auto b = small_to_real(y);
    const auto quotient = hn::Div(a, b);
    result = small_to_integer(op == Op::div ? quotient : hn::NegMulAdd(hn::Trunc(quotient), b, a));
  } else {
    result = large_quotient(x, y, is_signed);
    if (op != Op::div) result = hn::Sub(x, hn::Mul(result, y));
  }
  if (op == Op::mod && is_signed) {
    const LongVec turned = hn::IfThenElseZero(is_less(hn::Xor(result, y), none, none), y);
    result = hn::Add(result, hn::IfThenZeroElse(hn::Eq(result, none), turned));
  }
  return hn::IfThenZeroElse(hn::Eq(y, none), result);
}

/// A count of all the bits or more leaves none. `signs` is set where the top bit is to be kept.
template <bool Left, class V>
HWY_INLINE V shift(V x, V count, V signs) {
  const hn::DFromV<V> d;
  const V most = hn::Set(d, 8 * sizeof(hn::TFromV<V>) - 1);
  const V within = hn::And(count, most);
  const auto keeps = hn::Eq(count, within);
  if constexpr (Left) return hn::IfThenElseZero(keeps, hn::Shl(x, within));
  const V fill = hn::IfThenElseZero(is_less(x, hn::Zero(d), hn::Zero(d)), signs);
  return hn::Xor(hn::IfThenElseZero(keeps, hn::Shr(hn::Xor(x, fill), within)), fill);
}

template <class T>
HWY_NOINLINE void apply_to_lanes(const StripInstruction& instruction, const StripWork& shared,
                                 bool is_signed) {
  const StripWork work = shared;
  LanesOf<T> d;
  const Op op = instruction.op;
  const auto one = hn::Set(d, 1);
  const auto flip = hn::Set(d, instruction.negates);
  const auto bias = hn::Set(d, static_cast<T>(T{!is_signed} << (8 * sizeof(T) - 1)));
  // clang-format off
  switch (op) {
    case Op::add: HUNCH_MAP(d, hn::Add(x, y));
    case Op::sub: HUNCH_MAP(d, hn::Sub(x, y));
    case Op::mul: HUNCH_MAP(d, wrapping_product(x, y));
    case Op::min: HUNCH_MAP(d, hn::IfThenElse(is_less(x, y, bias), x, y));
    case Op::max: HUNCH_MAP(d, hn::IfThenElse(is_less(x, y, bias), y, x));
    case Op::equal: HUNCH_MAP(d, hn::Xor(hn::IfThenElseZero(hn::Eq(x, y), one), flip));
    case Op::less: HUNCH_MAP(d, hn::Xor(hn::IfThenElseZero(is_less(x, y, bias), one), flip));
    case Op::select: HUNCH_MAP(d, hn::IfThenElse(hn::Eq(x, hn::Zero(d)), z, y));
    default: break;
  }
  // clang-format on
  // Narrower numbers are widened for the rest.
  if constexpr (sizeof(T) >= 4) {
    const auto signs = hn::Set(d, T{0} - is_signed);
    if (op == Op::shift_left) HUNCH_MAP(d, shift<true>(x, y, signs));
    if (op == Op::shift_right) HUNCH_MAP(d, shift<false>(x, y, signs));
  }
  if constexpr (sizeof(T) == 8) HUNCH_MAP(d, divide(op, x, y, is_signed));
}

/// These take any type, since they never mix bits.
void apply_to_bits(Op op, const StripWork& shared, int64_t size) {
  StripWork work = shared;
  work.count *= size;
  LanesOf<uint8_t> d;
  if (op == Op::bit_and) HUNCH_MAP(d, hn::And(x, y));
  if (op == Op::bit_or) HUNCH_MAP(d, hn::Or(x, y));
  HUNCH_MAP(d, hn::Xor(x, y));
}

}  // namespace

void apply_integer(const StripInstruction& instruction, const StripWork& work) {
  const Op op = instruction.op;
  const int64_t size = instruction.element_size;
  if (op >= Op::bit_and && op <= Op::bit_xor) return apply_to_bits(op, work, size);
  using enum Element;
  const Element type = instruction.from;
  const bool is_signed = type == i8 || type == i16 || type == i32 || type == i64;
  if (size == 4) return apply_to_lanes<uint32_t>(instruction, work, is_signed);
  if (size == 8) return apply_to_lanes<uint64_t>(instruction, work, is_signed);
  if (size == 1) return apply_to_lanes<uint8_t>(instruction, work, is_signed);
  apply_to_lanes<uint16_t>(instruction, work, is_signed);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
