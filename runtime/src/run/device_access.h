// What an executor on a GPU can do for a game that has memory and events of its own there.
#pragma once

#include <functional>

#include "hunch/device.h"
#include "run/image_stage.h"

namespace hunch {

/// Its functions throw unless the game's handles suit the device.
class DeviceAccess {
 public:
  virtual ~DeviceAccess() = default;

  virtual const DeviceInfo& info() const = 0;
  /// Retains a buffer from which kernels will read a tensor of this size.
  virtual DeviceMemory retain_input(const DeviceBuffer& buffer, size_t bytes) = 0;
  virtual Pixels retain_pixels(const DeviceImage& image, bool is_input) = 0;
  /// Makes `stage` one that copies the output `port` into `buffer`. A failure changes nothing.
  virtual void copy_out(std::unique_ptr<Stage>& stage, const Port& port,
                        const DeviceBuffer& buffer) = 0;

  /// Waits for the elements that the device has of `tensor`.
  virtual void read_back(const Held& tensor, std::byte* target) = 0;
  /// Submits a copy, which comes before the next run's work.
  virtual void copy(const DevicePlace& from, const DevicePlace& to, size_t bytes) = 0;

  /// Has what follows wait for one of the game's events. If that fails, so does the next `settle`.
  virtual void wait_for(void* event) = 0;
  /// The end of all that was submitted before the latest `settle`. It lasts until the next call.
  virtual void* give_end_event() = 0;

  /// Times each kernel's variants, and stores the fastest. `rehearse` must make the worker's plans
  /// anew, run them a few times, and return them.
  virtual void tune(const std::function<std::vector<const Plan*>()>& rehearse) = 0;
};

/// An OpenGL texture that a device can reach.
class SharedTexture {
 public:
  virtual ~SharedTexture() = default;

  /// An image on the device, of the texture's size and format.
  virtual DeviceMemory make_twin() const = 0;
  /// Copies between the texture and `twin`, and waits. OpenGL must have finished with the texture.
  virtual void copy(bool to_twin, void* twin) const = 0;
};

}  // namespace hunch
