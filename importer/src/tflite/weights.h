// The learned operands of convolutions, products and recurrent cells.
#pragma once

#include "tflite/operation.h"

namespace hunch::tflite {

/// Input `index`, which multiplies a tensor of `x_type`.
FileTensor weights_of(const Operation& op, int index, DataType x_type);

/// The real numbers of an optional input that is added to sums of `x` times `weights`.
Term bias_of(const Operation& op, int index, const FileTensor& x, const FileTensor& weights);

}  // namespace hunch::tflite
