#include <bit>

#include "ir/known_values.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

using kernels::Element;
using kernels::Op;
using kernels::ReduceOp;

/// Near the ends of int64, a kernel wraps where a Dim would throw.
bool is_moderate(Dim dim) {
  return dim.planned() > -(int64_t{1} << 31) && dim.planned() < int64_t{1} << 31;
}

std::optional<Dim> apply_arithmetic(Op op, Dim a, Dim b) {
  if (!is_moderate(a) || !is_moderate(b)) return std::nullopt;
  if (op == Op::neg) return -a;
  if (op == Op::abs) return max(a, -a);
  if (op == Op::add) return a + b;
  if (op == Op::sub) return a - b;
  if (op == Op::mul) return a * b;
  // Dims round down and kernels towards zero, which agree on these signs.
  if (op == Op::mod && b != 0) return a % b;
  if (op == Op::div && a >= 0 && b > 0) return a / b;
  if (op == Op::fmod && a >= 0 && b > 0) return a % b;
  return std::nullopt;
}

std::optional<Dim> apply(Op op, Element type, Dim a, Dim b, Dim c) {
  const bool logical = type == Element::boolean;
  if (op == Op::cast) return logical ? Dim(a != 0) : a;
  if (op == Op::min) return min(a, b);
  if (op == Op::max) return max(a, b);
  if (op == Op::equal) return a == b;
  if (op == Op::less) return a < b;
  if (op == Op::less_equal) return a <= b;
  if (op == Op::select) return a != 0 ? b : c;
  if (!logical) return apply_arithmetic(op, a, b);
  if (op == Op::bit_not) return a == 0;
  if (op == Op::bit_and) return a != 0 && b != 0;
  if (op == Op::bit_or) return a != 0 || b != 0;
  return std::nullopt;
}

std::optional<Dim> run_instruction(const kernels::MapProgram& program,
                                   const kernels::Instruction& instruction, const Dim* registers) {
  const auto [op, type] = std::pair(instruction.op, instruction.type);
  if (op == Op::constant) {
    if (!is_real(type)) return instruction.integer;
    return DimTape::apply({Op::cast, Element::f64, type}, std::bit_cast<int64_t>(instruction.real),
                          0);
  }
  const uint8_t* from = instruction.operands;
  const Element operand = program.code[from[0]].type;
  if (op != Op::select && (is_real(type) || is_real(operand))) {
    return DimTape::apply({op, operand, type}, registers[from[0]], registers[from[arity(op) - 1]]);
  }
  return apply(op, type, registers[from[0]], registers[from[1]], registers[from[2]]);
}

std::optional<Dim> run_program(const kernels::MapProgram& program, const std::vector<Dims>& inputs,
                               size_t element) {
  Dim registers[kernels::max_instructions];
  for (int64_t i = 0; i < program.size; ++i) {
    const kernels::Instruction& instruction = program.code[i];
    const Element type = instruction.type;
    if (type != Element::i64 && type != Element::i32 && type != Element::boolean &&
        type != Element::f32 && type != Element::f64) {
      return std::nullopt;
    }
    const std::optional<Dim> result = instruction.op == Op::load
                                          ? inputs[instruction.operands[0]][element]
                                          : run_instruction(program, instruction, registers);
    if (!result || (type == Element::i32 && (*result < INT32_MIN || *result > INT32_MAX))) {
      return std::nullopt;
    }
    registers[i] = *result;
  }
  return registers[program.size - 1];
}

std::optional<Dim> fold(ReduceOp op, Element type, std::span<const Dim> elements) {
  if (elements.empty() || op == ReduceOp::mean || op > ReduceOp::min ||
      (is_real(type) && op < ReduceOp::max)) {
    return std::nullopt;
  }
  const Op step = op == ReduceOp::sum       ? Op::add
                  : op == ReduceOp::product ? Op::mul
                  : op == ReduceOp::max     ? Op::max
                                            : Op::min;
  std::optional<Dim> result = elements[0];
  for (size_t i = 1; result && i < elements.size(); ++i) {
    result = is_real(type) ? DimTape::apply({step, type, type}, *result, elements[i])
                           : apply(step, type, *result, elements[i], 0);
  }
  return result;
}

}  // namespace

bool has_symbolic_form(const Node& node) {
  return node.is(kernels::copy) || node.is(kernels::map) || node.is(kernels::reduce);
}

std::optional<Dims> compute_symbolically(const Node& node, const std::vector<Dims>& inputs) {
  if (node.is(kernels::copy)) {
    if (node.inputs[0].type != node.outputs[0].type) return std::nullopt;  // a bit cast
    return inputs[0];
  }
  const auto count = static_cast<size_t>(node.outputs[0].count().pin());
  Dims results;
  for (size_t i = 0; i < count; ++i) {
    std::optional<Dim> result;
    if (node.is(kernels::map)) {
      result = run_program(node.params<kernels::MapProgram>(), inputs, i);
    } else {
      const size_t length = inputs[0].size() / count;
      result = fold(node.params<ReduceOp>(), static_cast<Element>(node.inputs[0].type),
                    std::span(inputs[0]).subspan(i * length, length));
    }
    if (!result) return std::nullopt;
    results.push_back(*result);
  }
  return results;
}

}  // namespace hunch
