#include "backends/gpu/executor.h"

#include "backends/gpu/device_stage.h"
#include "backends/gpu/tuning.h"

namespace hunch::gpu {
namespace {

/// Copies an output into the game's buffer.
class BufferStage final : public Stage {
 public:
  explicit BufferStage(const Port& port) : name_(port.name) {
    add_command(plan_, copy_, "copy out", transfer_tile_ns);
  }

  void set(DeviceMemory memory, size_t offset) {
    copy_->target = std::move(memory);
    copy_->offset = offset;
  }

  void unbind() override { copy_->target = {}; }

  Plan& plan_for(const Held& tensor) override {
    copy_->source = tensor.place;
    copy_->bytes = tensor.view().size_bytes();
    if (const size_t room = copy_->target.size() - copy_->offset; copy_->bytes > room) {
      fail(ErrorCode::invalid_argument, "output '{}' of {} {} needs {} bytes, but is bound to {}",
           name_, to_string(tensor.type), to_string(tensor.shape), copy_->bytes, room);
    }
    plan_.info[0].shape = tensor.shape;
    return plan_;
  }

 private:
  struct Copy final : Command {
    void enqueue(const Submission& to, int64_t, int64_t, Event* event) const override {
      to.driver.copy(source, {target.get(), offset}, bytes, event);
    }

    DevicePlace source;
    DeviceMemory target;
    size_t offset = 0;
    size_t bytes = 0;
  };

  std::string name_;
  std::shared_ptr<Copy> copy_ = std::make_shared<Copy>();
  Plan plan_;
};

DeviceMemory retain_buffer(const Driver& driver, const DeviceBuffer& given, size_t bytes) {
  DeviceMemory memory = driver.retain(given.buffer);
  require_argument(!driver.describe_image(given.buffer),
                   "the memory should be a buffer, but is an image");
  require_argument(given.offset <= memory.size() && bytes <= memory.size() - given.offset,
                   "{} bytes from offset {} do not fit a buffer of {}", bytes, given.offset,
                   memory.size());
  return memory;
}

/// The time of each variant in `plans`, by its problem and its name.
auto variant_times(const std::vector<const Plan*>& plans) {
  std::map<std::pair<std::string, std::string>, int64_t> totals;
  for (const Plan* plan : plans) {
    for (const auto& [step, choice] : device_plan(*plan)->choices) {
      const int64_t ns = command_of(plan->steps[step]).fastest_ns;
      if (ns != INT64_MAX) totals[{choice.problem, choice.variant}] += ns;
    }
  }
  return totals;
}

}  // namespace

std::unique_ptr<Executor> GpuBackend::make_executor(const Host& host,
                                                    const WorkerOptions& options) const {
  return std::make_unique<GpuExecutor>(*this, host, options);
}

GpuExecutor::GpuExecutor(const GpuBackend& programs, const Host& host, const WorkerOptions& options)
    : HostExecutor(programs, host, options),
      backend(programs),
      driver_(programs.device),
      submitter_(driver_, host, timeline, random) {
  backend.float16_storage = options.float16_storage;
}

void GpuExecutor::start(Plan& plan, const char* edge, Chores& chores) {
  submitter_.start(plan);
  place_cursor(plan, edge, chores, !plan.fallback_layers.empty());
}

bool GpuExecutor::advance(const SliceEnd& limit) {
  while (step_ < plan_->steps.size()) {
    const Step& step = plan_->steps[step_];
    if (!step.kernel || step.tiles == 0) {
      tile_ = submitter_.submit(step_, tile_, limit);
    } else if (settle(limit)) {
      run_step(limit);
    } else {
      return false;
    }
    if (tile_ < step.tiles) return false;
    tile_ = 0;
    ++step_;
    if (is_past_layer(limit)) {
      settle(limit);
      return false;
    }
  }
  return true;
}

void GpuExecutor::reserve_on_device(Held& tensor, size_t bytes) {
  DeviceMemory& memory = tensor.device_storage;
  if (memory && memory.size() >= bytes) return;
  DeviceMemory larger = driver_.allocate(bytes);
  if (memory) copy({memory.get()}, {larger.get()}, memory.size());
  memory = std::move(larger);
}

std::unique_ptr<ImageStage> GpuExecutor::make_image_stage(const Port& port, bool is_input) {
  return std::make_unique<DeviceImageStage>(driver_, port, is_input);
}

void GpuExecutor::prepare_conversion(DataType source, DataType target) {
  // An error is for the run that asks for this conversion, if one does.
  (void)guarded([&] { conversion_kernel(driver_, source, target); });
}

void GpuExecutor::inherit(Executor& old) {
  if (auto* same = dynamic_cast<GpuExecutor*>(&old)) submitter_.inherit_event(same->submitter_);
}

DeviceMemory GpuExecutor::retain_input(const DeviceBuffer& buffer, size_t bytes) {
  DeviceMemory memory = retain_buffer(driver_, buffer, bytes);
  driver_.require_access(buffer.buffer, Use::read);
  if (buffer.offset % Block::alignment != 0 || buffer.offset + bytes > INT32_MAX) {
    fail(ErrorCode::invalid_argument,
         "the offset should be a multiple of {}, and the end below 2 GiB, but they are {} and {}",
         Block::alignment, buffer.offset, buffer.offset + bytes);
  }
  return memory;
}

Pixels GpuExecutor::retain_pixels(const DeviceImage& image, bool is_input) {
  return gpu::retain_pixels(driver_, image, is_input ? Use::read : Use::write);
}

void GpuExecutor::copy_out(std::unique_ptr<Stage>& stage, const Port& port,
                           const DeviceBuffer& buffer) {
  DeviceMemory memory = retain_buffer(driver_, buffer, 0);
  if (!dynamic_cast<BufferStage*>(stage.get())) stage = std::make_unique<BufferStage>(port);
  static_cast<BufferStage&>(*stage).set(std::move(memory), buffer.offset);
}

void GpuExecutor::tune(const std::function<std::vector<const Plan*>()>& rehearse) {
  Tuning::Table winners;
  std::map<std::string, int64_t> fastest_ns;  // by problem
  const auto measure = [&] {
    for (const auto& [choice, ns] : variant_times(rehearse())) {
      int64_t& fastest = fastest_ns.try_emplace(choice.first, INT64_MAX).first->second;
      if (ns < fastest) winners[choice.first] = choice.second;
      fastest = std::min(fastest, ns);
    }
  };
  const int max_work_group = backend.max_work_group;
  for (backend.trial = 0; backend.trial < backend.most_variants; ++backend.trial) {
    if (const Status status = guarded(measure); !status) {
      driver_.log(LogLevel::warning, "tuning left a variant out: " + status.error().message);
    }
    backend.max_work_group = max_work_group;
  }
  backend.trial = -1;
  driver_.tuning().add(winners);
}

}  // namespace hunch::gpu
