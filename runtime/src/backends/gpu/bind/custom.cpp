// Custom layers that bring an OpenCL function.
#include "layers/custom.h"

#include "backends/gpu/candidates.h"
#include "graph/describe.h"

namespace hunch::opencl {
namespace {

constexpr int64_t max_custom_items = int64_t{1} << 30;

Dim items_of(const Node& node) {
  const int64_t items = node.params<CustomParams>().answer.opencl_items;
  if (items < 0 || items > max_custom_items) {
    fail(ErrorCode::invalid_model,
         "{}: the shape function should give 0 to {} OpenCL items, but gave {}",
         describe(node.layers), max_custom_items, items);
  }
  return items > 0 ? node.sizes[1] * items : node.outputs[0].count();
}

bool has_function(Sketch&, const Node& node) {
  return items_of(node).planned() <= max_custom_items &&
         !node.params<CustomParams>().type.opencl_source.empty();
}

void bind_function(Binder& binder, const Node& node) {
  const auto& [type, answer] = node.params<CustomParams>();
  Launch launch(binder, text("custom {}", type.type), {"custom"});
  launch.prelude(
      text("{}\n#line 1 \"opencl_source\"\n{}\n", answer.opencl_definitions, type.opencl_source));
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
  launch.run_items(items_of(node), 100);
}

}  // namespace

Candidates custom_candidates() {
  return {{&parallel_custom, bind_function, has_function},
          {&serial_custom, bind_function, has_function}};
}

}  // namespace hunch::opencl
