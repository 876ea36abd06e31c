#include "run/image_stage.h"

#include "base/failure.h"
#include "image/image_shape.h"
#include "image/options.h"
#include "platform/instruction_sets.h"

namespace hunch {

std::string describe_port(const Port& port, bool is_input) {
  return text("{} '{}'", is_input ? "input" : "output", port.name);
}

void ImageStage::set(Pixels pixels, Layout layout, const Port& port,
                     const TextureOptions& overrides) {
  pixels_ = std::move(pixels);
  overrides_ = overrides;
  follow(port);
  layout_ = layout;
}

void ImageStage::follow(const Port& port) {
  quantization_ = port.descriptor.quantization();
  type_ = port.descriptor.data_type();
  options_ = port.texture_with(overrides_);
  // An input keeps the shape that it was set with, and so its layout.
  if (!is_input_) layout_ = expected_layout(port.descriptor, options_);
}

bool ImageStage::writes_real_values() const { return quantizes(options_, type_, quantization_); }

std::unique_ptr<Stage> ImageStage::on_host(const Port& port) const {
  if (pixels_.kind != Pixels::Kind::host) return nullptr;
  auto stage = std::make_unique<HostImageStage>(port, is_input_);
  stage->set({.view = pixels_.view, .owner = pixels_.owner}, layout_, port, overrides_);
  return stage;
}

Conversion ImageStage::convert(const ImageView& image, const TensorView& tensor) const {
  const MutableImageView target{const_cast<void*>(image.data), image.width, image.height,
                                image.format, image.pitch};
  return with_context(
      [&] { return port_; },
      [&] {
        return is_input_ ? convert_inward(image, tensor, layout_, options_, quantization_)
                         : convert_outward(tensor, layout_, target, options_, quantization_);
      });
}

HostImageStage::HostImageStage(const Port& port, bool is_input) : ImageStage(port, is_input) {
  plan_.steps.push_back({choose_texture_kernel(), &conversion_.args});
  plan_.info.push_back({step_name()});
}

Plan& HostImageStage::plan_for(const Held& tensor) {
  conversion_ = convert(
      pixels_.view, {tensor.type, tensor.shape, is_input_ ? tensor.storage.data() : tensor.data});
  plan_.steps[0].tiles = conversion_.tiles;
  plan_.steps[0].tile_ns = conversion_.tile_ns;
  plan_.info[0].shape = tensor.shape;
  plan_.estimated_ns = static_cast<double>(conversion_.tiles) * conversion_.tile_ns;
  return plan_;
}

}  // namespace hunch
