// Attention whose keys and values are summed into a matrix of fixed size.
#pragma once

#include "kernels/primitives.h"

namespace hunch::kernels {

/// For each token: state = decay * state + key x value, and out = scale * query . state. With beta,
/// the value is first replaced by beta * (value - key . (decay * state)).
///
/// Inputs: queries [B, T, H, G, K], keys [B, T, H, K], values [B, T, H, V], the past state
/// [B, H, K, V], decay [B, T, H, K], and optionally beta [B, T, H]. Outputs: [B, T, H, G, V] and
/// the state. Parameters: the scale, as a double. Serial; a unit is one column of one head's state
/// at one of T + 1 steps, of which the first loads the past.
extern const Primitive linear_attention;

}  // namespace hunch::kernels
