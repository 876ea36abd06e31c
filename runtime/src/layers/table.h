// Finds a layer type's row among all the families.
#pragma once

#include "layers/lowering.h"

namespace hunch {

struct LayerType {
  LayerTypeInfo info;
  void (*lower)(Lowering& lowering);
};

/// Null if there is none.
const LayerType* find_type(std::string_view name);

}  // namespace hunch
