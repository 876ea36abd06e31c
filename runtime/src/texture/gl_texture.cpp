// A worker never touches the texture itself, but a copy that it may take several frames over: an
// image on the device if the driver shares textures, and otherwise memory of the CPU's.
#include "run/image_stage.h"
#include "texture/gl_pixels.h"
#include "worker/backends.h"
#include "worker/worker_state.h"

namespace hunch {

class GlTextureState {
 public:
  GlTextureState(std::shared_ptr<ContextState> context, GlLoader loader, uint32_t texture)
      : context_(std::move(context)), pixels_(loader, texture) {
    const Status status =
        guarded([&] { shared_ = share_gl_texture(*context_, GlPixels::texture_2d, texture); });
    if (!status) context_->log(LogLevel::info, "textures are copied: " + status.error().message);
  }

  bool shared() const { return shared_ != nullptr; }

  void capture() {
    pixels_.check_unchanged();
    if (!fed_on_device_) pixels_.start_reading();
    captured_ = !fed_on_device_;
  }

  ImageMapping feed(Worker& worker, Binding input, const TextureOptions& options) {
    pixels_.check_unchanged();
    fed_on_device_ = on_device(worker);
    WorkerState& state = WorkerAccess::state(worker);
    const size_t index = state.ports.input_index(input);
    const std::shared_ptr<Copy> copy = copy_for(state.ports.input_stage(index));
    if (!std::exchange(captured_, false) && !fed_on_device_) pixels_.start_reading();
    const ImageMapping mapping =
        unwrap(fed_on_device_ ? worker.bind_device_input(input, {copy_to_device(*copy)}, options)
                              : worker.set_input(input, ImageView(copy_to_host(*copy)), options));
    static_cast<ImageStage&>(*state.ports.input_stage(index)).pixel_owner() = copy;
    return mapping;
  }

  void receive(Worker& worker, Binding output, const TextureOptions& options) {
    pixels_.check_unchanged();
    const bool device = on_device(worker);
    WorkerState& state = WorkerAccess::state(worker);
    const size_t index = state.ports.output_index(output);
    const std::shared_ptr<Copy> copy = copy_for(state.ports.output_stage(index));
    // What a crop leaves out keeps the texture's pixels.
    if (device) {
      unwrap(worker.bind_device_output(output, {copy_to_device(*copy)}, options));
    } else {
      pixels_.start_reading();
      unwrap(worker.bind_output(output, copy_to_host(*copy), options));
    }
    static_cast<ImageStage&>(*state.ports.output_stage(index)).pixel_owner() = copy;
    received_ = copy;
    receives_on_device_ = device;
  }

  void present() {
    if (!received_) fail(ErrorCode::invalid_state, "the texture receives no output");
    pixels_.check_unchanged();
    if (!receives_on_device_) return pixels_.write(received_->host.data());
    pixels_.finish();
    shared_->copy(false, received_->image.get());
  }

 private:
  struct Copy {
    std::shared_ptr<ContextState> context;  // whose allocator and device hold the other two
    Block host;
    DeviceMemory image;
  };

  /// The copy that the port's stage has already, or else one that no port has. So a worker never
  /// sees its pixels change because another was fed.
  std::shared_ptr<Copy> copy_for(const std::unique_ptr<Stage>& stage) {
    if (auto* image = dynamic_cast<ImageStage*>(stage.get())) {
      for (const std::shared_ptr<Copy>& copy : copies_) {
        if (copy == image->pixel_owner()) return copy;
      }
    }
    for (const std::shared_ptr<Copy>& copy : copies_) {
      if (copy.use_count() == 1) return copy;
    }
    return copies_.emplace_back(std::make_shared<Copy>(Copy{context_}));
  }

  bool on_device(const Worker& worker) const {
    if (!worker.idle()) {
      fail(ErrorCode::invalid_state,
           "cannot give a worker a texture while a run is under way; finish or cancel it first");
    }
    const WorkerState& state = WorkerAccess::state(worker);
    return shared_ && state.engine.executor().device() && &state.context() == context_.get();
  }

  void* copy_to_device(Copy& copy) {
    if (!copy.image) copy.image = shared_->make_twin();
    pixels_.finish();
    shared_->copy(true, copy.image.get());
    return copy.image.get();
  }

  MutableImageView copy_to_host(Copy& copy) {
    copy.host.reserve(context_->options.allocator, pixels_.size_bytes());
    pixels_.read(copy.host.data());
    return pixels_.view(copy.host.data());
  }

  std::shared_ptr<ContextState> context_;
  GlPixels pixels_;
  std::unique_ptr<SharedTexture> shared_;
  std::vector<std::shared_ptr<Copy>> copies_;
  std::shared_ptr<Copy> received_;
  bool captured_ = false;
  bool fed_on_device_ = false;
  bool receives_on_device_ = false;
};

GlTexture::GlTexture(std::unique_ptr<GlTextureState> state) : state_(std::move(state)) {}
GlTexture::GlTexture(GlTexture&& other) noexcept = default;
GlTexture& GlTexture::operator=(GlTexture&& other) noexcept = default;
GlTexture::~GlTexture() = default;

Result<GlTexture> GlTexture::wrap(const Context& context, GlLoader loader, uint32_t texture) {
  return guarded([&] {
    return GlTexture(
        std::make_unique<GlTextureState>(ContextAccess::state(context), loader, texture));
  });
}

bool GlTexture::shared() const { return state_->shared(); }

Status GlTexture::capture() {
  return guarded([&] { state_->capture(); });
}

Result<ImageMapping> GlTexture::feed(Worker& worker, Binding input, const TextureOptions& options) {
  return guarded([&] { return state_->feed(worker, input, options); });
}

Status GlTexture::receive(Worker& worker, Binding output, const TextureOptions& options) {
  return guarded([&] { state_->receive(worker, output, options); });
}

Status GlTexture::present() {
  return guarded([&] { state_->present(); });
}

}  // namespace hunch
