// The vector kernels are compiled once for each instruction set. This picks one.
#pragma once

#include "kernels/cpu/probes.h"
#include "kernels/kernel.h"

namespace hunch {

namespace kernels {
struct KernelSet;
}

/// The kernels for this processor, or the ones that HUNCH_CPU_TARGET names. Throws if it names ones
/// that cannot run here.
const kernels::KernelSet& choose_kernels();
const char* name_of(const kernels::KernelSet& kernels);

/// The texture kernel that goes with `choose_kernels`. It throws as that does.
kernels::Kernel choose_texture_kernel();
/// The same for the loops that time the machine.
const kernels::Probes& choose_probes();

}  // namespace hunch
