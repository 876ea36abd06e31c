// Compiles a Map's program for the vector kernel. Common expressions become single instructions,
// and rare operations several.
#include "backends/cpu/strip_program.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/candidates.h"
#include "backends/cpu/strip_code.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

using namespace kernels;

bool is_transcendental(Op op) { return (op >= Op::exp && op <= Op::softplus) || op == Op::pow; }
bool is_remainder(Op op) { return op == Op::mod || op == Op::fmod; }

/// Booleans are held as integers of the width that made them, until another is needed.
Element integer_of_size(int size) {
  using enum Element;
  return size == 1 ? u8 : size == 2 ? i16 : size == 4 ? i32 : i64;
}

Element held_as(Element type) { return type == Element::boolean ? Element::u8 : type; }

Element computed_as(Element type) {
  return type == Element::f16 || type == Element::bf16 ? Element::f32 : held_as(type);
}

class StripCompiler {
 public:
  using Term = StripCode::Term;

  StripCompiler(const MapProgram& program, std::span<const Element> inputs)
      : program_(program), inputs_(inputs) {}

  size_t bind(Binder& binder, StripProgram& target, Element output) {
    const Term result = as(program_.code[program_.size - 1], held_as(output));
    return code_.finish(binder, target, result, inputs_.size());
  }

 private:
  const Instruction& operand(const Instruction& source, int k) const {
    return program_.code[source.operands[k]];
  }

  Term value(const Instruction& source) {
    Term& term = terms_[&source - program_.code];
    if (term.step < 0) term = compile(source);
    return term;
  }

  Term as(const Instruction& source, Element type) { return code_.convert(value(source), type); }

  Term compile(const Instruction& source) {
    const Op op = source.op;
    const Element type = held_as(source.type);
    if (op == Op::load)
      return code_.input(source.operands[0], held_as(inputs_[source.operands[0]]));
    if (op == Op::constant) {
      return is_real(type) ? code_.constant(&source.real, Element::f64, type)
                           : code_.constant(source.integer, type);
    }
    if (const std::optional<Term> codes = as_quantizing(source)) return *codes;
    if (op == Op::cast && source.type != Element::boolean) return as(operand(source, 0), type);
    if (const std::optional<Term> whole = as_one_instruction(source)) return *whole;

    if (op == Op::bit_not && operand(source, 0).op == Op::equal)
      return operate(operand(source, 0), true);
    return operate(source);
  }

  /// `negates` turns the result of `equal` around.
  Term operate(const Instruction& source, bool negates = false) {
    const Op op = source.op;
    const int count = std::max(arity(op), 1);
    const Instruction& last = operand(source, count - 1);
    const Instruction& first = operand(source, op == Op::select ? 1 : 0);
    Element work = computed_as(last.type);
    const bool logical = last.type == Element::boolean;
    if (logical) work = value(code_.is_constant(value(first)) ? last : first).type;
    const Term a = as(first, work);
    const Term b = as(last, work);
    if (op == Op::select) {
      return select(as(operand(source, 0), integer_of_size(element_size(work))), a, b);
    }
    if (op == Op::cast) return compare(Op::equal, a, code_.constant(0, work), true);
    if (is_comparison(op)) return compare(op, a, b, negates);
    if (is_real(work)) return real(op, a, b);
    if (logical && op == Op::bit_not) return integer(Op::bit_xor, a, code_.constant(1, work));
    const Term result = integer(op, a, b);
    const bool stays_logical = op >= Op::bit_and && op <= Op::bit_xor;
    return logical && !stays_logical ? compare(Op::equal, result, code_.constant(0, work), true)
                                     : result;
  }

  Term select(Term condition, Term a, Term b) {
    return code_.emit({Routine::integer, Op::select, {}, a.type}, {condition, a, b});
  }

  static Routine arithmetic_of(Element type) {
    return type == Element::f32   ? Routine::float32
           : type == Element::f64 ? Routine::float64
                                  : Routine::integer;
  }

  Term compare(Op op, Term a, Term b, bool negates = false) {
    if (op == Op::less_equal && !is_real(a.type)) return compare(Op::less, b, a, true);
    const Element type = integer_of_size(element_size(a.type));
    return code_.emit({arithmetic_of(a.type), op, {}, type, 0, negates}, {a, b});
  }

