// An open OpenCL device: its queue, its limits and its memory. Thread-safe.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "backends/opencl/api.h"
#include "base/memory_meter.h"
#include "hunch/opencl.h"

namespace hunch::opencl {

class Programs;
class Tuning;

/// A buffer on the device.
class Memory {
 public:
  Memory() = default;
  Memory(Handle<cl_mem> buffer, size_t size, MemoryMeter::Charge charge = {})
      : buffer_(std::move(buffer)), size_(size), charge_(std::move(charge)) {}

  cl_mem get() const { return buffer_.get(); }
  size_t size() const { return size_; }
  explicit operator bool() const { return bool(buffer_); }

 private:
  Handle<cl_mem> buffer_;
  size_t size_ = 0;
  MemoryMeter::Charge charge_;
};

struct DeviceLimits {
  int work_group = 1;
  size_t local_bytes = 0;
  /// Local memory is on the chip, and not just more global memory as on CPUs and some mobile GPUs.
  bool fast_local_memory = false;
  int float_vector = 1;  // the native width
  /// Without them, float32 arithmetic takes a denormal as zero.
  bool denormals = true;
  /// The largest buffer; also small enough for kernels to index with an int.
  size_t allocation_bytes = 0;
  /// About how many work-groups it takes to keep the device busy.
  int filling_groups = 1;
  /// A first guess at the whole device's operations in a nanosecond.
  double speed = 1;
};

enum class Use { read, write };

/// Throws if the flags of the game's buffer forbid a kernel that use. No driver would say so.
void require_access(const Api& api, cl_mem buffer, Use use);

/// In the order of `opencl_devices`.
std::vector<DeviceInfo> list_devices(const Api& api);
DeviceInfo describe_device(const Api& api, cl_device_id device);

class Device {
 public:
  Device(const OpenClOptions& options, const Log& log, MemoryMeter& meter,
         const Api& api = load_api());
  ~Device();

  const Api& api() const { return api_; }
  const DeviceInfo& info() const { return info_; }
  const DeviceLimits& limits() const { return limits_; }
  cl_device_id id() const { return static_cast<cl_device_id>(info_.device); }
  cl_context context() const { return context_.get(); }
  cl_command_queue queue() const { return queue_.get(); }
  Programs& programs() const { return *programs_; }
  Tuning& tuning() const { return *tuning_; }
  void log(LogLevel level, const std::string& message) const;

  /// Rounded up to a multiple of 64 bytes, and never empty.
  Memory allocate(size_t bytes) const;
  /// A read-only buffer that holds `bytes`.
  Memory upload(std::span<const std::byte> bytes) const;
  /// Grows `memory` to at least `bytes`, without its content.
  void reserve(Memory& memory, size_t bytes) const {
    if (!memory || memory.size() < bytes) memory = allocate(bytes);
  }
  /// One of the game's buffers or images. Throws if it is of another context.
  Memory retain(void* memory) const;
  /// For the CPU's memory at the ends of transfers. Drivers only copy without blocking to and from
  /// memory that they have pinned.
  Allocator pinned_allocator();

  /// When the work that was submitted under a budget is expected to end, by the context's clock.
  std::atomic<int64_t> busy_until_ns = 0;

 private:
  void open(const OpenClOptions& options);
  void read_limits();
  Memory create_buffer(cl_mem_flags flags, size_t bytes, const void* content) const;
  void* allocate_pinned(size_t bytes, size_t alignment);
  void release_pinned(void* address);

  struct Pinned {
    Memory memory;
    void* mapping;
  };

  Api api_;
  Log log_;
  MemoryMeter& meter_;
  DeviceInfo info_;
  DeviceLimits limits_;
  Handle<cl_context> context_;
  Handle<cl_command_queue> queue_;
  /// Mapping waits for its queue, and the main one may be held up by the game's events.
  Handle<cl_command_queue> mapping_queue_;
  std::unique_ptr<Programs> programs_;
  std::unique_ptr<Tuning> tuning_;
  std::mutex mutex_;
  std::map<void*, Pinned> pinned_;
};

}  // namespace hunch::opencl
