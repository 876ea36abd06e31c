// The primitives that make each element by itself: Map, copies, and numbers from their index.
#include <algorithm>

#include "backends/gpu/bind/division.h"
#include "backends/gpu/map_source.h"
#include "kernels/rare_primitives.h"

namespace hunch::gpu {
namespace {

/// The output is y, and the inputs are x0, x1 and so on.
void launch_map(Binder& binder, const char* name, const kernels::MapProgram& program,
                const std::vector<Value>& inputs, const Value& output,
                Launch::Access access = Launch::Access::values) {
  Launch launch(binder, name, {"runs", "map"});
  std::vector<Value> operands{output};
  std::vector<std::string> names{"y"};
  launch.output("y", output, access);
  for (const Value& input : inputs) {
    launch.input(names.emplace_back(text("x{}", names.size() - 1)), input, access);
    operands.push_back(input);
  }
  const bool has_bfloat = std::ranges::any_of(operands, [&](const Value& operand) {
    return binder.element(operand) == kernels::Element::bf16;
  });
  const int width = has_bfloat ? 1 : run_width(binder.sketch());
  define_map(launch, "expression", program, width);
  define_each(launch, "EACH_INPUT", "x", inputs.size());
  const size_t loaded = map_input_count(program);
  launch.define("RESULT", text("expression({})", join(std::span(names).subspan(1, loaded), ", ",
                                                      [](const auto& x) { return x + "_run"; })));
  launch.run_items(
      split_into_runs(launch, make_loops(operands, memory_order(output)), names, width),
      width * (map_operations(program) + 8.0 * static_cast<double>(operands.size())));
}

void bind_map(Binder& binder, const Node& node) {
  launch_map(binder, "map", node.params<kernels::MapProgram>(), node.inputs, node.outputs[0]);
}

void bind_copy(Binder& binder, const Node& node) {
  constexpr int side = 32;
  const Value& x = node.inputs[0];
  const Value& y = node.outputs[0];
  const Launch::Access access = moving_access(binder.sketch(), x, y);
  Loops loops = make_loops({y, x}, memory_order(y));
  const auto spans = [](const Loop& loop, size_t operand) {
    return loop.strides[operand].is(1) && loop.extent.planned() >= side / 2;
  };
  const auto rows = std::find_if(loops.begin() + 1, loops.end(),
                                 [&](const Loop& loop) { return spans(loop, 1); });
  if (rows == loops.end() || !spans(loops[0], 0) || loops[0].strides[1].is(0)) {
    return launch_map(binder, "copy", {}, {x}, y, access);
  }
  std::rotate(loops.begin() + 1, rows, rows + 1);
  Launch launch(binder, "transpose", {"transpose"});
  launch.input("x", x, access);
  launch.output("y", y, access);
  launch.define("SIDE", side);
  launch.number("columns", loops[0].extent);
  launch.number("rows", loops[1].extent);
  launch.number("x_step", loops[0].strides[1]);
  launch.number("y_step", loops[1].strides[0]);
  loops[0] = in_blocks(loops[0], side);
  loops[1] = in_blocks(loops[1], side);
  launch.run_groups(launch.loops("all", padded_loops(loops), {"y", "x"}),
                    group_size(binder.sketch()), 20 * side * side);
}

void bind_accumulate(Binder& binder, const Node& node) {
  using kernels::Element;
  kernels::MapProgram program{2,
                              {{Op::load, Element::f32},
                               {Op::cast, Element::i32},
                               {Op::load, Element::i32, {1}},
                               {Op::add, Element::i32, {1, 2}}}};
  std::vector<Value> inputs{node.inputs[0]};
  if (node.inputs[1]) {
    inputs.push_back(node.inputs[1]);
    program.size = 4;
  }
  launch_map(binder, "accumulate", program, inputs, node.outputs[0]);
}

void bind_iota(Binder& binder, const Node& node) {
  Launch launch(binder, "iota", {"iota"});
  strided_output(launch, "y", node.outputs[0]);
  launch.run_items(node.outputs[0].count(), 8);
}

void bind_random(Binder& binder, const Node& node) {
  const auto& params = node.params<kernels::RandomParams>();
  Launch launch(binder, "random", {"random"});
  launch.input("iteration", node.inputs[0]);
  strided_output(launch, "y", node.outputs[0]);
  launch.number("columns", node.outputs[0].dim(1));
  launch.number("normal", params.normal);
  launch.bits("stream", params.stream);
  launch.random_keys();
  launch.run_items(node.outputs[0].count(), 200);
}

}  // namespace

Candidates elementwise_candidates() {
  return {{.primitive = &kernels::map, .bind = bind_map, .converts = true},
          {.primitive = &kernels::copy, .bind = bind_copy, .converts = true},
          {&kernels::accumulate, bind_accumulate},
          {&kernels::iota, bind_iota},
          {&kernels::random, bind_random}};
}

}  // namespace hunch::gpu
