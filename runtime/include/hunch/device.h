// A GPU, and the game's own buffers and images on it. opencl.h says how to use them.
#pragma once

#include "hunch/texture.h"
#include "hunch/xlib_names.h"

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
