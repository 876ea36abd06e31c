// cl_khr_gl_sharing: a context that can use the textures of OpenGL's.
#pragma once

#include <optional>

#include "backends/opencl/device.h"
#include "run/device_access.h"

namespace hunch::opencl {

/// An OpenGL context, as OpenCL's properties name it.
struct GlContext {
  cl_context_properties context = 0;
  cl_context_properties display_property = 0;
  cl_context_properties display = 0;
};

/// The calling thread's, if it has one.
std::optional<GlContext> current_gl_context();
/// Whether the device is the one that draws for `gl`, and can share with it.
bool draws_for(const Api& api, const DeviceInfo& device, const GlContext& gl);
/// Null if the device cannot share with `gl`.
cl_context create_shared_context(const Api& api, const DeviceInfo& device, const GlContext& gl);

/// An OpenGL texture as an OpenCL image.
class ClSharedTexture final : public SharedTexture {
 public:
  /// Throws if the driver will not share it.
  ClSharedTexture(const Device& device, uint32_t target, uint32_t texture);

  DeviceMemory make_twin() const override;
  void copy(bool to_twin, void* memory) const override;

 private:
  const Device& device_;
  Handle<cl_mem> image_;
  /// The workers' queue may hold long runs, which drawing must not wait for.
  Handle<cl_command_queue> queue_;
  size_t size_[3] = {0, 0, 1};
};

}  // namespace hunch::opencl
