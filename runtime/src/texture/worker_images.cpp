// Conversions as the first and last steps of a worker's run.
#include "base/failure.h"
#include "base/limit_checks.h"
#include "cpu/texture_kernel.h"
#include "frame/worker_state.h"
#include "texture/checks.h"
#include "texture/conversion.h"
#include "texture/device_stage.h"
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

DeviceImageStage& device_stage(WorkerState& worker, std::unique_ptr<Stage>& place, const Port& port,
                               bool is_input) {
  if (dynamic_cast<DeviceImageStage*>(place.get()) == nullptr) {
    place = std::make_unique<DeviceImageStage>(worker.device(),
                                               ImageStage::describe_port(port, is_input), is_input);
  }
  return static_cast<DeviceImageStage&>(*place);
}

/// `find_pixels` runs where its errors get the port's name.
template <class FindPixels>
ImageMapping convert_into(WorkerState& worker, const Binding& input, const TextureOptions& options,
                          FindPixels find_pixels) {
  const size_t index = worker.input_index(input);
  const Port& port = worker.program().inputs[index];
  Pixels pixels;
  TensorForm form;
  const ImageMapping mapping = with_context(
      [&] { return ImageStage::describe_port(port, true); },
      [&] {
        pixels = find_pixels();
        form = tensor_form(pixels.view, port.descriptor, options, worker.context().options.limits);
        return map_inward(pixels.view, form.type, form.shape, form.layout, options);
      });
  if (worker.program().device) {
    DeviceImageStage& stage = device_stage(worker, worker.input_stage(index), port, true);
    stage.make_room(pixels);
    worker.stage_input(index, form.type, form.shape, pixels.kind != Pixels::Kind::host);
    stage.set(std::move(pixels), form.layout, options);
  } else {
    ImageStage& stage = ImageStage::in(worker.input_stage(index), port, true);
    worker.stage_input(index, form.type, form.shape);
    stage.set(pixels.view, form.layout, options);
  }
  return mapping;
}

template <class FindPixels>
void convert_out_of(WorkerState& worker, size_t index, const TextureOptions& options,
                    FindPixels find_pixels) {
  const Port& port = worker.program().outputs[index];
  Pixels pixels;
  with_context([&] { return ImageStage::describe_port(port, false); },
               [&] {
                 pixels = find_pixels();
                 const ImageView& view = pixels.view;
                 check_target_image({const_cast<void*>(view.data), view.width, view.height,
                                     view.format, view.pitch});
                 check_image_size(worker.context().options.limits, view.width, view.height);
                 check_options(options);
               });
  const Layout layout = expected_layout(port.descriptor, options);
  std::unique_ptr<Stage>& place = worker.output_stage(index);
  if (worker.program().device) {
    // A stage of another kind stays in place until this one has all that it needs.
    std::unique_ptr<Stage> fresh;
    DeviceImageStage& stage = device_stage(
        worker, dynamic_cast<DeviceImageStage*>(place.get()) ? place : fresh, port, false);
    stage.make_room(pixels);
    stage.set(std::move(pixels), layout, options);
    if (fresh) place = std::move(fresh);
  } else {
    ImageStage::in(place, port, false).set(pixels.view, layout, options);
  }
  worker.stage_output(index);
}

}  // namespace

Result<ImageMapping> Worker::set_input(Binding input, const ImageView& image,
                                       const TextureOptions& options) {
  return guarded(
      [&] { return convert_into(*state_, input, options, [&] { return Pixels{.view = image}; }); });
}

Result<ImageMapping> Worker::bind_device_input(Binding input, const DeviceImage& image,
                                               const TextureOptions& options) {
  return guarded([&] {
    return convert_into(*state_, input, options,
                        [&] { return Pixels::of(state_->device(), image, opencl::Use::read); });
  });
}

Status Worker::bind_output(Binding output, const MutableImageView& image,
                           const TextureOptions& options) {
  return guarded([&] {
    convert_out_of(*state_, state_->output_index(output), options,
                   [&] { return Pixels{.view = image}; });
  });
}

Status Worker::bind_device_output(Binding output, const DeviceImage& image,
                                  const TextureOptions& options) {
  return guarded([&] {
    const size_t index = state_->output_index(output);
    convert_out_of(*state_, index, options,
                   [&] { return Pixels::of(state_->device(), image, opencl::Use::write); });
    state_->keep_on_device(index);
  });
}

TextureOptions Worker::texture_of(std::span<const Port> ports, const Binding& binding) {
  for (const Port& port : ports) {
    if (port.matches(binding) && port.texture) return *port.texture;
  }
  return {};
}

}  // namespace hunch
