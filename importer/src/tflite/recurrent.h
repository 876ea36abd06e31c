// What the bidirectional operators share.
#pragma once

#include "tflite/operation.h"

namespace hunch::tflite {

/// Which input the backward direction reads: the auxiliary one if there is one, and else the first.
/// Throws if the auxiliary input has weights of its own.
int backward_input(const Operation& op, int auxiliary, int auxiliary_weights);

void set_directions(Operation& op, const Term& forward, const Term& backward, bool merged);

}  // namespace hunch::tflite
