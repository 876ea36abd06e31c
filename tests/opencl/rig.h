// A context whose driver the tests can watch and interfere with, and the models that they run.
#pragma once

#include <doctest/doctest.h>

#include <functional>

#include "backends/opencl/device.h"
#include "hunch/hunch.hpp"
#include "support/opencl.h"
#include "support/run_layer.h"

namespace hunch::test {

using namespace std::chrono_literals;

inline const WorkerOptions on_opencl{.backend = Backend::opencl};

/// Opens it if need be.
opencl::Device& device_of(const Context& context);

/// One at a time. Its calls to the driver are counted.
class Rig {
 public:
  explicit Rig(const OpenClOptions& options = {});

  /// These three may be changed.
  opencl::Api& api() const { return const_cast<opencl::Api&>(device_->api()); }
  gpu::DeviceLimits& limits() const { return const_cast<gpu::DeviceLimits&>(device_->limits()); }
  DeviceInfo& info() const { return const_cast<DeviceInfo&>(device_->info()); }
  opencl::Device& device() const { return *device_; }

  Worker worker(const Net& net, WorkerOptions options = {}) const;
  /// How many messages of the log hold `part`.
  int logged(std::string_view part) const;

  DeviceMemory buffer(std::span<const std::byte> bytes) const;
  std::vector<std::byte> read(const DeviceBuffer& buffer, size_t bytes) const;
  opencl::Handle<cl_event> user_event() const;

  /// The driver's own functions.
  static inline opencl::Api real;
  static inline struct Calls {
    int launches;
    int waits;
    int buffers;
    int builds;
    int uploads;
    int read_backs;
  } calls;

  std::vector<std::string> log;
  Context context;

 private:
  opencl::Device* device_;
};

/// Holds a rig's queue up for as long as it is shut.
class Gate {
 public:
  explicit Gate(const Rig& rig);
  ~Gate() { open(); }
  void open();

 private:
  opencl::Handle<cl_event> event_;
};

/// `layers` times tanh(x W) on x [rows, 32].
Net tower(int layers, int64_t rows);
/// y = 2 x + 1 on x [n, 4].
Net affine();
/// next = total + x, both [1, 4].
Net accumulator();
/// The outputs of `net` on the reference back end.
std::vector<Tensor> reference_outputs(const Net& net, const Inputs& inputs = {});

template <class T>
void check_failure(const Result<T>& result, ErrorCode code, const std::vector<std::string>& parts) {
  REQUIRE(!result);
  INFO(result.error().message);
  CHECK(result.error().code == code);
  for (const std::string& part : parts)
    CHECK(result.error().message.find(part) != std::string::npos);
}

}  // namespace hunch::test