  Term real(Op op, Term a, Term b) {
    if (op == Op::abs || op == Op::neg) {
      const int64_t sign = a.type == Element::f32 ? INT32_MIN : INT64_MIN;
      const Term bits =
          code_.constant(op == Op::abs ? ~sign : sign, integer_of_size(element_size(a.type)));
      return code_.emit({Routine::integer, op == Op::abs ? Op::bit_and : Op::bit_xor, {}, a.type},
                        {a, bits});
    }
    const bool function = is_transcendental(op) || is_remainder(op);
    return code_.emit({function ? Routine::function : arithmetic_of(a.type), op, {}, a.type},
                      {a, b});
  }

  Term integer(Op op, Term a, Term b) {
    const Element type = a.type;
    const auto number = [&](int64_t value) { return code_.constant(value, type); };
    const bool has_sign = !is_unsigned(type);
    switch (op) {
      case Op::floor:
      case Op::ceil:
      case Op::round:
        return a;
      case Op::neg:
        return integer(Op::sub, number(0), a);
      case Op::abs:
        return has_sign ? integer(Op::max, a, integer(Op::neg, a, a)) : a;
      case Op::sign:
        return integer(Op::min, has_sign ? integer(Op::max, a, number(-1)) : a, number(1));
      case Op::bit_not:
        return integer(Op::bit_xor, a, number(-1));
      case Op::prelu:
        return select(compare(Op::less, a, number(0)), integer(Op::mul, a, b), a);
      default:
        break;
    }
    const bool divides = op == Op::div || is_remainder(op);
    const int least_size = divides ? 8 : op == Op::shift_left || op == Op::shift_right ? 4 : 1;
    if (element_size(type) < least_size) {
      const Element wide = integer_of_size(least_size);
      return code_.convert(integer(op, code_.convert(a, wide), code_.convert(b, wide)), type);
    }
    const bool rare = op == Op::sqrt || is_transcendental(op);
    return code_.emit({rare ? Routine::reference : Routine::integer, op, {}, type}, {a, b});
  }

  /// Null unless `source` is `op` in float32.
  static const Instruction* if_is(Op op, const Instruction* source) {
    return source && source->op == op && source->type == Element::f32 ? source : nullptr;
  }

  /// If `source` is `op` of something and a number that is not NaN, takes the number and moves on
  /// to the something.
  bool take(Op op, const Instruction*& source, double& number) const {
    if (!if_is(op, source)) return false;
    const Instruction& second = operand(*source, 1);
    if (second.op != Op::constant || std::isnan(second.real)) return false;
    number = peel(op, source)->real;
    return true;
  }

  /// Whether `source` is `op` of `x` alone.
  bool is_function_of(const Instruction* source, Op op, const Instruction& x) const {
    return if_is(op, source) && &operand(*source, 0) == &x;
  }

  /// x < 0 ? alpha * (exp(x) - 1) : x
  std::optional<double> elu_alpha(const Instruction& source) const {
    const Instruction& test = operand(source, 0);
    const Instruction& x = operand(source, 2);
    if (test.op != Op::less || &operand(test, 0) != &x || operand(test, 1).op != Op::constant ||
        operand(test, 1).real != 0) {
      return std::nullopt;
    }
    const Instruction* below = &operand(source, 1);
    double alpha = 1;
    double one = 0;
    take(Op::mul, below, alpha);
    if (!take(Op::sub, below, one) || one != 1 || !is_function_of(below, Op::exp, x)) {
      return std::nullopt;
    }
    return alpha;
  }

  /// If `source` is `op` of two operands, moves on to the first and returns the second.
  const Instruction* peel(Op op, const Instruction*& source) const {
    if (!if_is(op, source)) return nullptr;
    return &operand(*std::exchange(source, &operand(*source, 0)), 1);
  }

