// Map's transcendental functions, powers and remainders of float32 and float64, within a few units
// in the last place. A lane whose argument is too far out for a function's formula takes the C
// library's result instead, so that no lane depends on its neighbours.
#include "kernels/cpu/double_math.h"
#include "kernels/cpu/strip.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

constexpr double pi = 3.141592653589793;

template <class V>
constexpr bool is_single = sizeof(hn::TFromV<V>) == 4;

/// A lane of `chosen` is set where that of `result` is to be replaced.
template <class V>
HWY_NOINLINE V from_library(Op op, V chosen, V result, V x, V y) {
  const hn::DFromV<V> d;
  using T = hn::TFromV<V>;
  T lane[4][hn::MaxLanes(d)];
  hn::StoreU(chosen, d, lane[0]);
  hn::StoreU(result, d, lane[1]);
  hn::StoreU(x, d, lane[2]);
  hn::StoreU(y, d, lane[3]);
  for (size_t k = 0; k < hn::MaxLanes(d); ++k) {
    if (lane[0][k] != 0) lane[1][k] = static_cast<T>(apply_real(op, lane[2][k], lane[3][k]));
  }
  return hn::LoadU(d, lane[1]);
}

template <class V, class Mask>
HWY_INLINE V unless(Mask far_out, Op op, V result, V x, V y) {
  if (HWY_LIKELY(hn::AllFalse(hn::DFromV<V>(), far_out))) return result;
  return from_library(op, hn::IfThenElseZero(far_out, like(x, 1)), result, x, y);
}

template <class V>
HWY_INLINE V up_to(double limit, Op op, V result, V x) {
  return unless(hn::Gt(hn::Abs(x), like(x, limit)), op, result, x, x);
}

/// c - a * b, with a product that is not rounded.
template <class V>
HWY_INLINE V less_product(V c, V a, V b) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(a, b, c);
#else
  float lane[3][lanes];
  store(a, lane[0]);
  store(b, lane[1]);
  store(c, lane[2]);
  for (int k = 0; k < lanes; ++k) {
    lane[2][k] = static_cast<float>(lane[2][k] - static_cast<double>(lane[0][k]) * lane[1][k]);
  }
  return load(lane[2]);
#endif
}

template <class V>
HWY_INLINE V sign_of(V x) {
  return hn::And(x, hn::SignBit(hn::DFromV<V>()));
}

/// Bit number `Bit` of x, moved to the sign.
template <int Bit, class V>
HWY_INLINE V bit_as_sign(V x) {
  const hn::DFromV<V> d;
  const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), x);
  return sign_of(hn::BitCast(d, hn::ShiftLeft<8 * sizeof(hn::TFromV<V>) - 1 - Bit>(bits)));
}

// The polynomials below interpolate at Chebyshev's nodes.

/// Sin, Cos or Tan.
template <class V>
HWY_INLINE V circular(Op op, V x) {
  constexpr bool single = is_single<V>;
  const V angle = hn::Abs(x);
  // The number of quarter turns is in the low bits. The cosine is a quarter turn ahead.
  const V rounder = like(x, (single ? 0x1.8p23 : 0x1.8p52) + (op == Op::cos));
  const V shifted = hn::MulAdd(angle, like(x, 2 / pi), rounder);
  const V turns = hn::Sub(shifted, rounder);
  V r = less_product(angle, turns, like(x, pi / 2));
  r = less_product(r, turns, like(x, single ? -0x1.777a5cp-25 : 0x1.1a62633145c07p-54));
  r = hn::NegMulAdd(turns, like(x, single ? -0x1.ee59dap-50 : -0x1.f1976b7ed8fbcp-110), r);
  const V z = hn::Mul(r, r);
  V sine;
  V cosine;
  if constexpr (single) {
    sine = polynomial(z, -0.166666644f, 0.00833270372f, -0.00019578444f);
    cosine = polynomial(z, 1.f, -0.5f, 0.0416666488f, -0.00138874902f, 2.44511954e-05f);
  } else {
    sine = polynomial(z, -0.16666666666666663, 0.0083333333333304675, -0.00019841269836043575,
                      2.7557315738586845e-06, -2.5051057394492127e-08, 1.5912864224903485e-10);
    cosine =
        polynomial(z, 1., -0.5, 0.04166666666666663, -0.0013888888888879136, 2.4801587292442382e-05,
                   -2.7557315139865052e-07, 2.0875820392919242e-09, -1.1364159788213591e-11);
  }
  sine = hn::MulAdd(hn::Mul(r, z), sine, r);
  const hn::RebindToUnsigned<hn::DFromV<V>> bits;
  const auto odd =
      hn::RebindMask(hn::DFromV<V>(), hn::TestBit(hn::BitCast(bits, shifted), hn::Set(bits, 1)));
  V result = hn::IfThenElse(odd, cosine, sine);
  if (op == Op::tan) {
    result = hn::Div(result, hn::IfThenElse(odd, hn::Neg(sine), cosine));
  } else {
    result = hn::Xor(result, bit_as_sign<1>(shifted));
  }
  result = hn::Xor(result, hn::And(x, like(x, op == Op::cos ? 0.0 : -0.0)));
  // Further out, the rounding of 2 / pi would move r out of the polynomials' range.
  return up_to(single ? 0x1p18 : 0x1p40, op, result, x);
}

