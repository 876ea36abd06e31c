// Memory on a GPU, as the code above a driver holds it.
#pragma once

#include "base/memory_meter.h"

namespace hunch {

struct DeviceRelease {
  void (*function)(void* context, void* object) = nullptr;
  void* context = nullptr;

  void operator()(void* object) const { function(context, object); }
};

/// One reference to a buffer, image or event of a driver.
using DeviceObject = std::unique_ptr<void, DeviceRelease>;

/// A buffer or an image.
class DeviceMemory {
 public:
  DeviceMemory() = default;
  DeviceMemory(DeviceObject object, size_t size, MemoryMeter::Charge charge = {})
      : object_(std::move(object)), size_(size), charge_(std::move(charge)) {}

  void* get() const { return object_.get(); }
  size_t size() const { return size_; }
  explicit operator bool() const { return bool(object_); }

 private:
  DeviceObject object_;
  size_t size_ = 0;
  MemoryMeter::Charge charge_;
};

/// An address on a device.
struct DevicePlace {
  void* buffer = nullptr;
  size_t offset = 0;  // in bytes
};

}  // namespace hunch
