#include "plan/denormals.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <limits>

#include "kernels/rare_primitives.h"
#include "kernels/reference/call.h"
#include "kernels/reference/quantize.h"
#include "kernels/reference/resample.h"
#include "platform/cpu.h"

namespace hunch {
namespace {

using namespace kernels;

constexpr double least_normal = std::numeric_limits<float>::min();
/// Adding a denormal to a number of this size changes nothing.
constexpr double absorbing = least_normal * 0x1p24;
/// A larger factor may be meant to bring a tiny number back to an ordinary size.
constexpr double magnifying = 0x1p24;

bool is_denormal(double number) { return number != 0 && std::abs(number) < least_normal; }

/// What an instruction makes of a denormal operand, compared with what it makes of zero.
enum class Effect {
  none,
  passes,   // the results may differ by about as much as the operands
  decides,  // the results are different whole numbers
  magnifies
};

Effect effect_of(const MapProgram& program, const Instruction& instruction, int operand) {
  if (!is_real(program.code[instruction.operands[operand]].type)) return Effect::none;
  const bool binary = arity(instruction.op) == 2;
  const Instruction& other = program.code[instruction.operands[binary ? 1 - operand : operand]];
  const double constant = other.op == Op::constant ? other.real : 0;
  const double size = std::abs(constant);
  switch (instruction.op) {
    case Op::log:
    case Op::sqrt:
      return Effect::magnifies;
    case Op::pow:
      return operand == 1 || constant >= 1 ? Effect::none : Effect::magnifies;
    case Op::div:
    case Op::mod:
    case Op::fmod:
      return operand == 1 || (size > 0 && size < 1 / magnifying) ? Effect::magnifies
                                                                 : Effect::passes;
    case Op::mul:
      if (instruction.operands[0] == instruction.operands[1]) return Effect::none;
      return size > magnifying ? Effect::magnifies : Effect::passes;
    case Op::add:
    case Op::sub:
      return size >= absorbing ? Effect::none : Effect::passes;
    case Op::max:
      return constant >= least_normal ? Effect::none : Effect::passes;
    case Op::equal:
    case Op::less:
    case Op::less_equal:
      return size >= least_normal ? Effect::none : Effect::decides;
    case Op::sign:
    case Op::floor:
    case Op::ceil:
      return Effect::decides;
    case Op::cast:
      return instruction.type == Element::boolean ? Effect::decides : Effect::passes;
    case Op::exp:
    case Op::sigmoid:
    case Op::softplus:
    case Op::cos:
    case Op::round:
      return Effect::none;
    default:
      return Effect::passes;
  }
}

struct Needs {
  bool program = false;  // must run with denormals
  std::bitset<max_map_inputs> inputs;
};

/// `result_needed` says that a denormal result must survive.
Needs needs_of(const MapProgram& program, bool result_needed) {
  Needs needs{result_needed};
  std::bitset<max_instructions> needed;
  for (int64_t i = program.size; i-- > 0;) {
    const Instruction& instruction = program.code[i];
    const bool wanted = needed[static_cast<size_t>(i)] || (result_needed && i + 1 == program.size);
    if (instruction.op == Op::load && wanted) needs.inputs.set(instruction.operands[0]);
    if (instruction.op == Op::constant && is_real(instruction.type)) {
      needs.program |= is_denormal(instruction.real);
    }
    for (int k = 0; k < arity(instruction.op); ++k) {
      const Effect effect = effect_of(program, instruction, k);
      if (program.code[instruction.operands[k]].op == Op::constant) continue;
      needs.program |= effect >= Effect::decides;
      if (effect == Effect::magnifies || (effect == Effect::passes && wanted)) {
        needed.set(instruction.operands[k]);
      }
    }
  }
  return needs;
}

/// Trained weights often hold denormals by accident, so a product keeps them only for a reason.
bool product_needs(const Node& node, bool result_needed) {
  if (!node.epilogue) return result_needed;
  const Epilogue& epilogue = *node.epilogue;
  if (is_denormal(epilogue.low) || is_denormal(epilogue.high)) return true;
  return needs_of(epilogue.program, result_needed).program;
}

/// Whether a denormal result can come from a denormal element of an input.
bool hands_on(const Node& node) {
  return std::ranges::count(
             std::array{&kernels::copy, &kernels::gather, &kernels::scatter, &kernels::reduce,
                        &kernels::power_sums, &kernels::pool, &kernels::scan, &kernels::resample,
                        &kernels::resize, &kernels::dequantize},
             node.primitive) > 0;
}

void run_keeping_denormals(const void* raw, const Env& env, int64_t first, int64_t last) {
  const auto& wrapped = *static_cast<const WrappedKernel*>(raw);
  const KeepDenormals keep;
  wrapped.kernel(wrapped.args, env, first, last);
}

}  // namespace

void find_denormal_uses(Sketch& sketch, Nodes& nodes) {
  std::vector<bool> needed(sketch.buffers.size());
  const auto is_needed = [&](const Value& v) { return v && needed[static_cast<size_t>(v.buffer)]; };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const bool result_needed = std::ranges::any_of(node->outputs, is_needed);
    Needs needs;
    if (node->is(kernels::map)) {
      needs = needs_of(node->params<MapProgram>(), result_needed);
    } else if (node->is(kernels::matmul) || node->is(kernels::conv)) {
      needs.program = product_needs(*node, result_needed);
    } else if (node->is(kernels::normalize)) {
      needs.program = result_needed || node->params<NormalizeParams>().epsilon < absorbing;
    } else if (node->is(kernels::softmax)) {
      needs.program = result_needed;
    } else if (node->is(kernels::quantize) || (result_needed && hands_on(*node))) {
      needs.program = true;
      needs.inputs.set();
    }
    node->keeps_denormals = needs.program;
    for (size_t i = 0; i < std::min(node->inputs.size(), needs.inputs.size()); ++i) {
      const Value& input = node->inputs[i];
      if (input && needs.inputs[i]) needed[static_cast<size_t>(input.buffer)] = true;
    }
  }
}

void keep_denormals(Binder& binder, Step& step) {
  step.args = &(binder.make<WrappedKernel>() = {step.kernel, step.args});
  step.kernel = run_keeping_denormals;
}

}  // namespace hunch
