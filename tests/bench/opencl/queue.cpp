#include "queue.h"

namespace hunch::bench {

using opencl::check;

Queue::Queue(const Context& context)
    : context_(static_cast<cl_context>(unwrap(context.opencl_device()).context)),
      queue_(static_cast<cl_command_queue>(unwrap(context.opencl_device()).queue)) {}

Buffer Queue::allocate(size_t bytes) const {
  cl_int status = CL_SUCCESS;
  Buffer buffer(
      clCreateBuffer(context_, CL_MEM_READ_WRITE, std::max<size_t>(bytes, 1), nullptr, &status),
      clReleaseMemObject);
  check(status, "allocate a buffer");
  return buffer;
}

Buffer Queue::upload(const Tensor& tensor) const {
  const auto bytes = tensor.bytes();
  Buffer buffer = allocate(bytes.size());
  check(clEnqueueWriteBuffer(queue_, buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                             nullptr, nullptr),
        "write a buffer");
  return buffer;
}

Tensor Queue::read(const Buffer& buffer, const Shape& shape) const {
  Tensor tensor = unwrap(Tensor::zeros(DataType::float32, shape));
  const auto bytes = tensor.mutable_bytes();
  check(clEnqueueReadBuffer(queue_, buffer.get(), CL_TRUE, 0, bytes.size(), bytes.data(), 0,
                            nullptr, nullptr),
        "read a buffer");
  return tensor;
}

Event Queue::mark() const {
  cl_event event = nullptr;
  check(clEnqueueMarkerWithWaitList(queue_, 0, nullptr, &event), "mark the queue");
  return {event, clReleaseEvent};
}

double Queue::time(const std::function<Event()>& enqueue) const {
  cl_int status = CL_SUCCESS;
  const Event gate(clCreateUserEvent(context_, &status), clReleaseEvent);
  check(status, "make an event");
  cl_event closed = gate.get();
  check(clEnqueueBarrierWithWaitList(queue_, 1, &closed, nullptr), "hold the queue");
  const Event begin = mark();
  Result<Event> end = guarded(enqueue);
  check(clSetUserEventStatus(closed, CL_COMPLETE), "release the queue");
  check(clFinish(queue_), "finish the queue");
  const auto ns = [](const Event& event) {
    return opencl::query<cl_ulong>(clGetEventProfilingInfo, event.get(), CL_PROFILING_COMMAND_END);
  };
  return static_cast<double>(ns(unwrap(std::move(end))) - ns(begin)) / 1000;
}

}  // namespace hunch::bench
