// Every expression here is valid for scalars and for vectors. So a comparison, which gives 1 or -1,
// is only ever the condition of a ?: between values of its operands' size.
#include "backends/gpu/map_source.h"

#include <bit>

#include "kernels/reference/call.h"

namespace hunch::gpu {
namespace {

using kernels::Element;
using kernels::Instruction;
using kernels::Op;

// In these formulas a and b are the operands, T is their type, and U is its unsigned twin.

const char* real_formula(Op op) {
  // clang-format off
  switch (op) {
    case Op::abs: return "fabs({a})";
    case Op::neg: return "-{a}";
    case Op::sign: return "{a} > 0 ? ({T})1 : {a} < 0 ? ({T})-1 : {a}";
    case Op::floor: return "floor({a})";
    case Op::ceil: return "ceil({a})";
    case Op::round: return "rint({a})";
    case Op::sqrt: return "sqrt({a})";
    case Op::exp: return "exp({a})";
    case Op::log: return "log({a})";
    case Op::sin: return "sin({a})";
    case Op::cos: return "cos({a})";
    case Op::tan: return "tan({a})";
    case Op::asin: return "asin({a})";
    case Op::acos: return "acos({a})";
    case Op::atan: return "atan({a})";
    case Op::sinh: return "sinh({a})";
    case Op::cosh: return "cosh({a})";
    case Op::tanh: return "tanh({a})";
    case Op::asinh: return "asinh({a})";
    case Op::acosh: return "acosh({a})";
    case Op::atanh: return "atanh({a})";
    case Op::erf: return "erf({a})";
    case Op::sigmoid: return "1 / (1 + exp(-{a}))";
    case Op::softplus: return "({a} < 0 ? ({T})0 : {a}) + log1p(exp(-fabs({a})))";
    case Op::add: return "{a} + {b}";
    case Op::sub: return "{a} - {b}";
    case Op::mul: return "{a} * {b}";
    case Op::div: return "{a} / {b}";
    case Op::pow: return "pow({a}, {b})";
    case Op::mod: case Op::fmod: return "fmod({a}, {b})";
    case Op::min: return "{a} != {a} || {a} < {b} ? {a} : {b}";
    case Op::max: return "{a} != {a} || {a} > {b} ? {a} : {b}";
    case Op::prelu: return "{a} < 0 ? {a} * {b} : {a}";
    default: return "({T})0";
  }
  // clang-format on
}

/// Null for an operation that goes through real numbers. Signed overflow is undefined, so whatever
/// can wrap is computed unsigned.
const char* integer_formula(Op op) {
  // clang-format off
  switch (op) {
    case Op::abs: return "as_{T}(abs({a}))";
    case Op::neg: return "as_{T}(-as_{U}({a}))";
    case Op::sign: return "{a} < ({T})0 ? ({T})-1 : min({a}, ({T})1)";
    case Op::floor: case Op::ceil: case Op::round: return "{a}";
    case Op::bit_not: return "~{a}";
    case Op::add: return "as_{T}(as_{U}({a}) + as_{U}({b}))";
    case Op::sub: return "as_{T}(as_{U}({a}) - as_{U}({b}))";
    case Op::mul: return "as_{T}(as_{U}({a}) * as_{U}({b}))";
    case Op::min: return "min({a}, {b})";
    case Op::max: return "max({a}, {b})";
    case Op::prelu: return "{a} < ({T})0 ? as_{T}(as_{U}({a}) * as_{U}({b})) : {a}";
    case Op::bit_and: return "{a} & {b}";
    case Op::bit_or: return "{a} | {b}";
    case Op::bit_xor: return "{a} ^ {b}";
    case Op::shift_left: return "as_{U}({b}) < ({U}){bits} ? as_{T}(as_{U}({a}) << as_{U}({b})) : ({T})0";
    case Op::shift_right: return "as_{U}({b}) < ({U}){bits} ? {a} >> {b} : {a} < ({T})0 ? ({T})-1 : ({T})0";
    default: return nullptr;
  }
  // clang-format on
}

/// Writes a function's body, a variable at a time.
class MapPrinter {
 public:
  struct Variable {
    std::string name;
    Element type;
  };

