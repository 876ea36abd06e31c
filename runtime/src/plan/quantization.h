// What a back end does with `quantize` and `dequantize` nodes. Where it has a kernel that reads
// codes, it finds them behind a node's operand. The nodes that remain are expanded into Maps.
#pragma once

#include "ir/quantized.h"
#include "kernels/reference/quantize.h"
#include "plan/rewrite.h"

namespace hunch {

/// The stored numbers behind `view`, which is any view of what was dequantised, or only widened to
/// float32 from float16 or from 8 bits. The result has the shape of `view`, as a node's operands
/// would. To look behind a value that is not constant, give the running nodes.
std::optional<QuantizedTensor> find_quantized(const Value& view, const Nodes* nodes = nullptr,
                                              Uses* uses = nullptr);

/// The number that all of a constant's elements are; or `absent`, if there is no `parameter`.
std::optional<double> only_number(const Value& parameter, double absent);

/// Before fusion: turns each `quantize` and `dequantize` node into Maps.
void expand_quantization(Builder& builder, Nodes& nodes);

}  // namespace hunch
