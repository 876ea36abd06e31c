// Quantised tensors. Lowerings make them with these functions, and a back end either absorbs their
// nodes or has them expanded into Maps: see plan/quantization.h.
#pragma once

#include "ir/builder.h"

namespace hunch {

/// How a tensor's codes stand for real numbers: (code - zero) * scale.
struct Scaling {
  /// Each is optional, and broadcasts to the tensor's shape with `axis` counted in blocks.
  Value scales;
  Value zeros;
  int axis = 0;
  int64_t block = 1;  // how many neighbours along `axis` share a scale and a zero point
};

struct QuantizedTensor {
  Value codes;
  Scaling scaling;
  /// Constant int8 or uint8 weights may have 4. Two codes then share a byte, and the offset and
  /// strides of `codes` count codes, so it must not be given to any other operation.
  int bits = 8 * static_cast<int>(size_of(codes.type));
};

/// round(reals / scale) + zero, saturated to the integer `type`.
Value quantize(const Value& reals, const Scaling& scaling, DataType type);

/// As float32 or float64, which must be the scales' type too; or without scales, as int32.
Value dequantize(const QuantizedTensor& tensor, DataType type);

/// Whether `value` is a view of what `dequantize` gave.
bool is_dequantized(const Value& value);

/// `parameter`, the scales or zero points of a tensor of `shape`, with an element for each of the
/// tensor's along the axis of the blocks.
Value repeat_blocks(const Value& parameter, const Scaling& scaling, const Dims& shape);

/// The scaling of a `quantize` or `dequantize` node.
Scaling scaling_of(const Node& node);

}  // namespace hunch