template <class V>
HWY_INLINE V arctangent(V x) {
  const V one = like(x, 1);
  const V magnitude = hn::Abs(x);
  const auto steep = hn::Gt(magnitude, one);
  const V t = hn::IfThenElse(steep, hn::Div(one, magnitude), magnitude);
  const V z = hn::Mul(t, t);
  V series;
  if constexpr (is_single<V>) {
    series = polynomial(z, -0.333333317f, 0.199997393f, -0.142785687f, 0.110337641f, -0.0865688043f,
                        0.0625016944f, -0.035871539f, 0.0135077714f, -0.00238699732f);
  } else {
    series = polynomial(z, -0.33333333333333331, 0.19999999999997531, -0.14285714285384132,
                        0.11111111093490827, -0.090909085908919343, 0.076922989710332165,
                        -0.066665646992891042, 0.058815068777936561, -0.052579733342841106,
                        0.047377495795277787, -0.042603566326016522, 0.037494868125352472,
                        -0.031277189066996385, 0.023696731580048622, -0.015535152475414177,
                        0.0083689311784501622, -0.0034958859739163102, 0.0010496035084968517,
                        -0.00019996189377901387, 1.8061954618612158e-05);
  }
  const V angle = hn::MulAdd(hn::Mul(t, z), series, t);
  return hn::CopySign(hn::IfThenElse(steep, hn::Sub(like(x, pi / 2), angle), angle), x);
}

/// Or the arccosine. Beyond a half, acos(x) = 2 asin(sqrt((1 - x) / 2)).
template <class V>
HWY_INLINE V arcsine(V x, bool complement) {
  const V half = like(x, 0.5);
  const V magnitude = hn::Abs(x);
  const auto far = hn::Gt(magnitude, half);
  const V z = hn::IfThenElse(far, hn::NegMulAdd(magnitude, half, half), hn::Mul(x, x));
  const V t = hn::IfThenElse(far, square_root(z), magnitude);
  V series;
  if constexpr (is_single<V>) {
    series =
        polynomial(z, 0.166666724f, 0.0749885507f, 0.0450013801f, 0.0265545422f, 0.0380850236f);
  } else {
    series = polynomial(z, 0.16666666666666649, 0.075000000000207637, 0.044642857103423646,
                        0.03038194736709848, 0.02237204763174451, 0.017355259955786323,
                        0.013929652902326633, 0.011875494382636922, 0.0078029494773533175,
                        0.016035514349148822, -0.010749050339697806, 0.02816921806088141);
  }
  const V angle = hn::MulAdd(hn::Mul(t, z), series, t);
  const V twice = hn::Add(angle, angle);
  const V right = like(x, pi / 2);
  if (!complement) return hn::CopySign(hn::IfThenElse(far, hn::Sub(right, twice), angle), x);
  return hn::IfThenElse(far,
                        hn::IfThenElse(hn::Lt(x, like(x, 0)), hn::Sub(like(x, pi), twice), twice),
                        hn::Sub(right, hn::CopySign(angle, x)));
}

