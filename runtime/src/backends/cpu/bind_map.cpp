// Map on the vector kernel.
#include <algorithm>

#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/narrow.h"
#include "kernels/reference/call.h"
#include "kernels/wide_map.h"

namespace hunch {
namespace {

using namespace kernels;

bool is_exact_as_float(Element type) {
  using enum Element;
  return type == f32 || type == f16 || type == bf16 || type == boolean || type == u8 || type == i8;
}

bool has_vector_form(const MapProgram& program, const Instruction& instruction) {
  const Op op = instruction.op;
  if (op == Op::load && (instruction.type == Element::i32 || instruction.type == Element::i64)) {
    return true;  // its readers are checked below
  }
  if (!is_exact_as_float(instruction.type)) return false;
  if (arity(op) == 0) return true;
  const Element from = program.code[instruction.operands[arity(op) - 1]].type;
  if (op == Op::cast) {
    // Between integer types a cast wraps, where the kernel saturates.
    return instruction.type == Element::f32 || instruction.type == Element::boolean ||
           is_real(from) || from == Element::boolean;
  }
  if (!is_exact_as_float(from)) return false;
  if (is_comparison(op) || op == Op::select || op == Op::min || op == Op::max) return true;
  return is_real(from) || (from == Element::boolean &&
                           (op == Op::bit_not || (op >= Op::bit_and && op <= Op::bit_xor)));
}

void bind_operand(Binder& binder, MapOperand& operand, const Value& value,
                  const std::vector<int>& order) {
  binder.set(operand.at, value);
  operand.type = binder.element(value);
  bind_loops(binder, operand.loops, make_loops({value}, order));
}

void bind_wide_map(Binder& binder, MapArgs& args, const MapProgram& program, Dim elements) {
  args.wide_program = &(binder.make<MapProgram>() = program);
  binder.need_scratch(static_cast<size_t>(program.size * wide_strip_size) * sizeof(double));
  add_tiled_step(binder, "wide map", run_wide_map, &args, args.tiling, elements,
                 static_cast<double>(program.size + 1), wide_strip_size);
}

bool map_applies(Sketch&, const Node& node) {
  const auto& program = node.params<MapProgram>();
  return is_vectorized(program) || is_wide_program(program);
}

void bind_map(Binder& binder, const Node& node) {
  if (bind_quantized_map(binder, node)) return;
  const auto& program = node.params<MapProgram>();
  const std::vector<int> order = memory_order(node.outputs[0]);
  const auto inputs = binder.make_array<MapOperand>(node.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) bind_operand(binder, inputs[i], node.inputs[i], order);
  auto& args = binder.make<MapArgs>();
  args.inputs = inputs.data();
  bind_operand(binder, args.output, node.outputs[0], order);
  if (!is_vectorized(program)) return bind_wide_map(binder, args, program, node.outputs[0].count());
  binder.need_scratch(bind_program(binder, args.program, program));
  double element_ns = program_ns(program);
  for (const MapOperand& input : inputs) {
    const bool vector = input.type == Element::f32 && input.loops.axes[0].stride[0] <= 1;
    element_ns += vector ? 0.15 : 1;
  }
  add_tiled_step(binder, "map", vector_kernels(binder.sketch()).map, &args, args.tiling,
                 node.outputs[0].count(), element_ns, strip_size);
}

}  // namespace

bool is_vectorized(const MapProgram& program) {
  return std::ranges::all_of(program.instructions(), [&](const Instruction& instruction) {
    return has_vector_form(program, instruction);
  });
}

double program_ns(const MapProgram& program) {
  constexpr Op vector_functions[] = {Op::sqrt, Op::exp,     Op::log,     Op::tanh,
                                     Op::erf,  Op::sigmoid, Op::softplus};
  double total = 0;
  for (const Instruction& instruction : program.instructions()) {
    const Op op = instruction.op;
    if (std::ranges::count(vector_functions, op)) {
      total += 0.6;
    } else if ((op >= Op::sin && op <= Op::atanh) || (op >= Op::pow && op <= Op::fmod)) {
      total += 20;
    } else if (instruction.type == Element::f16 || instruction.type == Element::bf16) {
      total += 3;
    } else if (arity(op) > 0) {
      total += 0.08;
    }
  }
  return total;
}

const NodeKernel map_kernel = {&kernels::map, bind_map, map_applies};

}  // namespace hunch
