// Copies one model's layers into another.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Adds the layers of `source` but its Inputs and Outputs to `target`, with `prefix` before their
/// names. `inputs` are the tensors of `target` that take the place of its inputs. Returns those
/// that its outputs became. Throws if a declared element type differs or an output has no source.
std::vector<OutputSlot*> graft(Model& target, const Model& source,
                               const std::vector<OutputSlot*>& inputs, std::string_view prefix);

}  // namespace hunch
