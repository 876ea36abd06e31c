// Runs a worker's plans on a device, and the steps that fall back on the CPU.
#pragma once

#include "backends/gpu/backend.h"
#include "backends/gpu/submitter.h"
#include "run/device_access.h"
#include "run/host_executor.h"

namespace hunch::gpu {

class GpuExecutor final : public HostExecutor, public DeviceAccess {
 public:
  GpuExecutor(const GpuBackend& programs, const Host& host, const WorkerOptions& options);

  const PlanBackend& planner() const override { return backend; }
  void start(Plan& plan, const char* edge, Chores& chores) override;
  bool advance(const SliceEnd& limit) override;
  bool settle(const SliceEnd& limit) override { return submitter_.settle(limit); }
  void abandon() noexcept override { submitter_.abandon(); }
  void begin_slice(const SliceEnd& limit) override { submitter_.begin_slice(limit, profiling); }
  void end_slice() override { submitter_.end_slice(); }
  size_t arena_bytes() const override { return submitter_.arena_bytes(); }
  /// A device's first launches are slow, and budgets need their usual times.
  int warm_up_runs() const override { return 2; }

  void reserve_on_device(Held& tensor, size_t bytes) override;
  void upload(Held& tensor) override { submitter_.upload(tensor); }
  std::unique_ptr<ImageStage> make_image_stage(const Port& port, bool is_input) override;
  void prepare_conversion(DataType source, DataType target) override;
  void inherit(Executor& old) override;
  DeviceAccess* device() override { return this; }

  const DeviceInfo& info() const override { return driver_.info(); }
  DeviceMemory retain_input(const DeviceBuffer& buffer, size_t bytes) override;
  Pixels retain_pixels(const DeviceImage& image, bool is_input) override;
  void copy_out(std::unique_ptr<Stage>& stage, const Port& port,
                const DeviceBuffer& buffer) override;
  void read_back(const Held& tensor, std::byte* target) override {
    driver_.read(tensor.place, target, tensor.view().size_bytes());
  }
  void copy(const DevicePlace& from, const DevicePlace& to, size_t bytes) override {
    driver_.copy(from, to, bytes, nullptr);
  }
  void wait_for(void* event) override { submitter_.wait_for(event); }
  void* give_end_event() override { return submitter_.give_end_event(); }
  void tune(const std::function<std::vector<const Plan*>()>& rehearse) override;

  /// The worker's own copy of the Program's back end.
  GpuBackend backend;

 private:
  Driver& driver_;
  Submitter submitter_;
};

}  // namespace hunch::gpu
