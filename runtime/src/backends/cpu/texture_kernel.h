// The texture kernel of each instruction set.
#pragma once

#include "kernels/kernel.h"

namespace hunch {

/// The one that goes with `choose_kernels`, and throws as that does.
kernels::Kernel choose_texture_kernel();

}  // namespace hunch
