// Edits that add several layers to a model at once.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// Adds the layers of `source` but its Inputs and Outputs to `target`, with `prefix` before their
/// names. `inputs` are the tensors of `target` that take the place of its inputs. Returns those
/// that its outputs became. Throws if a declared element type differs or an output has no source.
std::vector<OutputSlot*> graft(Model& target, const Model& source,
                               const std::vector<OutputSlot*>& inputs, std::string_view prefix);

/// The real values of `source`, whose integers are of `type`, under the quantisation `to`. The
/// names of the new layers begin with `name`. Throws a Failure.
OutputSlot& add_rescaling(Model& model, const std::string& name, OutputSlot& source, DataType type,
                          const Quantization& from, const Quantization& to);

}  // namespace hunch