  /// Quantising to 8 or 16 bits, or the way back.
  std::optional<Term> as_quantizing(const Instruction& source) {
    const auto is_code = [](Element type) {
      return element_size(type) <= 2 && !is_real(type) && type != Element::boolean;
    };
    const auto floats = [&](const Instruction* number, int64_t absent) {
      return number ? as(*number, Element::f32) : code_.constant(absent, Element::f32);
    };
    const Instruction* at = &source;
    if (source.op == Op::cast && is_code(source.type)) {
      at = &operand(source, 0);
      const Instruction* zero = peel(Op::add, at);
      if (!peel(Op::round, at)) return std::nullopt;
      const Instruction* scale = peel(Op::div, at);
      StripInstruction quantize = {.routine = Routine::quantize, .to = source.type};
      set_bounds(quantize, source.type);
      return code_.emit(quantize, {floats(at, 0), floats(scale, 1), floats(zero, 0)});
    }
    const Instruction* scale = peel(Op::mul, at);
    const Instruction* zero = peel(Op::sub, at);
    if (at == &source || !peel(Op::cast, at) || !is_code(at->type)) return std::nullopt;
    return code_.emit({.routine = Routine::dequantize, .to = Element::f32},
                      {as(*at, at->type), floats(zero, 0), floats(scale, 1)});
  }

  std::optional<Term> as_one_instruction(const Instruction& source) {
    if (source.type != Element::f32) return std::nullopt;
    const auto floats = [&](const Instruction& of, int k) {
      return as(operand(of, k), Element::f32);
    };
    const auto unary = [&](Routine routine, const Instruction& x, double first = 0,
                           double second = 0) {
      return code_.emit({.routine = routine, .to = Element::f32, .parameters = {first, second}},
                        {as(x, Element::f32)});
    };
    const Instruction& a = operand(source, 0);
    if (source.op == Op::sigmoid) return unary(Routine::sigmoid, a);
    if (source.op == Op::tanh) return unary(Routine::tanh, a);
    constexpr std::pair<Fused, Routine> gates[] = {{Fused::swish, Routine::swish},
                                                   {Fused::hard_swish, Routine::hard_swish},
                                                   {Fused::gelu, Routine::gelu},
                                                   {Fused::tanh_gelu, Routine::tanh_gelu}};
    for (const auto& [activation, routine] : gates) {
      if (source.activation == activation) return unary(routine, a);
    }
    if (source.op == Op::select) {
      const std::optional<double> alpha = elu_alpha(source);
      if (alpha) return unary(Routine::elu, operand(source, 2), *alpha);
    }
    for (int k = 0; k < 2 && (source.op == Op::add || source.op == Op::mul); ++k) {
      const bool adds = source.op == Op::add;
      const Instruction& inner = operand(source, k);
      const Instruction& other = operand(source, 1 - k);
      if (!adds && if_is(Op::tanh, &inner) &&
          is_function_of(&operand(inner, 0), Op::softplus, other)) {
        return unary(Routine::mish, other);
      }
      if (!if_is(adds ? Op::mul : Op::sub, &inner)) continue;
      return code_.emit({.routine = adds ? Routine::multiply_add : Routine::subtract_multiply,
                         .to = Element::f32},
                        {floats(inner, 0), floats(inner, 1), floats(source, 1 - k)});
    }
    const Instruction* inner = &source;
    double high = HUGE_VAL;
    double low = -HUGE_VAL;
    take(Op::min, inner, high);
    take(Op::max, inner, low);
    if (inner != &source) return unary(Routine::clamp, *inner, low, high);
    return std::nullopt;
  }

  const MapProgram& program_;
  std::span<const Element> inputs_;
  StripCode code_;
  Term terms_[max_instructions];
};

}  // namespace

size_t bind_program(Binder& binder, StripProgram& target, const MapProgram& program,
                    std::span<const Element> inputs, Element output) {
  return StripCompiler(program, inputs).bind(binder, target, output);
}

size_t bind_program(Binder& binder, StripProgram& target, const MapProgram& program) {
  constexpr Element input[] = {Element::f32};
  return program.size > 0 ? bind_program(binder, target, program, input, Element::f32) : 0;
}

double program_ns(const MapProgram& program) {
  double total = 0;
  for (const Instruction& instruction : program.instructions()) {
    const Op op = instruction.op;
    const bool single = instruction.type == Element::f32;
    const bool real = is_real(instruction.type);
    if (op == Op::pow || op == Op::erf) {
      total += !single ? 20 : op == Op::pow ? 1.2 : 0.6;
    } else if (is_transcendental(op) || is_remainder(op) || (op == Op::div && !real)) {
      total += single ? 0.5 : 1.5;
    } else if (arity(op) > 0) {
      total += (op == Op::div || op == Op::sqrt ? 0.04 : 0.02) * element_size(instruction.type);
    }
  }
  return total;
}

}  // namespace hunch