/// Sinh, Cosh, or for doubles Tanh.
template <class V>
HWY_INLINE V hyperbolic(Op op, V x) {
  const V one = like(x, 1);
  const V magnitude = hn::Abs(x);
  if (!is_single<V> && op == Op::tanh) {
    const V grown = less_one(split_exponential(between(hn::Add(magnitude, magnitude), 0, 40)));
    return hn::CopySign(hn::Div(grown, hn::Add(grown, like(x, 2))), x);
  }
  const V grown = less_one(split_exponential(magnitude));
  const V shrunk = hn::Div(grown, hn::Add(grown, one));  // 1 - e^-|x|
  const V half = like(x, 0.5);
  const V result = op == Op::sinh ? hn::CopySign(hn::Mul(hn::Add(grown, shrunk), half), x)
                                  : hn::MulAdd(hn::Mul(grown, half), shrunk, one);
  return up_to(is_single<V> ? 88 : 709, op, result, x);
}

/// ln(1 + u), with what the sum rounds away put back.
template <class V>
HWY_INLINE V log_of_one_plus(V u) {
  const V one = like(u, 1);
  const V sum = hn::Add(u, one);
  const V lost = hn::Div(hn::Sub(u, hn::Sub(sum, one)), sum);
  return hn::Add(log(sum), hn::IfThenZeroElse(hn::IsNaN(lost), lost));
}

/// Asinh, Acosh, Atanh, or for doubles Softplus.
template <class V>
HWY_INLINE V logarithmic(Op op, V x) {
  const V one = like(x, 1);
  const V a = hn::Abs(x);
  V u;
  if (op == Op::asinh) {
    u = hn::Add(a, hn::Div(hn::Mul(a, a), hn::Add(one, square_root(hn::MulAdd(a, a, one)))));
  } else if (op == Op::acosh) {
    const V t = hn::Sub(x, one);
    u = hn::Add(t, square_root(hn::Mul(t, hn::Add(a, one))));
  } else if (is_single<V> || op == Op::atanh) {
    u = hn::Div(hn::Add(a, a), hn::Sub(one, a));
  } else {
    u = exp(hn::Neg(a));
  }
  V result = log_of_one_plus(u);
  if (op == Op::softplus) result = hn::Add(result, hn::IfThenZeroElse(hn::Lt(x, like(x, 0)), x));
  if (op == Op::atanh) result = hn::Mul(result, like(x, 0.5));
  if (op == Op::asinh || op == Op::atanh) result = hn::CopySign(result, x);
  return up_to(0x1p22, op, result, x);
}

template <class V>
HWY_INLINE V real_remainder(Op op, V x, V y) {
  const V none = like(x, 0);
  const V a = hn::Abs(x);
  const V b = hn::Abs(y);
  // The rounded quotient may be one too large. Either way the rest is exact.
  const V quotient = hn::Trunc(hn::Div(a, b));
  V rest = less_product(a, quotient, b);
  rest = hn::CopySign(hn::Add(rest, hn::IfThenElseZero(hn::Lt(rest, none), b)), x);
  if (op == Op::mod) {
    const auto opposed = hn::Lt(hn::Xor(rest, sign_of(y)), none);
    rest = hn::IfThenElse(opposed, hn::Add(rest, y), rest);
  }
  const auto near = hn::And(hn::Lt(quotient, like(x, is_single<V> ? 0x1p23 : 0x1p52)),
                            hn::Lt(b, like(x, infinity)));
  return unless(hn::Not(near), op, rest, x, y);
}

