// Prints a MapProgram as a function of the kernels' language, with the meaning that the reference
// kernel gives it.
#pragma once

#include "backends/gpu/launch.h"
#include "kernels/map_program.h"

namespace hunch::gpu {

/// Defines `name(input0, input1, ...)` for the kernel, and for functions that take its PARAMETERS.
/// Inputs and the result are vectors of `width` (1, 2, 4, 8 or 16) of their `type_name`. An empty
/// program gives back its one input. Constants become arguments, so Maps that differ only in those
/// share a program.
void define_map(Launch& launch, std::string_view name, const kernels::MapProgram& program,
                int width);

/// How many inputs the defined function takes: up to the last that the program loads.
size_t map_input_count(const kernels::MapProgram& program);

/// The source of the function behind `define_map`. Its parameters are the constants, as float or
/// else as the bits of a ulong, and then the inputs.
std::string map_function(std::string_view name, const kernels::MapProgram& program, int width);

/// Roughly what one element takes.
double map_operations(const kernels::MapProgram& program);

}  // namespace hunch::gpu
