// Checks all of a model that needs no shapes: its cycles, loose slots and attributes.
#pragma once

#include "hunch/edit.h"

namespace hunch {

class CustomRegistry;

struct Structure {
  std::vector<Finding> findings;
  /// The model's own layers that can be lowered, each after its sources.
  std::vector<const Layer*> sound;
  bool too_deep = false;
};

/// Without a registry, custom layers are reported as unchecked.
Structure check_structure(const Model& model, const CustomRegistry* registry, const Limits& limits);

}  // namespace hunch
