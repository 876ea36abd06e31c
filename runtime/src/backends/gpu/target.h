// The OpenCL back end's part in planning: which nodes the device takes, how their weights are
// packed, and how they are bound.
#pragma once

#include "ir/builder.h"
#include "plan/binder.h"
#include "plan/rewrite.h"

namespace hunch::opencl {

class Device;
struct Choice;
class DeviceConstants;

/// One worker's.
struct Target {
  Device& device;
  /// The Program's.
  std::shared_ptr<DeviceConstants> constants;
  bool float16_storage = false;
  /// The device's, or less once a kernel has turned out not to run with that many.
  mutable int max_work_group = 1;
  /// While tuning: every choice takes this variant, if it has that many.
  int trial = -1;
  mutable int most_variants = 0;

  /// Which of `variants`, that all fit the device, to use for `problem`: the one that tuning found
  /// the fastest, or else the first. Both are stored, so they should name all that decides speed,
  /// such as "gemm 64 256 128" and "8x4 of 16x16". Give the result to `Launch::tuned_by`.
  Choice choose(std::string problem, const std::vector<std::string>& variants) const;
};

/// Thrown after `max_work_group` was lowered.
struct PlanAgain {};

std::shared_ptr<DeviceConstants> make_device_constants();

/// Whether the device will run `node`.
bool takes(Sketch& sketch, const Node& node);
bool takes(const Sketch& sketch, const kernels::MapProgram& program);
/// Whether it is a MatMul or Conv whose kernel has an epilogue.
bool takes_epilogue(Sketch& sketch, const Node& node);

/// As the CPU's `pack_weights`.
void pack_nodes(Builder& builder, Nodes& nodes);
/// With `float16_storage`, changes the type of the buffers around products.
void halve_storage(Sketch& sketch, const Nodes& nodes);
/// Lays the arena out, and adds the steps of all nodes and the transfers around them.
void bind_plan(Binder& binder, const Nodes& nodes);

}  // namespace hunch::opencl
