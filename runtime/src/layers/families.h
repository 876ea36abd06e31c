// Every family of layer types, one to a source file. They are listed here by hand because static
// linking drops objects that register themselves.
#pragma once

#include "layers/lowering.h"

namespace hunch {

struct Family {
  const char* name;
  LayerRows (*rows)();
};

LayerRows activation_layers();
LayerRows arithmetic_layers();
LayerRows control_layers();
LayerRows generator_layers();
LayerRows indexing_layers();
LayerRows padding_layers();
LayerRows random_layers();
LayerRows reduction_layers();
LayerRows selection_layers();
LayerRows sequence_layers();
LayerRows shape_layers();

inline constexpr Family families[] = {
    {"activation", activation_layers}, {"arithmetic", arithmetic_layers},
    {"control", control_layers},       {"generator", generator_layers},
    {"indexing", indexing_layers},     {"padding", padding_layers},
    {"random", random_layers},         {"reduction", reduction_layers},
    {"selection", selection_layers},   {"sequence", sequence_layers},
    {"shape", shape_layers},
};

}  // namespace hunch
