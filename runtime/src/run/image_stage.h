// What a conversion at the edge of a run is on any back end.
#pragma once

#include "image/conversion.h"
#include "run/stage.h"

namespace hunch {

/// Where a conversion's pixels are.
struct Pixels {
  enum class Kind { host, buffer, image };

  Kind kind = Kind::host;
  ImageView view;  // on the device, `data` is only a base for offsets
  DeviceMemory memory;
  size_t offset = 0;
  std::shared_ptr<const void> owner;  // of pixels that are Hunch's own copy
};

/// "input 'image'"
std::string describe_port(const Port& port, bool is_input);

/// Keeps the request and not the kernel's arguments, since the tensor may move between runs.
class ImageStage : public Stage {
 public:
  ImageStage(const Port& port, bool is_input)
      : is_input_(is_input), port_(describe_port(port, is_input)) {}

  /// If this throws, nothing has changed.
  virtual void make_room(const Pixels& /*pixels*/) {}
  /// `overrides` are the options of the call, which apply over those of `port`.
  void set(Pixels pixels, Layout layout, const Port& port, const TextureOptions& overrides);
  void follow(const Port& port) override;
  bool writes_real_values() const override;
  std::unique_ptr<Stage> on_host(const Port& port) const override;
  void unbind() override {
    pixels_.memory = {};
    pixels_.owner.reset();
  }
  /// What keeps the pixels alive until the stage is set again or unbound.
  std::shared_ptr<const void>& pixel_owner() { return pixels_.owner; }

 protected:
  /// Between these two, in the stage's direction. Errors name the port.
  Conversion convert(const ImageView& image, const TensorView& tensor) const;
  const char* step_name() const { return is_input_ ? "image to tensor" : "tensor to image"; }

  bool is_input_;
  std::string port_;  // described; the stage outlives a model that is reloaded
  Pixels pixels_;
  TextureOptions options_;  // the port's, with the overrides
  Plan plan_;

 private:
  Layout layout_ = Layout::unspecified;
  TextureOptions overrides_;
  Quantization quantization_;
  DataType type_ = DataType::undefined;  // as the port declares it
};

class HostImageStage final : public ImageStage {
 public:
  HostImageStage(const Port& port, bool is_input);
  Plan& plan_for(const Held& tensor) override;

 private:
  Conversion conversion_;
};

}  // namespace hunch
