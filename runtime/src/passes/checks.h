// Checks of a model that need no run: its structure, its shapes at made-up sizes, and its labels.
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

/// The output's shape when every dynamic dimension of the inputs is `size`. Nothing if the model
/// does not work at that size, or if only a run can tell.
std::optional<Shape> trial_shape(const Model& model, const Port& output, int64_t size);

/// Tries `layers` at a few sizes, and gives the findings of the trial that gets furthest.
std::vector<Finding> check_shapes(const std::vector<const Layer*>& layers,
                                  const std::vector<ExampleInput>& examples, const Limits& limits);

/// Throws if `output` holds scores for another number of classes than `count`. An output that holds
/// the numbers of classes takes any count.
void check_labels(const Model& model, const Port& output, size_t count);

}  // namespace hunch
