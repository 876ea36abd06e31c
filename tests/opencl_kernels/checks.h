// Each check compares `opencl` with `reference`, and names the kernels that it is meant to reach.
// Sizes are small, since the same tests run under Oclgrind. Cases share programs where they can:
// one more type or rank is one more program to build.
#pragma once

#include <doctest/doctest.h>

#include "support/opencl.h"
#include "support/run_layer.h"

namespace hunch::test {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Multiples of 1/8, from -2 to 2.
Tensor noise(const Shape& shape);
/// From `low` to `high`, both included.
Tensor whole_numbers(const Shape& shape, int64_t low, int64_t high,
                     DataType type = DataType::int64);

/// `kernels` must be part of the steps that ran, written as `kernels_of` does.
void check_kernels(std::string_view kernels, const LayerCall& call, double tolerance = 1e-5);
/// The same for one plan at several sizes, as `LayerCall::rebinds`.
void check_rebinding(std::string_view kernels, const LayerCall& call,
                     const std::vector<Sizes>& sizes, double tolerance = 1e-5);
/// The run must fail with a message that holds `part`.
void check_fault(std::string_view part, const LayerCall& call);

/// Checks that `kernels` are among those that `ran`, and notes them for `has_run`.
void expect_kernels(std::string_view kernels, const std::string& ran);
/// Whether a check has expected a step whose name begins as that of this file of kernels/gpu.
bool has_run(std::string_view file);

}  // namespace hunch::test
