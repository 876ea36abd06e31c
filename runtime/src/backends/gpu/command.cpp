#include "backends/gpu/command.h"

#include <algorithm>

namespace hunch::opencl {

Step& add_command(Plan& plan, std::shared_ptr<const Command> command, std::string name,
                  double tile_ns) {
  plan.info.push_back({std::move(name)});
  Step& step =
      plan.steps.emplace_back(Step{nullptr, command.get(), 1, static_cast<float>(tile_ns)});
  plan.owned.push_back(std::move(command));
  return step;
}

void enqueue_kernel(const Submission& to, cl_kernel kernel, int64_t groups, size_t work_group,
                    cl_event* event) {
  const size_t items = static_cast<size_t>(groups) * work_group;
  if (items == 0) return;
  check(to.api.clEnqueueNDRangeKernel(to.queue, kernel, 1, nullptr, &items, &work_group, 0, nullptr,
                                      event),
        "launch a kernel");
}

void enqueue_transfer(const Submission& to, Direction direction, const DevicePlace& place,
                      const std::byte* host, int64_t bytes, int64_t first, int64_t last,
                      cl_event* event) {
  const auto begin = static_cast<size_t>(first * transfer_tile_bytes);
  const auto end = static_cast<size_t>(std::min(last * transfer_tile_bytes, bytes));
  if (begin >= end) return;
  if (direction == Direction::upload) {
    check(to.api.clEnqueueWriteBuffer(to.queue, buffer_of(place), CL_FALSE, place.offset + begin,
                                      end - begin, host + begin, 0, nullptr, event),
          "upload");
  } else {
    check(to.api.clEnqueueReadBuffer(to.queue, buffer_of(place), CL_FALSE, place.offset + begin,
                                     end - begin, const_cast<std::byte*>(host) + begin, 0, nullptr,
                                     event),
          "read back");
  }
}

}  // namespace hunch::opencl
