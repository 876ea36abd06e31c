// The GPU: its devices, and the game's own buffers and images on it. A worker needs none of this
// to run there.
//
//   auto worker = context.make_worker(model, {.backend = hunch::Backend::opencl,
//                                             .fallbacks = {hunch::Backend::cpu}});
//
// OpenCL is loaded when it is first needed, and its handles are plain pointers here, so a game
// needs neither its headers nor its library. Buffers and images must belong to the context's
// `cl_context`. A worker retains them while they are bound. They must not change while a run is
// under way, except through commands that are ordered with the run by the queue or by events.
#pragma once

#include "hunch/context.h"
#include "hunch/device.h"

namespace hunch {

/// Every device of OpenCL 1.2 or later that can build programs: discrete GPUs, then integrated
/// ones, then the rest. Fails, with the cause, if there is none.
Result<std::vector<DeviceInfo>> opencl_devices();

}  // namespace hunch
