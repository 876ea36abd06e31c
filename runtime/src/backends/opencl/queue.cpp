// The commands of an OpenCL device, and their events.
#include "backends/opencl/device.h"
#include "backends/opencl/programs.h"

namespace hunch::opencl {
namespace {

using gpu::Event;

cl_mem buffer_of(const DevicePlace& place) { return static_cast<cl_mem>(place.buffer); }
cl_event event_of(const Event& event) { return static_cast<cl_event>(event.get()); }

/// Calls one of the clEnqueue functions, given its arguments between the queue and the events.
template <class Function, class... Arguments>
void submit(const Device& device, const char* action, Event* event, Function function,
            Arguments... arguments) {
  cl_event end = nullptr;
  check(function(device.queue(), arguments..., 0, nullptr, event ? &end : nullptr), action);
  if (event) *event = Handle<cl_event>(end, device.api().clReleaseEvent);
}

std::optional<int64_t> time_of(const Api& api, const Event& event, cl_profiling_info name) {
  cl_ulong ns = 0;
  const cl_int status = api.clGetEventProfilingInfo(event_of(event), name, sizeof ns, &ns, nullptr);
  return status == CL_SUCCESS ? std::optional(static_cast<int64_t>(ns)) : std::nullopt;
}

class ClKernel final : public gpu::BuiltKernel {
 public:
  ClKernel(const Device& device, Handle<cl_kernel> kernel)
      : device_(device), kernel_(std::move(kernel)) {
    const auto ask = device.api().clGetKernelWorkGroupInfo;
    max_work_group = query<size_t>(ask, kernel_.get(), device.id(), CL_KERNEL_WORK_GROUP_SIZE);
    local_bytes = query<cl_ulong>(ask, kernel_.get(), device.id(), CL_KERNEL_LOCAL_MEM_SIZE);
  }

  void set_bytes(int index, const void* value, size_t size) override {
    check(device_.api().clSetKernelArg(kernel_.get(), static_cast<cl_uint>(index), size, value),
          "set an argument");
  }
  void set_buffer(int index, void* buffer) override {
    set_bytes(index, static_cast<const void*>(&buffer), sizeof buffer);
  }
  void dispatch(int64_t groups, size_t work_group, Event* event) override {
    const size_t items = static_cast<size_t>(groups) * work_group;
    if (items == 0) return;
    submit(device_, "launch a kernel", event, device_.api().clEnqueueNDRangeKernel, kernel_.get(),
           1, nullptr, &items, &work_group);
  }

 private:
  const Device& device_;
  Handle<cl_kernel> kernel_;
};

}  // namespace

std::unique_ptr<gpu::BuiltKernel> Device::build(const std::string& source,
                                                const std::string& entry) const {
  return std::make_unique<ClKernel>(*this, programs_->kernel(source, entry));
}

gpu::CustomSource Device::custom_source(const CustomLayer& type, const CustomShapes& answer) const {
  if (type.opencl_source.empty()) return {};
  return {
      text("{}\n#line 1 \"opencl_source\"\n{}\n", answer.opencl_definitions, type.opencl_source),
      answer.opencl_items};
}

void Device::transfer(gpu::Direction direction, const DevicePlace& place, std::byte* host,
                      size_t bytes, Event* event) const {
  if (bytes == 0) return;
  if (direction == gpu::Direction::upload) {
    submit(*this, "upload", event, api_.clEnqueueWriteBuffer, buffer_of(place), CL_FALSE,
           place.offset, bytes, host);
  } else {
    submit(*this, "read back", event, api_.clEnqueueReadBuffer, buffer_of(place), CL_FALSE,
           place.offset, bytes, host);
  }
}

void Device::read(const DevicePlace& place, std::byte* host, size_t bytes) const {
  if (bytes == 0) return;
  submit(*this, "read a tensor back", nullptr, api_.clEnqueueReadBuffer, buffer_of(place), CL_TRUE,
         place.offset, bytes, host);
}

void Device::copy(const DevicePlace& from, const DevicePlace& to, size_t bytes,
                  Event* event) const {
  if (bytes == 0) return;
  submit(*this, "copy a tensor", event, api_.clEnqueueCopyBuffer, buffer_of(from), buffer_of(to),
         from.offset, to.offset, bytes);
}

void Device::copy_rows(bool to_image, void* image, const gpu::ImageRows& rows,
                       const DevicePlace& place, Event* event) const {
  const size_t corner[] = {0, rows.first, 0};
  const size_t size[] = {rows.width, rows.count, 1};
  if (to_image) {
    submit(*this, "copy an image", event, api_.clEnqueueCopyBufferToImage, buffer_of(place),
           static_cast<cl_mem>(image), place.offset, corner, size);
  } else {
    submit(*this, "copy an image", event, api_.clEnqueueCopyImageToBuffer,
           static_cast<cl_mem>(image), buffer_of(place), corner, size, place.offset);
  }
}

Event Device::mark() const {
  Event end;
  submit(*this, "mark its queue", &end, api_.clEnqueueMarkerWithWaitList);
  return end;
}

Event Device::barrier(void* games_event) const {
  const auto after = static_cast<cl_event>(games_event);
  cl_event end = nullptr;
  check(api_.clEnqueueBarrierWithWaitList(queue(), 1, &after, &end), "wait for the given event");
  return Handle<cl_event>(end, api_.clReleaseEvent);
}

int Device::status(const Event& event) const {
  return query<cl_int>(api_.clGetEventInfo, event_of(event), CL_EVENT_COMMAND_EXECUTION_STATUS);
}

int Device::wait(const Event& event) const noexcept {
  cl_event end = event_of(event);
  return api_.clWaitForEvents(1, &end);
}

std::optional<gpu::CommandTimes> Device::times(const Event& event) const {
  const std::optional<int64_t> start = time_of(api_, event, CL_PROFILING_COMMAND_START);
  const std::optional<int64_t> end = time_of(api_, event, CL_PROFILING_COMMAND_END);
  return start && end ? std::optional(gpu::CommandTimes{*start, *end}) : std::nullopt;
}

int64_t Device::queued_ns(const Event& event) const {
  return time_of(api_, event, CL_PROFILING_COMMAND_QUEUED).value_or(0);
}

}  // namespace hunch::opencl
