#include "backends/gpu/bind/product_launch.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "backends/cpu/windows.h"
#include "backends/gpu/map_source.h"

namespace hunch::gpu {
namespace {

/// A running float32 sum of this many equal terms is off by less than 1e-4.
constexpr int64_t most_plain_terms = 4096;

/// An absent residual is never read, but the parameters must be there.
const Value& residual_or_result(const Node& node) {
  const Value& residual = node.inputs[kernels::product_residual];
  return residual ? residual : node.outputs[0];
}

}  // namespace

bool runs_serially(const GpuBackend& backend) {
  return backend.device.info().kind == DeviceKind::cpu;
}

int product_lanes(const GpuBackend& backend) {
  const auto native =
      static_cast<unsigned>(std::clamp(backend.device.limits().float_vector, 4, 16));
  return runs_serially(backend) ? static_cast<int>(std::bit_floor(native)) : 4;
}

int panel_columns(const GpuBackend& backend) {
  // A register tile's width, or a GPU's cache line.
  return runs_serially(backend) ? 2 * product_lanes(backend) : 32;
}

Dim step_along(const Value& value, int axis) {
  return value.dim(axis).is(1) ? 1 : value.stride(axis);
}

bool has_whole_vectors(const GpuBackend& backend, const Value& value, int axis, Dim run) {
  const int lanes = product_lanes(backend);
  if (!value.stride(axis).is(1) || !run.is_static() || run.planned() % lanes != 0) return false;
  if (runs_serially(backend)) return true;
  for (int other = 0; other < value.rank(); ++other) {
    if (other != axis && !value.dim(other).is(1) && !same(value.stride(other) % lanes, 0)) {
      return false;
    }
  }
  return same(value.offset % lanes, 0);
}

void add_product_operands(Launch& launch, Sketch& sketch, const Node& node, int channel_axis,
                          int64_t terms) {
  using namespace kernels;
  const GpuBackend& backend = backend_of(sketch);
  const auto define_storage = [&](const char* name, const Value& value) {
    launch.define(text("{}_STORAGE", name),
                  sketch.buffer(value).type == DataType::float16 ? "half" : "float");
  };
  const auto add_input = [&](const char* name, const Value& value, int axis) {
    launch.input(name, value);
    launch.number(text("{}_step", name), step_along(value, axis));
    define_storage(name, value);
  };
  const Value& weights = node.inputs[product_weights];
  add_input("data", node.inputs[product_data], channel_axis);
  add_input("weights", weights, -1);
  add_input("bias", node.inputs[product_bias], 0);
  add_input("slope", node.inputs[product_slope], 0);
  add_input("residual", residual_or_result(node), channel_axis);
  launch.output("out", node.outputs[0]);
  define_storage("out", node.outputs[0]);
  launch.number("weights_panel", weights.stride(-3));
  launch.number("weights_k", weights.stride(-2));
  launch.define("PACKED", sketch.buffer(weights).packed);
  launch.define("DEEP", terms > most_plain_terms);
  launch.define("PANEL", panel_columns(backend));
  launch.define("LANES", product_lanes(backend));
  launch.define("ALIGNS", !runs_serially(backend));

  const Epilogue epilogue = node.epilogue ? *node.epilogue : Epilogue{};
  launch.number("adds_residual", node.inputs[product_residual] ? 1 : 0);
  launch.real("low", epilogue.clamps ? epilogue.low : -INFINITY);
  launch.real("high", epilogue.clamps ? epilogue.high : INFINITY);
  define_map(launch, "EPILOGUE", epilogue.program, product_lanes(backend));
}

void add_product_window(Launch& launch, const Node& node) {
  const auto [y, x] = axes_of(node);
  for (const auto& [name, axis] : {std::pair{'y', y}, {'x', x}}) {
    launch.number(text("kernel_{}", name), axis.kernel);
    launch.number(text("stride_{}", name), axis.stride);
    launch.number(text("dilation_{}", name), axis.dilation);
    launch.number(text("pad_{}", name), axis.pad_before);
  }
  launch.number("height", y.input);
  launch.number("width", x.input);
  launch.number("out_height", y.output);
  launch.number("out_width", x.output);
  const auto add_strides = [&](const char* name, const Value& image) {
    launch.number(text("{}_image", name), image.stride(0));
    launch.number(text("{}_y", name), image.rank() > 3 ? image.stride(2) : 0);
    launch.number(text("{}_x", name), image.stride(-1));
  };
  add_strides("data", node.inputs[kernels::product_data]);
  add_strides("residual", residual_or_result(node));
  add_strides("out", node.outputs[0]);
}

double epilogue_operations(const Node& node) {
  return 8 + (node.epilogue ? map_operations(node.epilogue->program) : 0);
}

}  // namespace hunch::gpu