  explicit MapPrinter(int width) : width_(width), suffix_(width == 1 ? "" : text("{}", width)) {}

  const std::string& body() const { return body_; }
  std::string type(Element element) const {
    return type_name(static_cast<DataType>(element)) + suffix_;
  }

  Variable let(Element element, std::string_view expression) {
    Variable variable{text("v{}", count_++), element};
    body_ += text("  {} {} = {};\n", type(element), variable.name, expression);
    return variable;
  }

  Variable truth(const Variable& a) { return boolean(text("{} != ({})0", a.name, type(a.type))); }

  Variable cast(const Variable& a, Element to) {
    if (to == a.type) return a;
    if (to == Element::boolean) return truth(a);
    if (to == Element::f16 || to == Element::bf16) {
      const Variable wide = cast(a, Element::f32);
      return to == Element::f16 ? round_to_half(wide) : round_to_bfloat(wide);
    }
    if (is_real(a.type) && !is_real(to)) return saturate(a, to);
    return let(to, text("convert_{}({})", type(to), a.name));
  }

  Variable apply(const Instruction& instruction, const Variable& a, const Variable& b,
                 const Variable& c) {
    const Op op = instruction.op;
    if (op == Op::cast) return cast(a, instruction.type);
    if (op == Op::select) {
      const Variable mask = cast(a, mask_of(b.type));
      return let(b.type, text("{} != ({})0 ? {} : {}", mask.name, type(mask.type), b.name, c.name));
    }
    if (is_comparison(op)) {
      return boolean(text("{} {} {}", a.name,
                          op == Op::equal  ? "=="
                          : op == Op::less ? "<"
                                           : "<=",
                          b.name));
    }
    if (op == Op::bit_not && a.type == Element::boolean) {
      return boolean(text("{} == ({})0", a.name, type(a.type)));
    }
    // Narrow types are computed in 32 bits, and then rounded or wrapped.
    const Element wide = element_size(a.type) >= 4 ? a.type
                         : is_real(a.type)         ? Element::f32
                                                   : Element::i32;
    const Variable left = cast(a, wide);
    const Variable right = cast(b, wide);
    return cast(is_real(wide) ? apply_real(op, left, right) : apply_integer(op, left, right),
                instruction.type);
  }

 private:
  static Element mask_of(Element element) {
    const int size = is_real(element) ? std::max(element_size(element), 4) : element_size(element);
    return size == 1   ? Element::i8
           : size == 2 ? Element::i16
           : size == 4 ? Element::i32
                       : Element::i64;
  }

  std::string fill(std::string_view pattern, const Variable& a, const Variable& b) const {
    const bool wide = element_size(a.type) == 8;
    const std::pair<std::string_view, std::string> fields[] = {
        {"{a}", a.name},
        {"{b}", b.name},
        {"{T}", type(a.type)},
        {"{U}", type(wide ? Element::u64 : Element::u32)},
        {"{bits}", wide ? "64" : "32"}};
    std::string filled(pattern);
    for (const auto& [field, value] : fields) {
      for (size_t at = 0; (at = filled.find(field, at)) != std::string::npos;) {
        filled.replace(at, field.size(), value);
      }
    }
    return filled;
  }

  /// A variable of `a`'s type.
  Variable formula(std::string_view pattern, const Variable& a, const Variable& b = {}) {
    return let(a.type, fill(pattern, a, b));
  }

  Variable boolean(const std::string& condition) {
    return let(Element::boolean, text("convert_uchar{}({}) & (uchar)1", suffix_, condition));
  }

  /// Adding 2^13 times the number's power of two pushes out the bits that a half lacks.
  Variable round_to_half(const Variable& a) {
    const Variable shift =
        formula("fmax(as_{T}(as_{U}({a}) & 0x7f800000u), 0x1p-14f) * 0x1p13f", a);
    Variable rounded = formula(
        "copysign(fabs({a}) >= 65520.0f ? ({T})INFINITY : fabs({a}) + {b} - {b}, {a})", a, shift);
    rounded.type = Element::f16;
    return rounded;
  }

  Variable round_to_bfloat(const Variable& a) {
    Variable rounded = formula(
        "{a} != {a} ? {a} : as_{T}((as_{U}({a}) + 0x7fffu + (as_{U}({a}) >> 16 & 1u)) & "
        "0xffff0000u)",
        a);
    rounded.type = Element::bf16;
    return rounded;
  }

