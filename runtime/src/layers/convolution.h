// What the layer types built on Conv share with it.
#pragma once

#include "layers/window.h"

namespace hunch {

/// The attributes of Conv.
std::vector<AttributeInfo> conv_attributes();

/// `weights` [G * M, C, kernel...] as [G, M, C, kernel...], checked against `data` and the
/// attribute `group`.
Value grouped_weights(const Lowering& l, const Value& data, const Value& weights);

/// ONNX's Conv, under the layer's attributes. `bias` may be absent.
Value convolve(const Lowering& l, const Value& data, const Value& weights, const Value& bias);

}  // namespace hunch
