// All that the GPU code needs of a graphics or compute API: one device, with one in-order queue.
#pragma once

#include <atomic>

#include "base/failure.h"
#include "hunch/custom_layer.h"
#include "hunch/device.h"
#include "tensor/device_memory.h"

namespace hunch::gpu {

class Tuning;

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
enum class Direction { upload, read_back };

/// The end of a command. A function that takes an `Event*` fills it in, unless it is null.
using Event = DeviceObject;

struct ImageRows {
  size_t first = 0;
  size_t count = 0;
  size_t width = 0;  // in pixels
};

/// On the device's clock.
struct CommandTimes {
  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

/// A built kernel, which keeps its arguments from one dispatch to the next.
class BuiltKernel {
 public:
  virtual ~BuiltKernel() = default;

  virtual void set_bytes(int index, const void* value, size_t size) = 0;
  virtual void set_buffer(int index, void* buffer) = 0;
  template <class T>
  void set(int index, const T& value) {
    set_bytes(index, &value, sizeof value);
  }
  virtual void dispatch(int64_t groups, size_t work_group, Event* event) = 0;

  size_t max_work_group = 1;
  size_t local_bytes = 0;
};

/// What a custom layer brings for a driver. Without a source, the layer runs on the CPU.
struct CustomSource {
  std::string source;
  int64_t items = 0;  // for each of a batch; 0 means one for each element of the first output
};

/// Thread-safe. Its functions throw a Failure, unless they say otherwise.
class Driver {
 public:
  virtual ~Driver() = default;

  const DeviceInfo& info() const { return info_; }
  const DeviceLimits& limits() const { return limits_; }
  virtual Tuning& tuning() const = 0;
  virtual void log(LogLevel level, const std::string& message) const = 0;

  /// Rounded up to a multiple of 64 bytes, and never empty.
  virtual DeviceMemory allocate(size_t bytes) const = 0;
  /// A read-only buffer that holds `bytes`.
  virtual DeviceMemory upload(std::span<const std::byte> bytes) const = 0;
  /// Grows `memory` to at least `bytes`, without its content.
  void reserve(DeviceMemory& memory, size_t bytes) const {
    if (!memory || memory.size() < bytes) memory = allocate(bytes);
  }
  /// For the CPU's memory at the ends of transfers. Drivers only copy without blocking to and from
  /// memory that they have pinned.
  virtual Allocator pinned_allocator() = 0;

  /// One of the game's buffers or images. Throws if the device cannot reach it.
  virtual DeviceMemory retain(void* memory) const = 0;
  /// The size and format of an image, with no data. Nothing for a buffer.
  virtual std::optional<ImageView> describe_image(void* memory) const = 0;
  /// Throws if the flags of the game's buffer forbid a kernel that use. No driver would say so.
  virtual void require_access(void* buffer, Use use) const = 0;

  /// Builds the program unless it has been built before. Throws with the compiler's log.
  virtual std::unique_ptr<BuiltKernel> build(const std::string& source,
                                             const std::string& entry) const = 0;
  virtual CustomSource custom_source(const CustomLayer& type, const CustomShapes& answer) const = 0;

  // These submit a command, unless it has no bytes. None allocates, and only `read` waits.
  virtual void transfer(Direction direction, const DevicePlace& place, std::byte* host,
                        size_t bytes, Event* event) const = 0;
  virtual void read(const DevicePlace& place, std::byte* host, size_t bytes) const = 0;
  virtual void copy(const DevicePlace& from, const DevicePlace& to, size_t bytes,
                    Event* event) const = 0;
  /// Copies whole rows between an image and dense pixels at `place`.
  virtual void copy_rows(bool to_image, void* image, const ImageRows& rows,
                         const DevicePlace& place, Event* event) const = 0;
  /// Ends when all before it has.
  virtual Event mark() const = 0;
  /// Holds up all after it until the game's event has ended.
  virtual Event barrier(void* games_event) const = 0;
  /// Has the device start on what was submitted.
  virtual void flush() const = 0;

  // A status is 0 once a command has ended, positive before, and negative if it failed.
  virtual int status(const Event& event) const = 0;
  virtual int wait(const Event& event) const noexcept = 0;
  virtual void wait_for_all() const noexcept = 0;
  /// Throws for a negative status. `action` goes on from "could not".
  virtual void check_status(int status, const char* action) const = 0;
  /// Nothing if the driver does not know them.
  virtual std::optional<CommandTimes> times(const Event& event) const = 0;
  virtual int64_t queued_ns(const Event& event) const = 0;

  /// When the work that was submitted under a budget is expected to end, by the context's clock.
  std::atomic<int64_t> busy_until_ns = 0;

 protected:
  DeviceInfo info_;
  DeviceLimits limits_;
};

}  // namespace hunch::gpu
