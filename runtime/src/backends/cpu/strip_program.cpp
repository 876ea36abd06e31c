// Compiles a Map's program for the vector kernel, with common expressions as single instructions.
#include <algorithm>
#include <cmath>

#include "backends/cpu/candidates.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

using namespace kernels;

int operand_count(const StripInstruction& instruction) {
  if (instruction.fused == Fused::none) return arity(instruction.op);
  return instruction.fused == Fused::multiply_add ? 3 : 1;
}

/// The number, if instruction `index` is `op` of something and a number that is not NaN.
std::optional<float> bound_of(const MapProgram& program, int index, Op op) {
  const Instruction& instruction = program.code[index];
  const Instruction& bound = program.code[instruction.operands[1]];
  if (instruction.op != op || instruction.type != Element::f32 || bound.op != Op::constant ||
      std::isnan(bound.real)) {
    return std::nullopt;
  }
  return static_cast<float>(bound.real);
}

/// What runs in place of instruction `index`. Its operands are still indices into `program`.
StripInstruction select_instruction(const MapProgram& program, int index) {
  const Instruction& source = program.code[index];
  const auto [a, b, c] = source.operands;
  if (source.op == Op::constant) {
    StripInstruction constant = {source.op, Fused::none, source.type};
    const bool real = is_real(source.type);
    std::ranges::fill(constant.constant,
                      real ? static_cast<float>(source.real) : static_cast<float>(source.integer));
    return constant;
  }
  const Fused activation = source.op == Op::sigmoid ? Fused::sigmoid
                           : source.op == Op::tanh  ? Fused::tanh
                                                    : source.activation;
  if (activation != Fused::none && source.type == Element::f32) {
    return {source.op, activation, source.type, {a}};
  }
  for (const auto& [product, other] : {std::pair(a, b), {b, a}}) {
    if (source.op != Op::add || program.code[product].op != Op::mul) continue;
    const uint8_t* factors = program.code[product].operands;
    return {source.op, Fused::multiply_add, source.type, {factors[0], factors[1], other}};
  }
  const std::optional<float> high = bound_of(program, index, Op::min);
  const int inner = high ? a : index;
  const std::optional<float> low = bound_of(program, inner, Op::max);
  if (!low && !high) return {source.op, Fused::none, source.type, {a, b, c}};
  return {source.op,   Fused::clamp,
          source.type, {low ? program.code[inner].operands[0] : a},
          0,           {low.value_or(-INFINITY), high.value_or(INFINITY)}};
}

}  // namespace

size_t bind_program(Binder& binder, StripProgram& target, const MapProgram& program) {
  const auto size = static_cast<int>(program.size);
  StripInstruction selected[max_instructions];
  int last_use[max_instructions] = {};  // 0 for an instruction that a fused one made needless
  size_t needed = 0;
  for (int i = size - 1; i >= 0; --i) {
    if (i == size - 1) last_use[i] = size;
    if (last_use[i] == 0) continue;
    ++needed;
    selected[i] = select_instruction(program, i);
    for (int k = 0; k < operand_count(selected[i]); ++k) {
      last_use[selected[i].operands[k]] = std::max(last_use[selected[i].operands[k]], i);
    }
  }

  const auto code = binder.make_array<StripInstruction>(needed);
  uint8_t moved[max_instructions] = {};
  std::vector<int> busy_until;  // for each strip; an instruction may write over its own operand
  for (int i = 0, next = 0; i < size; ++i) {
    if (last_use[i] == 0) continue;
    moved[i] = static_cast<uint8_t>(next);
    StripInstruction& compiled = code[static_cast<size_t>(next++)] = selected[i];
    for (int k = 0; k < 3 && compiled.op != Op::load; ++k) {
      compiled.operands[k] = k < operand_count(compiled) ? moved[compiled.operands[k]] : 0;
    }
    if (compiled.op == Op::constant) continue;
    auto strip = std::ranges::find_if(busy_until, [&](int until) { return until <= i; });
    if (strip == busy_until.end()) strip = busy_until.insert(strip, 0);
    *strip = last_use[i];
    compiled.strip = static_cast<uint8_t>(strip - busy_until.begin());
  }
  target = {std::ssize(code), code.data()};
  return busy_until.size() * strip_size * sizeof(float);
}

}  // namespace hunch
