// Map's interpreter, and its arithmetic on real numbers.
#include "kernels/cpu/strip.h"

#include "kernels/cpu/vector_math.h"
#include "kernels/reference/elements.h"

HWY_BEFORE_NAMESPACE();
namespace hunch::kernels::HUNCH_TARGET {
namespace {

// For the commonest operations, which take less time than a pass of their loop.
#if HUNCH_LANES > 4 && defined(__GNUC__)
#define HUNCH_MAP_UNROLLED(tag, expression) HUNCH_MAP_LOOP(_Pragma("GCC unroll 2"), tag, expression)
#else
#define HUNCH_MAP_UNROLLED HUNCH_MAP
#endif

/// The bits of the integer 1 where `mask` holds, or with `flip` set to those, where it does not.
template <class Tag>
HWY_INLINE hn::Vec<Tag> truth(Tag tag, hn::Mask<Tag> mask, hn::Vec<Tag> flip) {
  const auto one = hn::BitCast(tag, hn::Set(hn::RebindToUnsigned<Tag>(), 1));
  return hn::Xor(hn::IfThenElseZero(mask, one), flip);
}

template <class T>
HWY_INLINE void apply_arithmetic(const StripInstruction& instruction, const StripWork work) {
  LanesOf<T> d;
  const auto none = hn::Zero(d);
  // clang-format off
  switch (instruction.op) {
    case Op::add: HUNCH_MAP_UNROLLED(d, hn::Add(x, y));
    case Op::sub: HUNCH_MAP_UNROLLED(d, hn::Sub(x, y));
    case Op::mul: HUNCH_MAP_UNROLLED(d, hn::Mul(x, y));
    case Op::div: HUNCH_MAP(d, hn::Div(x, y));
    case Op::sign: HUNCH_MAP(d, hn::IfThenElse(hn::Gt(hn::Abs(x), none), hn::CopySign(hn::Set(d, 1), x), x));
    case Op::floor: HUNCH_MAP(d, hn::Floor(x));
    case Op::ceil: HUNCH_MAP(d, hn::Ceil(x));
    case Op::round: HUNCH_MAP(d, hn::Round(x));
    case Op::sqrt: HUNCH_MAP(d, square_root(x));
    case Op::min: HUNCH_MAP(d, hn::IfThenElse(hn::Or(hn::IsNaN(x), hn::Lt(x, y)), x, y));
    case Op::max: HUNCH_MAP(d, hn::IfThenElse(hn::Or(hn::IsNaN(x), hn::Gt(x, y)), x, y));
    case Op::prelu: HUNCH_MAP(d, hn::IfThenElse(hn::Lt(x, none), hn::Mul(x, y), x));
    case Op::less: HUNCH_MAP(d, truth(d, hn::Lt(x, y), none));
    case Op::less_equal: HUNCH_MAP(d, truth(d, hn::Le(x, y), none));
    default: break;
  }
  // clang-format on
  const auto flip =
      hn::BitCast(d, hn::Set(hn::RebindToUnsigned<decltype(d)>(), instruction.negates));
  HUNCH_MAP(d, truth(d, hn::Eq(x, y), flip));
}

HWY_INLINE void execute(const StripInstruction& instruction, const StripWork work) {
  Floats d;
  const auto call = [&](auto* routine) { routine(instruction, StripWork(work)); };
  // clang-format off
  switch (instruction.routine) {
    case Routine::float32: return apply_arithmetic<float>(instruction, work);
    case Routine::float64: return apply_arithmetic<double>(instruction, work);
    case Routine::function: return call(apply_function);
    case Routine::integer: return call(apply_integer);
    case Routine::conversion: return call(apply_conversion);
    case Routine::quantize: return call(apply_quantize);
    case Routine::dequantize: return call(apply_dequantize);
    case Routine::multiply_add: HUNCH_MAP_UNROLLED(d, hn::Add(hn::Mul(x, y), z));
    case Routine::subtract_multiply: HUNCH_MAP(d, hn::Mul(hn::Sub(x, y), z));
    default: break;
  }
  // clang-format on
  if (instruction.routine == Routine::clamp) {
    const Vec low = splat(static_cast<float>(instruction.parameters[0]));
    const Vec high = splat(static_cast<float>(instruction.parameters[1]));
    HUNCH_MAP_UNROLLED(d, at_most(at_least(x, low), high));
  }
  if (instruction.routine == Routine::reference) {
    return apply_to_elements(instruction.op, instruction.from, instruction.to,
                             {work.a.data, work.a.mask}, {work.b.data, work.b.mask}, work.out,
                             work.count);
  }
  auto* const out = reinterpret_cast<float*>(work.out);
  const int64_t count = round_up(work.count);
  activate(instruction, reinterpret_cast<const float*>(work.a.data), out, 1,
           work.a.mask ? count : lanes, 0);
  if (!work.a.mask) fill_floats(out, load(out), count);
}

#undef HUNCH_MAP_UNROLLED

}  // namespace

void run_strip(const StripProgram& program, const Strip (&bases)[strip_bases], int64_t count) {
  const auto at = [&](const StripPlace& place) {
    return Strip{bases[place.base].data + place.offset, bases[place.base].mask};
  };
  const StripInstruction* const end = program.code + program.size;
  for (const StripInstruction* next = program.code; next != end; ++next) {
    execute(*next, {at(next->operands[0]), at(next->operands[1]), at(next->operands[2]),
                    const_cast<std::byte*>(at(next->result).data), count});
  }
}

}  // namespace hunch::kernels::HUNCH_TARGET
HWY_AFTER_NAMESPACE();
