// The step that calls a custom layer's kernel.
#pragma once

#include "layers/custom.h"
#include "plan/binder.h"

namespace hunch {

void bind_custom(Binder& binder, const Node& node);

/// For a step that has reported a fault: the error of its custom kernel, if it has one. The step is
/// then ready to run again.
std::optional<Error> take_custom_error(const Step& step);

}  // namespace hunch
