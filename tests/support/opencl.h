// For the suites that hunch_add_opencl_test_program makes.
#pragma once

#include "support/net.h"

namespace hunch::test {

/// One for the whole program, so that each kernel is built once. With no device the program ends:
/// as skipped, or as failed if CI=true.
const Context& opencl_context();

/// Whether the device is Oclgrind's, which is some thousand times slower than any other.
bool is_simulated();

/// Runs `net` on its inputs with `opencl` and with `reference`, and checks that they agree and that
/// no layer fell back to the CPU. Returns the kernels that ran, as `kernels_of` does.
std::string check_on_opencl(const Net& net, const Tolerance& tolerance = {1e-5},
                            WorkerOptions options = {});

}  // namespace hunch::test
