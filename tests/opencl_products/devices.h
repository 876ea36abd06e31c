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

/// The device's own kind, which for Oclgrind is a GPU. With HUNCH_TEST_EVERY_POSE set, both kinds.
std::vector<Pose> main_poses();
/// The same, but Oclgrind also takes the kernels for CPUs.
std::vector<Pose> variant_poses();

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
