// A conversion as the first or last steps of a GPU worker's run.
#pragma once

#include "backends/gpu/device_conversion.h"
#include "run/image_stage.h"

namespace hunch::gpu {

/// Throws unless `image` is one that can be converted.
Pixels retain_pixels(const Driver& device, const DeviceImage& image, Use use);

/// The kernel works on buffers. Other pixels pass through a dense one, and the host's on their way
/// also through pinned memory.
class DeviceImageStage final : public ImageStage {
 public:
  DeviceImageStage(Driver& device, const Port& port, bool is_input);

  void make_room(const Pixels& pixels) override;
  Plan& plan_for(const Held& tensor) override;
  bool needs_host() const override { return pixels_.kind == Pixels::Kind::host; }

 private:
  class Move;
  struct RowCopy {
    const DeviceImageStage* stage;
    bool inward;
  };

  static void copy_rows(const void* args, const kernels::Env& env, int64_t first, int64_t last);
  void set_step(size_t index, int64_t tiles, const char* name);

  Driver& device_;
  DeviceMemory dense_;
  Block pinned_;
  RowCopy copy_in_{this, true};
  RowCopy copy_out_{this, false};
  std::shared_ptr<DeviceConversion> conversion_ = std::make_shared<DeviceConversion>();
};

}  // namespace hunch::gpu
