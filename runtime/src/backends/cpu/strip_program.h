// Compiles a Map's program for the vector kernel.
#pragma once

#include "kernels/cpu/map_args.h"
#include "plan/binder.h"

namespace hunch {

/// `inputs` and `output` are the types in which the operands are stored. Returns the scratch that
/// the program needs.
size_t bind_program(Binder& binder, kernels::StripProgram& target,
                    const kernels::MapProgram& program, std::span<const kernels::Element> inputs,
                    kernels::Element output);

}  // namespace hunch
