// What convolutions, products and recurrent cells share.
#pragma once

#include "tflite/operation.h"

namespace hunch::tflite {

/// Input `index`, which multiplies a tensor of `x_type`.
FileTensor weights_of(const Operation& op, int index, DataType x_type);

/// The real numbers of an optional input that is added to sums of `x` times `weights`.
Term bias_of(const Operation& op, int index, const FileTensor& x, const FileTensor& weights);

/// Which input the backward direction reads: the auxiliary one if there is one, and else the first.
/// Throws if the auxiliary input has weights of its own.
int backward_input(const Operation& op, int auxiliary, int auxiliary_weights);

void set_directions(Operation& op, const Term& forward, const Term& backward, bool merged);

}  // namespace hunch::tflite
