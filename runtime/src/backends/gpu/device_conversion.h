// The launch of the texture kernel on an OpenCL device.
#pragma once

#include "backends/gpu/command.h"
#include "kernels/gpu/texture_job.h"

namespace hunch {

/// Builds its program, unless the device has it.
opencl::Handle<cl_kernel> conversion_kernel(opencl::Device& device, DataType source,
                                            DataType target);

class DeviceConversion final : public opencl::Command {
 public:
  /// Where a conversion's image and tensor are to be said to lie, so that its pointers tell
  /// offsets.
  static std::byte* origin();

  /// Builds the program unless it was last used for the same elements. Returns the tiles.
  int64_t set(opencl::Device& device, const kernels::TextureArgs& args, DevicePlace source,
              DevicePlace target);
  void enqueue(const opencl::Submission& to, int64_t first, int64_t last,
               cl_event* event) const override;

 private:
  opencl::Handle<cl_kernel> kernel_;
  std::pair<kernels::Element, kernels::Element> elements_{};
  size_t work_group_ = 1;
  kernels::TextureJob job_{};
  void* source_ = nullptr;
  void* target_ = nullptr;
};

}  // namespace hunch