  /// Drivers' own saturating conversions disagree at NaN and at the ends of the range.
  Variable saturate(const Variable& value, Element to) {
    const Variable a = cast(value, value.type == Element::f64 ? value.type : Element::f32);
    const int bits = 8 * element_size(to) - (is_unsigned(to) ? 0 : 1);
    const std::string end = text("0x1p{}f", bits);
    const Variable inside = formula(text("{{a}} < {0} ? fmax({{a}}, ({{T}}){1}) : ({{T}})0", end,
                                         is_unsigned(to) ? "0" : "-" + end),
                                    a);
    return let(to,
               text("convert_{1}({2} >= {3}) != ({1})0 ? ({0}){4}ul : convert_{0}({5})", type(to),
                    type(mask_of(to)), a.name, end, UINT64_MAX >> (64 - bits), inside.name));
  }

  Variable floored(const Variable& remainder, const Variable& divisor) {
    const Variable shift = formula(
        "{a} != ({T})0 && ({a} < ({T})0) != ({b} < ({T})0) ? {b} : ({T})0", remainder, divisor);
    return formula("{b} == ({T})0 ? {a} : {a} + {b}", remainder, shift);
  }

  /// PoCL's functions of eight doubles, on AVX-512, let one lane's value change another's result.
  Variable formula_in_fours(std::string_view pattern, const Variable& a, const Variable& b) {
    constexpr std::string_view lanes = "0123456789abcdef";
    std::vector<std::string> parts;
    for (size_t first = 0; first < static_cast<size_t>(width_); first += 4) {
      const auto four_of = [&](const Variable& whole) {
        return Variable{text("{}.s{}", whole.name, lanes.substr(first, 4)), whole.type};
      };
      parts.push_back(MapPrinter(4).fill(pattern, four_of(a), four_of(b)));
    }
    return let(a.type, text("({})({})", type(a.type), join(parts)));
  }

  Variable apply_real(Op op, const Variable& a, const Variable& b) {
    const Variable result = a.type == Element::f64 && width_ > 4
                                ? formula_in_fours(real_formula(op), a, b)
                                : formula(real_formula(op), a, b);
    return op == Op::mod ? floored(result, b) : result;
  }

  Variable apply_integer(Op op, const Variable& a, const Variable& b) {
    if (const char* pattern = integer_formula(op)) return formula(pattern, a, b);
    if (op == Op::pow) return power(a, b);
    if (op == Op::div || op == Op::mod || op == Op::fmod) return divide(op, a, b);
    // No layer takes such a function of integers, but the reference defines it.
    const Variable real =
        formula("fabs({a}) < 0x1p63f ? {a} : ({T})0", apply_real(op, cast(a, Element::f64), b));
    return cast(cast(real, Element::i64), a.type);
  }

  /// Dividing by 0, or the lowest number by -1, can trap. Both divide by 1, and multiply after.
  Variable divide(Op op, const Variable& a, const Variable& b) {
    const Variable divisor =
        formula("{a} == ({T})0 || ({a} < ({T})0 && {a} == ({T})-1) ? ({T})1 : {a}", b);
    if (op != Op::div) {
      const Variable remainder = formula("{a} % {b}", a, divisor);
      return op == Op::mod ? floored(remainder, b) : remainder;
    }
    const Variable quotient = formula("{a} / {b}", a, divisor);
    return apply_integer(Op::mul, quotient, formula("{a} == {b} ? ({T})1 : {a}", b, divisor));
  }

  Variable power(const Variable& a, const Variable& b) {
    const Variable result = formula("({T})1", a);
    const Variable base = formula("{a}", a);
    const std::string unsigned_type = type(element_size(a.type) == 8 ? Element::u64 : Element::u32);
    body_ += text(
        "  for (int bit = 0; bit < {0}; ++bit) {{\n"
        "    {3} = as_{1}(as_{2}({3}) * as_{2}(({5} >> bit & ({1})1) != ({1})0 ? {4} : ({1})1));\n"
        "    {4} = as_{1}(as_{2}({4}) * as_{2}({4}));\n"
        "  }}\n",
        8 * element_size(a.type), type(a.type), unsigned_type, result.name, base.name, b.name);
    // Under a negative exponent, only 1 and -1 give a whole number.
    const Variable whole = formula("{b} < ({T})0 && abs({a}) != ({U})1 ? ({T})0 : ({T})1", a, b);
    return formula("{a} * {b}", result, whole);
  }

