// Layers that give quantised values another scale and zero point.
#pragma once

#include "hunch/model.h"

namespace hunch {

/// The real values of `source`, whose integers are of `type`, under the quantisation `to`. The
/// names of the new layers begin with `name`. Throws a Failure.
OutputSlot& add_rescaling(Model& model, const std::string& name, OutputSlot& source, DataType type,
                          const Quantization& from, const Quantization& to);

}  // namespace hunch
