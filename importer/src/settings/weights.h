// Stores a model's weights in fewer bytes.
#pragma once

#include "hunch/import_settings.h"

namespace hunch {

/// Optimises `model`, and then converts its weights, those of its subgraphs too. In that order,
/// scales and biases are folded in before anything is rounded. Throws a Failure.
void optimize_and_convert_weights(Model& model, WeightFormat format, const Limits& limits);

}  // namespace hunch
