// Holds the vector kernels of every target that this processor runs against the reference.
#pragma once

#include <doctest/doctest.h>

#include "base/format.h"
#include "support/products.h"
#include "support/run_layer.h"

namespace hunch::test {

/// Around one, two and more whole vectors of 4, 8 and 16 lanes.
inline constexpr int64_t vector_edges[] = {1,  2,  3,  4,  5,  7,  8,  9, 15,
                                           16, 17, 31, 32, 33, 49, 64, 67};

struct Expectation {
  std::string_view kernel;  // must run
  /// Exact by default: `Net::noise` leaves no rounding in sums of products.
  Tolerance tolerance = {};
  std::string_view absent = {};  // a kernel that must not run
  /// The size of an output depends on the data, so the worker allocates it.
  bool is_trimmed = false;
};

/// Checks the outputs of a whole run and of one in the smallest slices, with all memory fenced, and
/// that no reference kernel took part. Returns the most slices that a run took.
int compare(const Net& net, const Expectation& expected);

/// The same for each of `runs` in turn, on a worker prepared for the shapes of the first.
void compare_rebound(const Net& net, const std::vector<Inputs>& runs, const Expectation& expected);

}  // namespace hunch::test
