#include "texture/image_stage.h"

#include "base/failure.h"
#include "cpu/texture_kernel.h"

namespace hunch {

std::string describe_port(const Port& port, bool is_input) {
  return text("{} '{}'", is_input ? "input" : "output", port.name);
}

void ImageStage::set(Pixels pixels, Layout layout, const TextureOptions& options) {
  pixels_ = std::move(pixels);
  layout_ = layout;
  options_ = options;
}

Conversion ImageStage::convert(const ImageView& image, const TensorView& tensor) const {
  const MutableImageView target{const_cast<void*>(image.data), image.width, image.height,
                                image.format, image.pitch};
  return with_context([&] { return port_; },
                      [&] {
                        return is_input_ ? convert_inward(image, tensor, layout_, options_)
                                         : convert_outward(tensor, layout_, target, options_);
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
