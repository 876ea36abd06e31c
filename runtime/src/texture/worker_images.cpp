// Conversions as the first and last steps of a worker's run.
#include "base/failure.h"
#include "cpu/texture_kernel.h"
#include "frame/worker_state.h"
#include "texture/checks.h"
#include "texture/conversion.h"
#include "texture/image_shape.h"

namespace hunch {
namespace {

/// Keeps the request and not the kernel's arguments, since the tensor may move between runs.
class ImageStage final : public Stage {
 public:
  ImageStage(const Port& port, bool is_input)
      : port_(describe_port(port, is_input)), is_input_(is_input) {
    plan_.steps.push_back({choose_texture_kernel(), &conversion_.args});
    plan_.info.push_back({is_input ? "image to tensor" : "tensor to image"});
  }

  static ImageStage& in(std::unique_ptr<Stage>& place, const Port& port, bool is_input) {
    if (dynamic_cast<ImageStage*>(place.get()) == nullptr) {
      place = std::make_unique<ImageStage>(port, is_input);
    }
    return static_cast<ImageStage&>(*place);
  }

  void set(const ImageView& image, Layout layout, const TextureOptions& options) {
    image_ = image;
    layout_ = layout;
    options_ = options;
  }

  Plan& plan_for(const Held& tensor) override {
    const auto describe = [&] { return port_; };
    conversion_ = with_context(describe, [&] {
      if (is_input_) {
        const TensorView target(tensor.type, tensor.shape, tensor.storage.data());
        return convert_inward(image_, target, layout_, options_);
      }
      const MutableImageView target{const_cast<void*>(image_.data), image_.width, image_.height,
                                    image_.format, image_.pitch};
      return convert_outward(tensor.view(), layout_, target, options_);
    });
    plan_.steps[0].tiles = conversion_.tiles;
    plan_.steps[0].tile_ns = conversion_.tile_ns;
    plan_.info[0].shape = tensor.shape;
    plan_.estimated_ns = static_cast<double>(conversion_.tiles) * conversion_.tile_ns;
    return plan_;
  }

  static std::string describe_port(const Port& port, bool is_input) {
    return text("{} '{}'", is_input ? "input" : "output", port.name);
  }

 private:
  std::string port_;  // described; the stage outlives a model that is reloaded
  bool is_input_;
  ImageView image_;
  Layout layout_ = Layout::unspecified;
  TextureOptions options_;
  Conversion conversion_;
  Plan plan_;
};

}  // namespace

TextureOptions Worker::texture_of(std::span<const Port> ports, const Binding& binding) {
  for (const Port& port : ports) {
    if (port.matches(binding) && port.texture) return *port.texture;
  }
  return {};
}

Result<ImageMapping> Worker::set_input(Binding input, const ImageView& image,
                                       const TextureOptions& options) {
  return guarded([&] {
    const size_t index = state_->input_index(input);
    const Port& port = inputs()[index];
    TensorForm form;
    const ImageMapping mapping =
        with_context([&] { return ImageStage::describe_port(port, true); },
                     [&] {
                       form = tensor_form(image, port.descriptor, options);
                       return map_inward(image, form.type, form.shape, form.layout, options);
                     });
    ImageStage& stage = ImageStage::in(state_->input_stage(index), port, true);
    state_->stage_input(index, form.type, form.shape);
    stage.set(image, form.layout, options);
    return mapping;
  });
}

Status Worker::bind_output(Binding output, const MutableImageView& image,
                           const TextureOptions& options) {
  return guarded([&] {
    const size_t index = state_->output_index(output);
    const Port& port = outputs()[index];
    with_context([&] { return ImageStage::describe_port(port, false); },
                 [&] {
                   check_target_image(image);
                   check_options(options);
                 });
    ImageStage& stage = ImageStage::in(state_->output_stage(index), port, false);
    state_->stage_output(index);
    stage.set(image, expected_layout(port.descriptor, options), options);
  });
}

}  // namespace hunch
