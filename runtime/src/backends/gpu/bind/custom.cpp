// Custom layers that bring an OpenCL function.
#include "backends/gpu/candidates.h"
#include "plan/custom_step.h"

namespace hunch::opencl {
namespace {

bool has_function(Sketch&, const Node& node) { return !custom_function(node).source.empty(); }

void bind_function(Binder& binder, const Node& node) {
  const CustomFunction function = custom_function(node);
  Launch launch(binder, text("custom {}", function.type), {"custom"});
  launch.prelude(
      text("{}\n#line 1 \"opencl_source\"\n{}\n", function.definitions, function.source));
  std::string operands;
  for (int i = 0; const Value& input : node.inputs) {
    if (!input) continue;
    launch.input(text("hunch_input{}", i), input);
    operands += text(", hunch_input{}_pointer", i++);
  }
  for (int i = 0; const Value& output : node.outputs) {
    launch.output(text("hunch_output{}", i), output);
    operands += text(", hunch_output{}_pointer", i++);
  }
  launch.define("OPERANDS", operands);
  launch.run_items(function.items, 100);
}

}  // namespace

Candidates custom_candidates() {
  return {{&custom_primitive(false), bind_function, has_function},
          {&custom_primitive(true), bind_function, has_function}};
}

}  // namespace hunch::opencl