/// Of floats, which are widened: the exponential magnifies the rounding of y ln x up to 88 times,
/// and a power that a float can hold, such as 10^3, should come out exactly.
HWY_INLINE DoubleVec power(DoubleVec x, DoubleVec y) {
  const Doubles d;
  const DoubleVec none = hn::Zero(d);
  const DoubleVec base = hn::Abs(x);
  const DoubleVec product = hn::Mul(y, log_of_normal<true>(base, none));
  const DoubleExponential e =
      split_exponential<true>(hn::Min(hn::Max(product, like(x, -200)), like(x, 200)));
  DoubleVec result = hn::MulAdd(e.scale, e.fraction, e.scale);
  const auto finite = hn::Lt(hn::Add(base, hn::Abs(y)), like(x, infinity));
  if (HWY_LIKELY(hn::AllTrue(d, hn::And(finite, hn::Gt(x, none))))) return result;
  const auto is_zero = hn::Eq(x, none);
  const DoubleVec of_zero = hn::IfThenZeroElse(hn::Gt(y, none), like(x, infinity));
  result = hn::IfThenElse(hn::AndNot(hn::Eq(y, none), is_zero), of_zero, result);
  // A negative base needs a whole exponent, and keeps its sign for an odd one.
  const DoubleVec half = hn::Mul(y, like(x, 0.5));
  const auto whole = hn::Eq(hn::Floor(y), y);
  const auto odd = hn::AndNot(hn::Eq(hn::Floor(half), half), whole);
  result = hn::IfThenElse(hn::AndNot(whole, hn::Lt(x, none)), like(x, not_a_number),
                          hn::Or(result, hn::IfThenElseZero(odd, sign_of(x))));
  return unless(hn::Not(finite), Op::pow, result, x, y);
}

/// In two loops, since the processor overlaps the passes of a short one far better.
void softplus(const StripWork work) {
  constexpr int64_t most_floats = strip_bytes / sizeof(float);
  float powers[most_floats];
  for (int64_t start = 0; start < work.count; start += most_floats) {
    const int64_t count = least(work.count - start, most_floats);
    for (int64_t i = 0; i < count; i += lanes) {
      store(exp_of_negative(hn::Neg(hn::Abs(work.a(Floats(), start + i)))), powers + i);
    }
    for (int64_t i = 0; i < count; i += lanes) {
      store(hn::Add(at_least(work.a(Floats(), start + i), zero()), log_one_plus(load(powers + i))),
            reinterpret_cast<float*>(work.out) + start + i);
    }
  }
}

template <class T>
HWY_NOINLINE void apply_to_lanes(Op op, const StripWork work) {
  LanesOf<T> d;
  // Two doubles at a time are no faster than the library.
  if constexpr (hn::MaxLanes(d) >= 4) {
    // clang-format off
    if constexpr (sizeof(T) == 4) {
      if (op == Op::erf) HUNCH_MAP(d, erf(x));
      hn::Half<Floats> half;
      if (op == Op::pow) HUNCH_MAP(half, lanes_as<float>(power(lanes_as<double>(x), lanes_as<double>(y))));
      if (op == Op::softplus) return softplus(work);
    } else {
      if (op == Op::sigmoid) HUNCH_MAP(d, hn::Div(like(x, 1), hn::Add(like(x, 1), exp(hn::Neg(x)))));
    }
    switch (op) {
      case Op::exp: HUNCH_MAP(d, exp(x));
      case Op::log: HUNCH_MAP(d, log(x));
      case Op::sin: case Op::cos: case Op::tan: HUNCH_MAP(d, circular(op, x));
      case Op::atan: HUNCH_MAP(d, arctangent(x));
      case Op::asin: case Op::acos: HUNCH_MAP(d, arcsine(x, op == Op::acos));
      case Op::sinh: case Op::cosh: case Op::tanh: HUNCH_MAP(d, hyperbolic(op, x));
      case Op::asinh: case Op::acosh: case Op::atanh: case Op::softplus: HUNCH_MAP(d, logarithmic(op, x));
      case Op::mod: case Op::fmod: HUNCH_MAP(d, real_remainder(op, x, y));
      default: break;
    }
    // clang-format on
  }
  for (int64_t i = 0; i < work.count; ++i) {
    reinterpret_cast<T*>(work.out)[i] =
        static_cast<T>(apply_real(op, work.a.element<T>(i), work.b.element<T>(i)));
  }
}

}  // namespace

void apply_function(const StripInstruction& instruction, const StripWork& work) {
  instruction.from == Element::f32 ? apply_to_lanes<float>(instruction.op, work)
                                   : apply_to_lanes<double>(instruction.op, work);
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
