// Every family of layer types, one to a source file. They are listed here by hand because static
// linking drops objects that register themselves.
#pragma once

#include "layers/lowering.h"

namespace hunch {

struct Family {
  const char* name;
  LayerRows (*rows)();
};

LayerRows control_layers();

inline constexpr Family families[] = {
    {"control", control_layers},
};

}  // namespace hunch
