// Custom layers that bring a function for the device.
#include "layers/custom.h"

#include "backends/gpu/candidates.h"
#include "graph/describe.h"

namespace hunch::gpu {
namespace {

/// Kernels count items with an int.
constexpr int64_t max_custom_items = int64_t{1} << 30;
/// What an item is taken to cost until its time has been measured.
constexpr double guessed_operations = 100;

CustomSource source_of(Sketch& sketch, const Node& node) {
  const auto& [type, answer] = node.params<CustomParams>();
  return backend_of(sketch).device.custom_source(type, answer);
}

Dim items_of(const Node& node, const CustomSource& custom) {
  if (custom.items < 0 || custom.items > max_custom_items) {
    fail(ErrorCode::invalid_model,
         "{}: the shape function should give 0 to {} work-items, but gave {}",
         describe(node.layers), max_custom_items, custom.items);
  }
  return custom.items > 0 ? node.sizes[1] * custom.items : node.outputs[0].count();
}

bool has_function(Sketch& sketch, const Node& node) {
  const CustomSource custom = source_of(sketch, node);
  return !custom.source.empty() && items_of(node, custom).planned() <= max_custom_items;
}

void bind_function(Binder& binder, const Node& node) {
  const CustomSource custom = source_of(binder.sketch(), node);
  Launch launch(binder, text("custom {}", node.params<CustomParams>().type.type), {"custom"});
  launch.prelude(custom.source);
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
  launch.run_items(items_of(node, custom), guessed_operations);
}

}  // namespace

Candidates custom_candidates() {
  return {{&parallel_custom, bind_function, has_function},
          {&serial_custom, bind_function, has_function}};
}

}  // namespace hunch::gpu
