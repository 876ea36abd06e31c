// Holds the kernels for each kind of device against the reference, on the one device at hand.
//
// Each variant is a program to build, so a net has many outputs that share them.
#pragma once

#include <doctest/doctest.h>

#include "support/opencl.h"
#include "support/products.h"

namespace hunch::test {

/// What the device pretends to be.
enum class Pose {
  cpu,
  gpu,
  mobile,  // with no fast local memory
  minimal  // a GPU with work-groups of one item
};

/// The two families of kernels. Oclgrind takes both, and a real device its own.
std::vector<Pose> main_poses();

const Context& context_as(Pose pose);

struct Trial {
  Pose pose = Pose::gpu;
  bool every_variant = false;
  /// Exact by default: `Net::noise` leaves no rounding in sums of products.
  Tolerance tolerance = {};
  bool float16_storage = false;
  /// Further inputs for each run of a worker that is prepared for the first.
  std::vector<Inputs> runs = {{}};
};

/// Also checks that nothing fell back, and that one plan served all runs. Returns the kernels.
std::string check_products(const Net& net, const Trial& trial);

inline bool has(const std::string& kernels, std::string_view name) {
  return kernels.find(name) != std::string::npos;
}

}  // namespace hunch::test
