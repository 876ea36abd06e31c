// Faster kernels for Maps of 8-bit numbers, as fusion makes them of expanded quantisation: their
// usual forms have a kernel, and any function of one tensor is a table.
#include <algorithm>
#include <cmath>

#include "backends/cpu/backend.h"
#include "backends/cpu/loops.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/narrow/requantization.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

using namespace kernels;

/// The most elements in a unit.
constexpr int64_t recoded_run = 4096;

bool is_byte(Element type) { return type == Element::i8 || type == Element::u8; }

/// Walks a program from one instruction towards its inputs.
struct ProgramWalk {
  const MapProgram& program;
  const Instruction* at;

  ProgramWalk operand(int index) const { return {program, &program.code[at->operands[index]]}; }

  bool take(Op op) {
    if (at->op != op || at->type != Element::f32) return false;
    at = operand(0).at;
    return true;
  }

  /// Only if the second operand is a constant so moderate that nothing overflows.
  bool take(Op op, float& number) {
    const Instruction& second = *operand(1).at;
    if (at->op != op || at->type != Element::f32 || second.op != Op::constant ||
        !(std::abs(second.real) < 0x1p50)) {
      return false;
    }
    number = static_cast<float>(second.real);
    return take(op);
  }
};

/// Returns the Map's input that `walk` dequantises, or -1.
int match_decoding(ProgramWalk walk, RecodeArgs::Input& input) {
  input = {.scale = 1};
  walk.take(Op::mul, input.scale);
  walk.take(Op::sub, input.zero);
  if (!walk.take(Op::cast) || walk.at->op != Op::load || !is_byte(walk.at->type)) return -1;
  input.type = walk.at->type;
  return walk.at->operands[0];
}

/// Leaves `walk` at the real number that it quantises.
bool match_encoding(ProgramWalk& walk, RecodeArgs& args) {
  if (walk.at->op != Op::cast) return false;
  walk.at = walk.operand(0).at;
  float zero = 0;
  walk.take(Op::add, zero);
  if (!walk.take(Op::round) || !walk.take(Op::div, args.scale) || args.scale < 0x1p-50f) {
    return false;
  }
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
  walk.take(Op::min, high);
  walk.take(Op::max, low);
  const auto encoding = make_encoding(args.type, zero, low / args.scale, high / args.scale);
  // A NaN, which only a float32 input can hold, would not get past the clamps.
  const bool clamps = !std::isinf(low) || !std::isinf(high);
  if (!encoding || low > high || (clamps && walk.at->op == Op::load)) return false;
  args.encoding = *encoding;
  return true;
}

/// Fills in the arithmetic, and returns the Map's inputs in the kernel's order; none if it has
/// another form.
std::vector<int> match_recoding(const MapProgram& program, RecodeArgs& args) {
  ProgramWalk walk{program, &program.code[program.size - 1]};
  args.type = walk.at->type;
  if (args.type == Element::f32 ? walk.at->op != Op::mul : !match_encoding(walk, args)) return {};
  const Op op = walk.at->op;
  if (op == Op::load && walk.at->type == Element::f32) {
    args.inputs[0].type = Element::f32;
    return {walk.at->operands[0]};
  }
  if (const int only = match_decoding(walk, args.inputs[0]); only >= 0) return {only};
  if (walk.at->type != Element::f32 || (op != Op::add && op != Op::sub && op != Op::mul)) return {};
  const int first = match_decoding(walk.operand(0), args.inputs[0]);
  const int second = match_decoding(walk.operand(1), args.inputs[1]);
  if (first < 0 || second < 0) return {};
  args.multiplies = op == Op::mul;
  if (op == Op::sub) args.inputs[1].scale *= -1;
  return {first, second};
}

/// Cuts the innermost loop into runs, and adds the step.
template <class Args>
void add_step_of_runs(Binder& binder, const char* name, Kernel kernel, Args& args, Loops loops,
                      double element_ns) {
  const int64_t length = loops[0].extent.planned();
  binder.set(args.length, loops[0].extent);
  args.run = even_block(length, recoded_run, 4 * max_lanes);
  loops[0] = in_blocks(loops[0], args.run);
  add_tiled_step(binder, name, kernel, &args, args.tiling, bind_loops(binder, args.loops, loops),
                 10 + element_ns * static_cast<double>(std::min(length, args.run)));
}

bool bind_recode(Binder& binder, const Node& node) {
  RecodeArgs matched = {};
  const std::vector<int> inputs = match_recoding(node.params<MapProgram>(), matched);
  if (inputs.empty() || matched.type != binder.element(node.outputs[0])) return false;
  std::vector<Value> operands = node.outputs;
  for (const int input : inputs) operands.push_back(node.inputs[static_cast<size_t>(input)]);
  const Loops loops = make_loops(operands, memory_order(operands[0]));
  const bool short_runs = loops.size() > 1 && loops[0].extent.planned() < 4 * 4 * max_lanes;
  if (short_runs || !std::ranges::all_of(loops[0].strides, [](Dim step) { return step.is(1); })) {
    return false;
  }
  auto& args = binder.make<RecodeArgs>() = matched;
  binder.set(args.output, operands[0]);
  for (size_t i = 0; i < inputs.size(); ++i) binder.set(args.inputs[i].at, operands[i + 1]);
  add_step_of_runs(binder, "recode", vector_kernels(binder.sketch()).recode, args, loops, 0.25);
  return true;
}

bool bind_look_up(Binder& binder, const Node& node) {
  const auto& program = node.params<MapProgram>();
  const Value& out = node.outputs[0];
  const Element type = binder.element(out);
  if (node.inputs.size() != 1 || !is_byte(binder.element(node.inputs[0])) ||
      (!is_byte(type) && type != Element::f32) ||
      std::ranges::count(program.instructions(), Op::round, &Instruction::op) == 0) {
    return false;
  }
  constexpr int64_t count = 256;
  constexpr int64_t stride = 1;
  std::byte codes[count];
  for (int code = 0; code < count; ++code) codes[code] = static_cast<std::byte>(code);
  const auto table = std::as_writable_bytes(binder.make_array<float>(count));
  Call call{.input_count = 1, .raw_params = &program};
  call.in[0] = {codes, binder.element(node.inputs[0]), 1, &count, &stride};
  call.out[0] = {table.data(), type, 1, &count, &stride};
  kernels::map.reference(call, 0, count);

  const Loops loops = make_loops({out, node.inputs[0]}, memory_order(out));
  auto& args = binder.make<LookUpArgs>();
  binder.set(args.input, node.inputs[0]);
  binder.set(args.output, out);
  args.table = table.data();
  args.wide = type == Element::f32;
  binder.set(args.output_stride, loops[0].strides[0]);
  binder.set(args.input_stride, loops[0].strides[1]);
  add_step_of_runs(binder, "look up", vector_kernels(binder.sketch()).look_up, args, loops, 0.4);
  return true;
}

}  // namespace

bool bind_quantized_map(Binder& binder, const Node& node) {
  return bind_recode(binder, node) || bind_look_up(binder, node);
}

}  // namespace hunch
