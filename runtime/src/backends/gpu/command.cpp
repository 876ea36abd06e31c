#include "backends/gpu/command.h"

#include <algorithm>

namespace hunch::gpu {

Step& add_command(Plan& plan, std::shared_ptr<const Command> command, std::string name,
                  double tile_ns) {
  plan.info.push_back({std::move(name)});
  Step& step =
      plan.steps.emplace_back(Step{nullptr, command.get(), 1, static_cast<float>(tile_ns)});
  plan.owned.push_back(std::move(command));
  return step;
}

void enqueue_transfer(const Submission& to, Direction direction, const DevicePlace& place,
                      const std::byte* host, int64_t bytes, int64_t first, int64_t last,
                      Event* event) {
  const auto begin = static_cast<size_t>(first * transfer_tile_bytes);
  const auto end = static_cast<size_t>(std::min(last * transfer_tile_bytes, bytes));
  if (begin >= end) return;
  to.driver.transfer(direction, {place.buffer, place.offset + begin},
                     const_cast<std::byte*>(host) + begin, end - begin, event);
}

}  // namespace hunch::gpu
