// The device's side of a plan. A Step with no kernel has a Command as its arguments.
#pragma once

#include "backends/gpu/driver.h"
#include "plan/plan.h"

namespace hunch::gpu {

/// Some bytes of one of a plan's buffers.
struct Address {
  int slot = -1;
  size_t page = 0;     // of the arena
  int64_t offset = 0;  // in bytes, from the slot's start on the host
};

/// A variant that `GpuBackend::choose` gave.
struct Choice {
  std::string problem;
  std::string variant;
  size_t index = 0;
};

/// A plan's `backend_data`.
struct DevicePlan {
  /// By slot. The arena's is not here, since it has pages.
  std::vector<DevicePlace> places;
  /// By input: where it is uploaded if it is not on the device, and where it is read back to for a
  /// fallback step if it is only there.
  std::vector<DeviceMemory> uploaded;
  std::vector<Block> read_back;
  /// For errors: who first needs each page of the arena, and each output.
  std::vector<const Layer*> page_owners;
  std::vector<const Layer*> output_writers;
  /// An int, and its copy on the host: 0, or four times a step's index plus a kernels::Fault.
  DeviceMemory fault;
  Block fault_on_host;
  bool draws_random = false;
  std::vector<std::pair<size_t, Choice>> choices;  // by step
};

/// Null for a stage's plan.
inline DevicePlan* device_plan(const Plan& plan) {
  return static_cast<DevicePlan*>(plan.backend_data.get());
}

/// What a command may use while it is enqueued.
struct Submission {
  const Driver& driver;
  const Plan& plan;
  std::span<const DeviceMemory> arena;
  const kernels::RandomKeys& random;
  void* row_keys;

  DevicePlace place(const Address& address) const {
    const auto offset = static_cast<size_t>(address.offset);
    if (address.slot == Plan::arena_slot) {
      return {arena[address.page].get(), offset - address.page * driver.limits().allocation_bytes};
    }
    const DevicePlace& base = device_plan(plan)->places[static_cast<size_t>(address.slot)];
    return {base.buffer, base.offset + offset};
  }
};

class Command {
 public:
  virtual ~Command() = default;

  /// Enqueues tiles [first, last) without waiting or allocating, and hands `event` to the last
  /// call that it makes. It may also find that there is nothing to do.
  virtual void enqueue(const Submission& to, int64_t first, int64_t last, Event* event) const = 0;

  /// Fewer tiles at a time would leave much of the device idle.
  int64_t fewest_tiles = 1;
  /// How often its step's `tile_ns` was measured.
  mutable int measurements = 0;
  /// Of all its tiles in one launch.
  mutable int64_t fastest_ns = INT64_MAX;
};

inline const Command& command_of(const Step& step) {
  return *static_cast<const Command*>(step.args);
}

/// Appends a step of no layer. `tile_ns` is a first guess. Returns it, so that its tiles can be
/// set.
Step& add_command(Plan& plan, std::shared_ptr<const Command> command, std::string name,
                  double tile_ns);

/// A transfer is cut into tiles of this size, each of which takes about `transfer_tile_ns`.
inline constexpr int64_t transfer_tile_bytes = 1 << 16;
inline constexpr double transfer_tile_ns = 10'000;

}  // namespace hunch::gpu
