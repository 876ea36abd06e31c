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
#include "hunch/texture.h"

namespace hunch {

enum class DeviceKind { gpu, accelerator, cpu };

/// "gpu", "accelerator", "cpu"
const char* to_string(DeviceKind kind);

struct DeviceInfo {
  std::string name;
  std::string vendor;
  std::string platform;
  std::string version;  // "OpenCL 1.2 ..."
  std::string driver;
  DeviceKind kind = DeviceKind::gpu;
  uint64_t memory_bytes = 0;
  int compute_units = 0;
  bool float64 = false;     // without it, such layers fall back to the CPU
  bool gl_sharing = false;  // cl_khr_gl_sharing
  void* device = nullptr;   // cl_device_id
  /// From `Context::opencl_device` only, and alive as long as that context or one of its workers.
  void* context = nullptr;  // cl_context
  void* queue = nullptr;    // cl_command_queue
};

/// Every device of OpenCL 1.2 or later that can build programs: discrete GPUs, then integrated
/// ones, then the rest. Fails, with the cause, if there is none.
Result<std::vector<DeviceInfo>> opencl_devices();

/// A `cl_mem` buffer, from `offset` bytes on. A tensor's offset is a multiple of 64.
struct DeviceBuffer {
  void* buffer = nullptr;
  size_t offset = 0;
};

/// Dense and row-major.
struct DeviceTensor {
  DeviceTensor() = default;
  DeviceTensor(DeviceBuffer data, DataType type, const Shape& shape)
      : data(data), type(type), shape(shape) {}

  DeviceBuffer data;
  DataType type = DataType::undefined;
  Shape shape;
};

/// A `cl_mem` that is a 2-D image, which knows its size and format, or a buffer of pixels.
struct DeviceImage {
  void* memory = nullptr;
  /// For a buffer, as in ImageView. NV12's second plane follows the first.
  int width = 0;
  int height = 0;
  PixelFormat format = PixelFormat::rgba8;
  size_t pitch = 0;
  size_t offset = 0;
  YuvEncoding yuv = YuvEncoding::bt601;
};

}  // namespace hunch