  int width_;
  std::string suffix_;
  std::string body_;
  int count_ = 0;
};

bool is_passed_as_float(Element type) { return is_real(type) && type != Element::f64; }

/// The variable for a constant, which arrives as the float or ulong `parameter`.
MapPrinter::Variable print_constant(MapPrinter& printer, Element type,
                                    const std::string& parameter) {
  if (type == Element::f64) return printer.let(type, text("as_double({})", parameter));
  if (is_real(type)) return printer.cast(printer.let(Element::f32, parameter), type);
  return printer.cast(printer.let(Element::u64, parameter), type);
}

}  // namespace

size_t map_input_count(const kernels::MapProgram& program) {
  size_t count = program.size == 0 ? 1 : 0;
  for (const Instruction& instruction : program.instructions()) {
    if (instruction.op == Op::load) count = std::max<size_t>(count, instruction.operands[0] + 1);
  }
  return count;
}

std::string map_function(std::string_view name, const kernels::MapProgram& program, int width) {
  MapPrinter printer(width);
  std::vector<MapPrinter::Variable> results;
  std::vector<Element> inputs(map_input_count(program), Element::f32);
  std::vector<std::string> parameters;
  for (const Instruction& instruction : program.instructions()) {
    const Element type = instruction.type;
    const uint8_t* operands = instruction.operands;
    if (instruction.op == Op::load) {
      inputs[operands[0]] = type;
      const MapPrinter::Variable input{text("input{}", operands[0]), type};
      results.push_back(type == Element::boolean ? printer.truth(input) : input);
    } else if (instruction.op == Op::constant) {
      const std::string constant = text("constant{}", parameters.size());
      parameters.push_back((is_passed_as_float(type) ? "float " : "ulong ") + constant);
      results.push_back(print_constant(printer, type, constant));
    } else {
      const int last = arity(instruction.op) - 1;
      results.push_back(printer.apply(instruction, results[operands[0]],
                                      results[operands[std::min(last, 1)]],
                                      results[operands[last]]));
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    parameters.push_back(text("{} input{}", printer.type(inputs[i]), i));
  }
  // A fused multiply-add skips a rounding, and could tip a quantiser to the next integer.
  return text("{} {}({}) {{\n  ROUND_EACH_OPERATION\n{}  return {};\n}}\n",
              printer.type(results.back().type), name, join(parameters), printer.body(),
              results.back().name);
}

void define_map(Launch& launch, std::string_view name, const kernels::MapProgram& program,
                int width) {
  if (program.size == 0) return launch.define(text("{}(input)", name), "(input)");
  std::vector<std::string> arguments;
  for (const Instruction& constant : program.instructions()) {
    if (constant.op != Op::constant) continue;
    const std::string& argument =
        arguments.emplace_back(text("{}_constant{}", name, arguments.size()));
    if (is_passed_as_float(constant.type)) {
      launch.real(argument, static_cast<float>(constant.real));
    } else {
      launch.bits(argument, constant.type == Element::f64
                                ? std::bit_cast<uint64_t>(constant.real)
                                : static_cast<uint64_t>(constant.integer));
    }
  }
  std::vector<std::string> inputs;
  while (inputs.size() < map_input_count(program)) {
    arguments.push_back(inputs.emplace_back(text("input{}", inputs.size())));
  }
  launch.source(map_function(text("{}_function", name), program, width));
  launch.define(text("{}({})", name, join(inputs)), text("{}_function({})", name, join(arguments)));
}

double map_operations(const kernels::MapProgram& program) {
  double total = 0;
  for (const Instruction& instruction : program.instructions()) {
    const Op op = instruction.op;
    const bool function =
        (op >= Op::sqrt && op <= Op::softplus) || (op >= Op::div && op <= Op::fmod);
    total += function ? 20 : op == Op::constant ? 0 : 1;
  }
  return total;
}

}  // namespace hunch::gpu
