// The launch of the texture kernel on a device.
#pragma once

#include "backends/gpu/command.h"
#include "kernels/gpu/texture_job.h"

namespace hunch::gpu {

/// Builds its program, unless the device has it.
std::unique_ptr<BuiltKernel> conversion_kernel(Driver& device, DataType source, DataType target);

class DeviceConversion final : public Command {
 public:
  /// The stand-in address of a conversion's image and tensor. The distance of a conversion's
  /// pointer from it is an offset on the device.
  static std::byte* origin();

  /// Builds the program unless it was last used for the same elements. Returns the tiles.
  int64_t set(Driver& device, const kernels::TextureArgs& args, DevicePlace source,
              DevicePlace target);
  void enqueue(const Submission& to, int64_t first, int64_t last, Event* event) const override;

 private:
  std::unique_ptr<BuiltKernel> kernel_;
  std::pair<kernels::Element, kernels::Element> elements_{};
  size_t work_group_ = 1;
  kernels::TextureJob job_{};
  void* source_ = nullptr;
  void* target_ = nullptr;
};

}  // namespace hunch::gpu
