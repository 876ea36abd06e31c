#include "ir/quantized.h"

#include "base/failure.h"
#include "ir/ops.h"
#include "ir/sketch.h"
#include "kernels/reference/quantize.h"

namespace hunch {
namespace {

Value emit_scaling(const kernels::Primitive& primitive, const Value& data, const Scaling& scaling,
                   int bits, DataType type) {
  Builder& builder = *data.builder;
  kernels::QuantizeParams params{bits};
  Dims blocks = data.shape;
  if (scaling.block > 1) {
    Dim& count = blocks[static_cast<size_t>(scaling.axis)];
    count = ceil_div(count, scaling.block);
    // A single block is the same as one parameter that is broadcast along the axis.
    if (count.is(1)) {
      count = data.dim(scaling.axis);
    } else {
      params = {bits, scaling.axis - data.rank(), scaling.block};
    }
  }
  const auto fitted = [&](const Value& value) {
    return value ? broadcast_to(value, blocks) : value;
  };
  Value result = builder.allocate(
      type, data.shape, builder.wants_vector_layouts() ? memory_order(data) : std::vector<int>());
  builder.emit({.primitive = &primitive,
                .inputs = {data, fitted(scaling.scales), fitted(scaling.zeros)},
                .outputs = {result},
                .units = result.count(),
                .unit_cost = 2},
               params);
  return result;
}

}  // namespace

Value quantize(const Value& reals, const Scaling& scaling, DataType type) {
  return emit_scaling(kernels::quantize, reals, scaling, 8 * static_cast<int>(size_of(type)), type);
}

Value dequantize(const QuantizedTensor& tensor, DataType type) {
  const Value& codes = tensor.codes;
  // Binding takes an offset for so many bytes, and a batch would add a stride in bytes.
  if (tensor.bits == 4 && (!codes.builder->is_constant(codes) || !codes.offset.is(0))) {
    fail(ErrorCode::unsupported, "codes of 4 bits must be a constant, from its first byte on");
  }
  return emit_scaling(kernels::dequantize, codes, tensor.scaling, tensor.bits, type);
}

Value repeat_blocks(const Value& parameter, const Scaling& scaling, const Dims& shape) {
  if (!parameter || scaling.block == 1) return parameter;
  const auto axis = static_cast<size_t>(scaling.axis);
  const Dim repeats = min(scaling.block, shape[axis]);
  Dims padded = parameter.shape;
  padded[axis] = padded[axis] * repeats;
  return slice(reshape(insert_axis(parameter, scaling.axis + 1, repeats), padded), scaling.axis, 0,
               shape[axis]);
}

bool is_dequantized(const Value& value) {
  Sketch& sketch = value.builder->sketch();
  const std::vector<int>& writers = sketch.buffer(value).writers;
  return !writers.empty() && sketch.node(writers[0]).is(kernels::dequantize);
}

Scaling scaling_of(const Node& node) {
  const auto& params = node.params<kernels::QuantizeParams>();
  return {node.inputs[kernels::quantize_scales], node.inputs[kernels::quantize_zeros],
          node.outputs[0].rank() + static_cast<int>(params.axis), params.block};
}

}  // namespace hunch
