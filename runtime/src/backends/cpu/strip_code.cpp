#include "backends/cpu/strip_code.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/backend.h"
#include "kernels/reference/call.h"
#include "kernels/reference/elements.h"

namespace hunch {
namespace {

using namespace kernels;

/// The next type on the way of a cast, by the conversions that the kernel has.
Element next_in_cast(Element from, Element to) {
  using enum Element;
  const int size = element_size(from);
  if (from == f16 || from == bf16) return f32;
  if (from == f32) return to == u32 || to == i64 || to == u64 ? f64 : to;
  if (to == f16 || to == bf16) to = f32;
  if (from == f64) return to == f32 || to == u64 ? to : i64;
  if (size == 1) return to == f64 ? i32 : to;
  if (size == 2) return element_size(to) == 1 ? to : i32;
  return from == u32 && is_real(to) ? u64 : to;
}

}  // namespace

void set_bounds(StripInstruction& instruction, Element type) {
  // For 64 bits the upper bound rounds up to a number that saturates.
  const double range = std::ldexp(1, 8 * element_size(type) - !is_unsigned(type));
  instruction.parameters[0] = is_unsigned(type) ? 0 : -range;
  instruction.parameters[1] = range - 1;
}

StripCode::Term StripCode::add(const Step& step) {
  const auto found = std::ranges::find_if(steps_, [&](const Step& other) {
    const StripInstruction& a = step.instruction;
    const StripInstruction& b = other.instruction;
    return step.kind == other.kind && step.bits == other.bits && a.routine == b.routine &&
           a.op == b.op && a.from == b.from && a.to == b.to && a.negates == b.negates &&
           std::ranges::equal(a.parameters, b.parameters) &&
           std::ranges::equal(step.operands, other.operands);
  });
  const Term term = {static_cast<int>(found - steps_.begin()), step.instruction.to};
  if (found == steps_.end()) {
    steps_.push_back(step);
    steps_.back().instruction.element_size = static_cast<uint8_t>(element_size(term.type));
  }
  return term;
}

StripCode::Term StripCode::input(int index, Element type) {
  return add({Step::input, {.to = type}, {}, static_cast<uint64_t>(index)});
}

StripCode::Term StripCode::constant(const void* number, Element from, Element type) {
  Step step = {Step::constant, {.to = type}};
  const ElementArray source = {static_cast<const std::byte*>(number), 0};
  apply_to_elements(Op::cast, from, type, source, source, reinterpret_cast<std::byte*>(&step.bits),
                    1);
  return add(step);
}

bool StripCode::is_constant(Term term) const {
  return steps_[static_cast<size_t>(term.step)].kind == Step::constant;
}

StripCode::Term StripCode::emit(StripInstruction instruction,
                                std::initializer_list<Term> operands) {
  instruction.from = operands.begin()[instruction.op == Op::select ? 1 : 0].type;
  Step step = {Step::computed, instruction};
  // A routine may read an operand that it has no use for.
  for (size_t k = 0; k < 3; ++k) step.operands[k] = operands.begin()[k % operands.size()].step;
  return add(step);
}

StripCode::Term StripCode::convert(Term term, Element to) {
  if (term.type == to) return term;
  if (is_constant(term)) {
    const uint64_t bits = steps_[static_cast<size_t>(term.step)].bits;
    return constant(&bits, term.type, to);
  }
  const int size = element_size(to);
  if (!is_real(term.type) && !is_real(to) && element_size(term.type) == size)
    return {term.step, to};
  StripInstruction step = {Routine::conversion, Op::cast, {}, next_in_cast(term.type, to)};
  if (is_real(term.type) && !is_real(step.to)) set_bounds(step, to);
  return convert(emit(step, {term}), to);
}

size_t StripCode::finish(Binder& binder, StripProgram& program, Term result, size_t input_count) {
  if (steps_[static_cast<size_t>(result.step)].kind != Step::computed) {
    result = emit({Routine::integer, Op::bit_or, {}, result.type}, {result, result});
  }
  const size_t count = static_cast<size_t>(result.step) + 1;
  std::vector<size_t> last_use(count);  // 0 for a step that nothing needs
  last_use.back() = count;
  size_t kinds[3] = {};
  int narrowest = sizeof(float);
  int widest = 1;
  for (size_t i = count; i-- > 0;) {
    if (last_use[i] == 0) continue;
    const Step& step = steps_[i];
    ++kinds[step.kind];
    narrowest = std::min<int>(narrowest, step.instruction.element_size);
    widest = std::max<int>(widest, step.instruction.element_size);
    if (step.kind != Step::computed) continue;
    for (const int operand : step.operands) {
      size_t& use = last_use[static_cast<size_t>(operand)];
      use = std::max(use, i);
    }
  }

  const auto code = binder.make_array<StripInstruction>(kinds[Step::computed]);
  const auto constants = binder.make_array<StripConstant>(kinds[Step::constant]);
  program = {0, code.data(), constants.data(), strip_bytes / widest,
             vector_kernels(binder.sketch()).lanes * int64_t{sizeof(float)} / narrowest};
  std::vector<size_t> busy_until;  // for each strip
  for (size_t i = 0, constant_count = 0; i < count; ++i) {
    if (last_use[i] == 0) continue;
    Step& step = steps_[i];
    StripInstruction& instruction = step.instruction;
    if (step.kind == Step::input) {
      instruction.result = {static_cast<uint32_t>(step.bits), 0};
    } else if (step.kind == Step::constant) {
      for (size_t at = 0; at < max_vector_bytes; at += instruction.element_size) {
        std::memcpy(constants[constant_count].bytes + at, &step.bits, instruction.element_size);
      }
      instruction.result = {strip_constants,
                            static_cast<uint32_t>(constant_count++ * max_vector_bytes)};
    } else {
      for (size_t k = 0; k < 3; ++k) {
        instruction.operands[k] = steps_[static_cast<size_t>(step.operands[k])].instruction.result;
      }
      instruction.result = {strip_output, 0};
      if (i + 1 < count) {
        // An instruction may write over its own operand, unless it would run ahead of its reading.
        const bool widens = instruction.element_size > element_size(instruction.from);
        auto strip =
            std::ranges::find_if(busy_until, [&](size_t until) { return until + widens <= i; });
        if (strip == busy_until.end()) strip = busy_until.insert(strip, 0);
        *strip = last_use[i];
        instruction.result = {strip_scratch,
                              static_cast<uint32_t>((strip - busy_until.begin()) * strip_bytes)};
      }
      code[static_cast<size_t>(program.size++)] = instruction;
    }
  }
  return (input_count + 1) * operand_scratch_bytes + busy_until.size() * strip_bytes;
}

}  // namespace hunch
