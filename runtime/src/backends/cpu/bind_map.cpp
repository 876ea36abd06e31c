// Map on the vector kernel.
#include "backends/cpu/candidates.h"
#include "backends/cpu/narrow/narrow.h"
#include "backends/cpu/strip_program.h"
#include "kernels/reference/call.h"

namespace hunch {
namespace {

using namespace kernels;

void bind_map(Binder& binder, const Node& node) {
  if (bind_quantized_map(binder, node)) return;
  const auto& program = node.params<MapProgram>();
  const Value& out = node.outputs[0];
  const std::vector<int> order = memory_order(out);
  const size_t input_count = node.inputs.size();
  const auto operands = binder.make_array<MapOperand>(input_count + 1);
  Element types[max_map_inputs + 1] = {};
  double element_ns = program_ns(program);
  int64_t bytes = 0;
  for (size_t i = 0; i <= input_count; ++i) {
    const Value& value = i < input_count ? node.inputs[i] : out;
    MapOperand& operand = operands[i];
    binder.set(operand.at, value);
    types[i] = binder.element(value);
    operand.element_size = element_size(types[i]);
    bind_loops(binder, operand.loops, make_loops({value}, order));
    bytes += without_repeats(value).count().planned() * operand.element_size;
    const auto& row = operand.loops.axes[0];
    const bool in_vectors = row.extent >= 4 && (row.stride[0] == 0 || row.stride[0] == 1);
    element_ns += in_vectors ? 0.025 * static_cast<double>(operand.element_size) : 0.5;
  }
  auto& args = binder.make<MapArgs>();
  args.operands = operands.data();
  args.input_count = std::ssize(node.inputs);
  binder.need_scratch(
      bind_program(binder, args.program, program, {types, input_count}, types[input_count]));
  // Fetching ahead only costs time while the operands fit in L3.
  constexpr int64_t cached_bytes = 12 << 20;
  args.streams = bytes > cached_bytes;
  add_tiled_step(binder, "map", vector_kernels(binder.sketch()).map, &args, args.tiling,
                 out.count(), element_ns, args.program.length);
}

}  // namespace

const NodeKernel map_kernel = {&kernels::map, bind_map};

}  // namespace hunch
