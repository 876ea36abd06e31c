// Custom layers whose functions are C's.
#include <algorithm>

#include "bindings/c/objects.h"
#include "hunch/custom_layer.h"
#include "internal.h"

using namespace hunch;
using namespace hunch::capi;

namespace {

using Views = std::array<hunch_view, max_custom_operands>;

struct Callbacks {
  ~Callbacks() {
    if (registered && layer.release) layer.release(layer.user);
  }

  hunch_custom_layer layer{};
  bool registered = false;
};

const hunch_layer* opaque(const Layer& layer) {
  return reinterpret_cast<const hunch_layer*>(&layer);
}

void check(hunch_status status, const char* message) {
  if (status == HUNCH_OK) return;
  const bool known = status >= HUNCH_INVALID_ARGUMENT && status <= HUNCH_DEVICE;
  fail(known ? static_cast<ErrorCode>(status) : ErrorCode::invalid_argument, "{}",
       message ? message : text("its callback returned status {}", status));
}

void find_shapes(const hunch_custom_layer& custom, CustomShapes& shapes) {
  Views inputs{};
  Views outputs{};
  std::ranges::transform(shapes.inputs, inputs.begin(), [](const TensorSpec& input) {
    return from_view({input.type, input.shape, nullptr});
  });
  hunch_custom_shapes asked{.layer = opaque(shapes.layer),
                            .inputs = inputs.data(),
                            .outputs = outputs.data(),
                            .input_count = static_cast<int32_t>(shapes.inputs.size()),
                            .output_count = static_cast<int32_t>(shapes.outputs.size()),
                            .tiles = shapes.tiles,
                            .tile_ns = shapes.tile_time.count()};
  const hunch_status status = custom.shapes(&asked, custom.user);
  check(status, asked.message);
  for (size_t i = 0; i < shapes.outputs.size(); ++i) {
    const TensorView output = to_view(&outputs[i], "output");
    shapes.outputs[i] = {output.type, output.shape};
  }
  shapes.tiles = asked.tiles;
  shapes.tile_time = std::chrono::nanoseconds(asked.tile_ns);
  shapes.scratch_bytes = asked.scratch_bytes;
  shapes.serial = asked.serial != 0;
  shapes.batched = asked.batched != 0;
  shapes.opencl_items = asked.opencl_items;
  shapes.opencl_definitions = or_empty(asked.opencl_definitions);
}

void run_kernel(const hunch_custom_layer& custom, const CustomCall& call) {
  Views inputs;
  Views outputs;
  std::array<void*, max_custom_operands> output_data{};
  std::ranges::transform(call.inputs, inputs.begin(), from_view);
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const auto& output = call.outputs[i];
    outputs[i] = from_view({output.type, output.shape, output.data});
    output_data[i] = output.data;
  }
  hunch_custom_call converted{.layer = opaque(call.layer),
                              .inputs = inputs.data(),
                              .outputs = outputs.data(),
                              .output_data = output_data.data(),
                              .input_count = static_cast<int32_t>(call.inputs.size()),
                              .output_count = static_cast<int32_t>(call.outputs.size()),
                              .first_tile = call.first_tile,
                              .end_tile = call.end_tile,
                              .tiles = call.tiles,
                              .scratch = call.scratch.data(),
                              .scratch_bytes = call.scratch.size()};
  const hunch_status status = custom.kernel(&converted, custom.user);
  check(status, converted.message);
}

TensorView attribute_view(const AttributeValue& value, const char* name) {
  if (const auto* number = std::get_if<int64_t>(&value)) return {number, {}};
  if (const auto* number = std::get_if<float>(&value)) return {number, {}};
  if (const auto* list = std::get_if<std::vector<int64_t>>(&value))
    return {list->data(), {std::ssize(*list)}};
  if (const auto* list = std::get_if<std::vector<float>>(&value))
    return {list->data(), {std::ssize(*list)}};
  if (const auto* word = std::get_if<std::string>(&value))
    return {DataType::uint8, {std::ssize(*word)}, word->c_str()};
  if (const auto* tensor = std::get_if<Tensor>(&value)) return *tensor;
  fail(ErrorCode::unsupported,
       "attribute '{}' is a graph or a list of strings, which C cannot read", name);
}

}  // namespace

hunch_status hunch_layer_attribute(const hunch_layer* layer, const char* name, hunch_view* value) {
  return call(__func__, [&] {
    hunch_view& view = result(value, "value");
    const auto& found = *reinterpret_cast<const Layer*>(required(layer, "layer"));
    if (const AttributeValue* attribute = found.find_attribute(required(name, "name"))) {
      view = from_view(attribute_view(*attribute, name));
    }
  });
}

hunch_status hunch_custom_layer_init(hunch_custom_layer* layer, size_t size) {
  return init_options(__func__, layer, size, {});
}

hunch_status hunch_register_layer(hunch_context context, const hunch_custom_layer* layer) {
  return call(__func__, [&] {
    Context& target = get<ContextObject>(context).context;
    const auto callbacks = std::make_shared<Callbacks>();
    const hunch_custom_layer& custom = callbacks->layer =
        read_options(required(layer, "layer"), {});
    required(custom.shapes, "shapes");
    required(custom.kernel, "kernel");
    unwrap(target.register_layer({.domain = or_empty(custom.domain),
                                  .type = required(custom.type, "type"),
                                  .shapes =
                                      [callbacks](CustomShapes& shapes) {
                                        return guarded(
                                            [&] { find_shapes(callbacks->layer, shapes); });
                                      },
                                  .kernel =
                                      [callbacks](const CustomCall& work) {
                                        return guarded([&] { run_kernel(callbacks->layer, work); });
                                      },
                                  .opencl_source = or_empty(custom.opencl_source)}));
    callbacks->registered = true;
  });
}
