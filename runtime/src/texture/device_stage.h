// A conversion as the first or last steps of an OpenCL worker's run.
#pragma once

#include "frame/stage.h"
#include "hunch/opencl.h"
#include "texture/device_conversion.h"

namespace hunch {

/// Where a conversion's pixels are.
struct Pixels {
  enum class Kind { host, buffer, image };

  /// Throws unless `image` is one that can be converted.
  static Pixels of(const opencl::Device& device, const DeviceImage& image, opencl::Use use);

  Kind kind = Kind::host;
  ImageView view;  // on the device, `data` is DeviceConversion::origin()
  opencl::Memory memory;
  size_t offset = 0;
};

/// The kernel works on buffers. Other pixels pass through a dense one, and the host's on their way
/// also through pinned memory.
class DeviceImageStage final : public Stage {
 public:
  DeviceImageStage(opencl::Device& device, std::string port, bool is_input);

  /// If this throws, nothing has changed.
  void make_room(const Pixels& pixels);
  void set(Pixels pixels, Layout layout, const TextureOptions& options);
  Plan& plan_for(const Held& tensor) override;
  bool needs_host() const override { return pixels_.kind == Pixels::Kind::host; }
  void unbind() override { pixels_.memory = {}; }

 private:
  class Move;
  struct RowCopy {
    const DeviceImageStage* stage;
    bool inward;
  };

  static void copy_rows(const void* args, const kernels::Env& env, int64_t first, int64_t last);
  void set_step(size_t index, int64_t tiles, const char* name);

  opencl::Device& device_;
  std::string port_;
  bool is_input_;
  Pixels pixels_;
  Layout layout_ = Layout::unspecified;
  TextureOptions options_;
  opencl::Memory dense_;
  Block pinned_;
  RowCopy copy_in_{this, true};
  RowCopy copy_out_{this, false};
  std::shared_ptr<DeviceConversion> conversion_ = std::make_shared<DeviceConversion>();
  Plan plan_;
};

}  // namespace hunch
