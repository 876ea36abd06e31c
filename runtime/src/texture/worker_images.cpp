// Conversions as the first and last steps of a worker's run.
#include "base/failure.h"
#include "base/limit_checks.h"
#include "image/checks.h"
#include "image/conversion.h"
#include "image/image_shape.h"
#include "worker/worker_state.h"

namespace hunch {
namespace {

/// The stage in `place`, with room for `pixels`. One of another kind stays there until this one has
/// all that it needs.
ImageStage& stage_for(WorkerState& worker, std::unique_ptr<Stage>& place, const Port& port,
                      bool is_input, const Pixels& pixels) {
  std::unique_ptr<ImageStage> fresh;
  auto* stage = dynamic_cast<ImageStage*>(place.get());
  if (!stage) fresh = worker.engine.executor().make_image_stage(port, is_input);
  (fresh ? *fresh : *stage).make_room(pixels);
  if (fresh) place = std::move(fresh);
  return static_cast<ImageStage&>(*place);
}

/// `find_pixels` runs where its errors get the port's name.
template <class FindPixels>
ImageMapping convert_into(WorkerState& worker, const Binding& input,
                          const TextureOptions& overrides, FindPixels find_pixels) {
  const size_t index = worker.ports.input_index(input);
  const Port& port = worker.program().inputs[index];
  const TextureOptions options = port.texture_with(overrides);
  Pixels pixels;
  TensorForm form;
  const ImageMapping mapping = with_context(
      [&] { return describe_port(port, true); },
      [&] {
        pixels = find_pixels();
        form = tensor_form(pixels.view, port.descriptor, options, worker.context().options.limits);
        return map_inward(pixels.view, form.type, form.shape, form.layout, options,
                          port.descriptor.quantization());
      });
  ImageStage& stage = stage_for(worker, worker.ports.input_stage(index), port, true, pixels);
  worker.ports.stage_input(index, form.type, form.shape, pixels.kind != Pixels::Kind::host);
  stage.set(std::move(pixels), form.layout, port, overrides);
  return mapping;
}

template <class FindPixels>
void convert_out_of(WorkerState& worker, const Binding& output, const TextureOptions& overrides,
                    FindPixels find_pixels) {
  const size_t index = worker.ports.output_index(output);
  const Port& port = worker.program().outputs[index];
  const TextureOptions options = port.texture_with(overrides);
  Pixels pixels;
  with_context([&] { return describe_port(port, false); },
               [&] {
                 pixels = find_pixels();
                 const ImageView& view = pixels.view;
                 check_target_image({const_cast<void*>(view.data), view.width, view.height,
                                     view.format, view.pitch});
                 check_image_size(worker.context().options.limits, view.width, view.height);
                 check_options(options);
               });
  const Layout layout = expected_layout(port.descriptor, options);
  ImageStage& stage = stage_for(worker, worker.ports.output_stage(index), port, false, pixels);
  const bool on_device = pixels.kind != Pixels::Kind::host;
  stage.set(std::move(pixels), layout, port, overrides);
  worker.ports.stage_output(index, on_device);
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
                        [&] { return state_->engine.device().retain_pixels(image, true); });
  });
}

Status Worker::bind_output(Binding output, const MutableImageView& image,
                           const TextureOptions& options) {
  return guarded(
      [&] { convert_out_of(*state_, output, options, [&] { return Pixels{.view = image}; }); });
}

Status Worker::bind_device_output(Binding output, const DeviceImage& image,
                                  const TextureOptions& options) {
  return guarded([&] {
    convert_out_of(*state_, output, options,
                   [&] { return state_->engine.device().retain_pixels(image, false); });
  });
}

}  // namespace hunch
