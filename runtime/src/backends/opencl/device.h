// The GPU back end's driver for OpenCL. device.cpp has its setup and memory, and queue.cpp its
// commands.
#pragma once

#include <map>
#include <mutex>

#include "backends/gpu/driver.h"
#include "backends/gpu/tuning.h"
#include "backends/opencl/api.h"
#include "hunch/opencl.h"

namespace hunch::opencl {

class Programs;

/// In the order of `opencl_devices`.
std::vector<DeviceInfo> list_devices(const Api& api);
DeviceInfo describe_device(const Api& api, cl_device_id device);

class Device final : public gpu::Driver {
 public:
  Device(const OpenClOptions& options, const Log& log, MemoryMeter& meter,
         const Api& api = load_api());
  ~Device() override;

  const Api& api() const { return api_; }
  cl_device_id id() const { return static_cast<cl_device_id>(info_.device); }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }

  gpu::Tuning& tuning() const override { return *tuning_; }
  void log(LogLevel level, const std::string& message) const override;
  DeviceMemory allocate(size_t bytes) const override;
  DeviceMemory upload(std::span<const std::byte> bytes) const override;
  Allocator pinned_allocator() override;
  DeviceMemory retain(void* memory) const override;
  std::optional<ImageView> describe_image(void* memory) const override;
  void require_access(void* buffer, gpu::Use use) const override;

  std::unique_ptr<gpu::BuiltKernel> build(const std::string& source,
                                          const std::string& entry) const override;
  gpu::CustomSource custom_source(const CustomLayer& type,
                                  const CustomShapes& answer) const override;
  void transfer(gpu::Direction direction, const DevicePlace& place, std::byte* host, size_t bytes,
                gpu::Event* event) const override;
  void read(const DevicePlace& place, std::byte* host, size_t bytes) const override;
  void copy(const DevicePlace& from, const DevicePlace& to, size_t bytes,
            gpu::Event* event) const override;
  void copy_rows(bool to_image, void* image, const gpu::ImageRows& rows, const DevicePlace& place,
                 gpu::Event* event) const override;
  gpu::Event mark() const override;
  gpu::Event barrier(void* games_event) const override;
  void flush() const override { check(api_.clFlush(queue()), "start its queue"); }
  int status(const gpu::Event& event) const override;
  int wait(const gpu::Event& event) const noexcept override;
  void wait_for_all() const noexcept override { api_.clFinish(queue()); }
  void check_status(int status, const char* action) const override {
    check(std::min(status, CL_SUCCESS), action);
  }
  std::optional<gpu::CommandTimes> times(const gpu::Event& event) const override;
  int64_t queued_ns(const gpu::Event& event) const override;

 private:
  void open(const OpenClOptions& options);
  void read_limits();
  DeviceMemory create_buffer(cl_mem_flags flags, size_t bytes, const void* content) const;
  void* allocate_pinned(size_t bytes, size_t alignment);
  void release_pinned(void* address);

  struct Pinned {
    DeviceMemory memory;
    void* mapping;
  };

  Api api_;
  Log log_;
  MemoryMeter& meter_;
  Handle<cl_context> context_;
  Handle<cl_command_queue> queue_;
  /// Mapping waits for its queue, and the main one may be held up by the game's events.
  Handle<cl_command_queue> mapping_queue_;
  std::unique_ptr<Programs> programs_;
  std::unique_ptr<gpu::Tuning> tuning_;
  std::mutex mutex_;
  std::map<void*, Pinned> pinned_;
};

}  // namespace hunch::opencl
