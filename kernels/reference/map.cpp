// The Map primitive, one element and one instruction at a time.
#include <cmath>
#include <type_traits>

#include "kernels/reference/call.h"
#include "kernels/reference/elements.h"

namespace hunch::kernels {
namespace {

template <class T>
T integer_power(T base, T exponent) {
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 ? base : 1) : 0;
  }
  T result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2) result = times(result, base);
  }
  return result;
}

template <class T>
T apply_integer(Op op, Element type, T a, T b) {
  const auto negative = [](T x) { return std::is_signed_v<T> && static_cast<int64_t>(x) < 0; };
  const T negated = times(a, static_cast<T>(-1));
  // The one quotient that overflows is the lowest number's, by -1.
  const bool by_minus_one = negative(b) && b == static_cast<T>(-1);
  const T remainder = b == 0 || by_minus_one ? 0 : a % b;
  const bool shifts_out = static_cast<uint64_t>(b) >= 64;
  // clang-format off
  switch (op) {
    case Op::abs: return negative(a) ? negated : a;
    case Op::neg: return negated;
    case Op::sign: return negative(a) ? static_cast<T>(-1) : T{a != 0};
    case Op::floor: case Op::ceil: case Op::round: return a;
    case Op::bit_not: return type == Element::boolean ? T{a == 0} : ~a;
    case Op::add: return plus(a, b);
    case Op::sub: return plus(a, times(b, static_cast<T>(-1)));
    case Op::mul: return times(a, b);
    case Op::div: return b == 0 ? 0 : by_minus_one ? negated : a / b;
    case Op::pow: return integer_power(a, b);
    case Op::mod: return remainder != 0 && negative(remainder) != negative(b) ? remainder + b : remainder;
    case Op::fmod: return remainder;
    case Op::min: return smaller(a, b);
    case Op::max: return larger(a, b);
    case Op::prelu: return negative(a) ? times(a, b) : a;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::shift_left: return shifts_out ? 0 : static_cast<T>(static_cast<uint64_t>(a) << b);
    case Op::shift_right: return shifts_out ? (negative(a) ? static_cast<T>(-1) : 0) : a >> b;
    case Op::equal: return a == b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    default: break;
  }
  // clang-format on
  const double real = apply_real(op, static_cast<double>(a), static_cast<double>(b));
  return std::fabs(real) < 0x1p63 ? static_cast<T>(static_cast<int64_t>(real)) : 0;
}

/// Each instruction's result is stored in its own type, which rounds or wraps it.
class Registers {
 public:
  explicit Registers(const MapProgram& program) : program_(program) {}
  View operator[](int64_t index) { return {cells_[index], program_.code[index].type}; }

 private:
  const MapProgram& program_;
  alignas(8) std::byte cells_[max_instructions][8] = {};
};

void assign(const View& to, int64_t to_offset, const View& from, int64_t from_offset) {
  with_number_type(from.type, [&]<class T>(T) { to.set(to_offset, from.get<T>(from_offset)); });
}

void compute(Op op, const View& result, const View& a, const View& b) {
  if (op == Op::cast) return assign(result, 0, a, 0);
  with_number_type(a.type, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      result.set(0, apply_integer(op, a.type, a.get<T>(0), b.get<T>(0)));
    } else {
      result.set(0, apply_real(op, a.get<T>(0), b.get<T>(0)));
    }
  });
}

void execute(const Instruction& instruction, const View& result, Registers& registers) {
  const View a = registers[instruction.operands[0]];
  const View b = registers[instruction.operands[arity(instruction.op) > 1 ? 1 : 0]];
  if (instruction.op != Op::select) return compute(instruction.op, result, a, b);
  assign(result, 0, a.get<int64_t>(0) ? b : registers[instruction.operands[2]], 0);
}

void run_map(const Call& call, int64_t first, int64_t last) {
  const auto& program = call.params<MapProgram>();
  Registers registers(program);
  for (int64_t element = first; element < last; ++element) {
    for (int64_t i = 0; i < program.size; ++i) {
      const Instruction& instruction = program.code[i];
      if (instruction.op == Op::load) {
        const View& input = call.in[instruction.operands[0]];
        assign(registers[i], 0, input, input.offset(element));
      } else if (instruction.op != Op::constant) {
        execute(instruction, registers[i], registers);
      } else if (is_real(instruction.type)) {
        registers[i].set(0, instruction.real);
      } else {
        registers[i].set(0, instruction.integer);
      }
    }
    assign(call.out[0], call.out[0].offset(element), registers[program.size - 1], 0);
  }
}

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

}  // namespace

double apply_real(Op op, double a, double b) {
  // clang-format off
  switch (op) {
    case Op::abs: return std::fabs(a);
    case Op::neg: return -a;
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::sigmoid: return 1 / (1 + std::exp(-a));
    case Op::softplus: return larger(a, 0.0) + std::log1p(std::exp(-std::fabs(a)));
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::pow: return std::pow(a, b);
    case Op::mod: return floored_remainder(a, b);
    case Op::fmod: return std::fmod(a, b);
    case Op::min: return smaller(a, b);
    case Op::max: return larger(a, b);
    case Op::prelu: return a < 0 ? a * b : a;
    case Op::equal: return a == b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    default: return 0;
  }
  // clang-format on
}

void apply_to_elements(Op op, Element from, Element to, ElementArray a, ElementArray b,
                       std::byte* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const auto element = [&](const ElementArray& array) {
      return View{const_cast<std::byte*>(array.data) + (i & array.mask) * element_size(from), from};
    };
    compute(op, {out + i * element_size(to), to}, element(a), element(b));
  }
}

const Primitive map = {"map", run_map};

}  // namespace hunch::kernels
