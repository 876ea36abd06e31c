// The MatMuls and Convs that the tuned kernels do not take: those of integers or float64, and
// windows over three or more axes.
#include "backends/gpu/bind/product_launch.h"

namespace hunch::gpu {
namespace {

void add_plain_operands(Launch& launch, Sketch& sketch, const Node& node) {
  launch.input("data", node.inputs[kernels::product_data]);
  launch.input("weights", node.inputs[kernels::product_weights]);
  launch.input("bias", node.inputs[kernels::product_bias]);
  launch.output("out", node.outputs[0]);
  const DataType type = sketch.buffer(node.outputs[0]).type;
  launch.define("Sum", is_floating_point(type) ? type_name(type)
                       : size_of(type) == 8    ? "ulong"
                                               : "uint");
}

}  // namespace

void bind_plain_matmul(Binder& binder, const Node& node) {
  const Value& out = node.outputs[0];
  Value data = node.inputs[kernels::product_data];
  Value weights = node.inputs[kernels::product_weights];
  const Value& bias = node.inputs[kernels::product_bias];
  const Dim depth = data.dim(-1);
  Launch launch(binder, "plain matmul", {"plain_matmul"});
  add_plain_operands(launch, binder.sketch(), node);
  launch.number("depth", depth);
  launch.number("data_step", data.stride(-1));
  launch.number("weights_step", weights.stride(-2));
  // Where each result's row and column begin.
  data.strides.back() = weights.strides.end()[-2] = 0;
  const Loops loops = make_loops({out, data, weights, bias ? broadcast_to(bias, out.shape) : bias},
                                 memory_order(out));
  launch.run_items(launch.loops("all", loops, {"out", "data", "weights", "bias"}),
                   4 * static_cast<double>(depth.planned() + 1));
}

void bind_plain_conv(Binder& binder, const Node& node) {
  const Value& out = node.outputs[0];
  const Value& data = node.inputs[kernels::product_data];
  const Value& weights = node.inputs[kernels::product_weights];
  const Value& bias = node.inputs[kernels::product_bias];
  const auto& window = node.params<kernels::Window>();
  Launch launch(binder, "plain conv", {"plain_conv"});
  add_plain_operands(launch, binder.sketch(), node);
  std::string each_axis;
  for (auto axis = static_cast<int>(window.rank); axis-- > 0;) {
    each_axis += text(" apply({})", axis);
    const std::pair<const char*, Dim> numbers[] = {
        {"kernel", window.kernel[axis]},        {"stride", window.stride[axis]},
        {"dilation", window.dilation[axis]},    {"pad", node.sizes[static_cast<size_t>(axis)]},
        {"extent", data.dim(2 + axis)},         {"outputs", out.dim(2 + axis)},
        {"data_stride", data.stride(2 + axis)}, {"weights_stride", weights.stride(3 + axis)},
        {"out_stride", out.stride(2 + axis)}};
    for (const auto& [name, value] : numbers) launch.number(text("{}{}", name, axis), value);
  }
  launch.define("EACH_AXIS(apply)", each_axis);
  const Dim taps = product(std::span(weights.shape).subspan(3));
  const std::pair<const char*, Dim> numbers[] = {{"taps", taps},
                                                 {"channels", out.dim(1)},
                                                 {"group_outputs", weights.dim(1)},
                                                 {"inputs", weights.dim(2)},
                                                 {"data_image", data.stride(0)},
                                                 {"data_step", data.stride(1)},
                                                 {"weights_group", weights.stride(0)},
                                                 {"weights_output", weights.stride(1)},
                                                 {"weights_step", weights.stride(2)},
                                                 {"bias_step", bias ? bias.stride(0) : 0},
                                                 {"out_image", out.stride(0)},
                                                 {"out_step", out.stride(1)}};
  for (const auto& [name, value] : numbers) launch.number(name, value);
  launch.run_items(out.count(), 4 * static_cast<double>(taps.planned()) *
                                    static_cast<double>(weights.dim(2).planned() + 8));
}

}  // namespace hunch::gpu
