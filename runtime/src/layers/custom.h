// The layer that stands in for a type which the application registers, and its primitives.
#pragma once

#include "hunch/custom_layer.h"
#include "ir/sketch.h"

namespace hunch {

/// Their kernel is the game's. Parameters: CustomParams. Sizes: the tiles, and the batch or 1.
extern const kernels::Primitive parallel_custom;
extern const kernels::Primitive serial_custom;

struct CustomParams {
  const CustomLayer& type;
  /// What the type's shape function gave, without its inputs and outputs.
  CustomShapes answer;
};

inline bool is_custom(const Node& node) {
  return node.is(parallel_custom) || node.is(serial_custom);
}

/// The type and the planned shape.
TensorSpec spec_of(const Value& value);

}  // namespace hunch
