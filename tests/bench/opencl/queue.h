// Buffers and timing on a context's OpenCL queue.
#pragma once

#include <functional>

#include "backends/opencl/api.h"
#include "hunch/opencl.h"

namespace hunch::bench {

using Buffer = opencl::Handle<cl_mem>;
using Event = opencl::Handle<cl_event>;

class Queue {
 public:
  explicit Queue(const Context& context);

  cl_command_queue get() const { return queue_; }
  Buffer allocate(size_t bytes) const;
  Buffer upload(const Tensor& tensor) const;
  Tensor read(const Buffer& buffer, const Shape& shape) const;
  Event mark() const;

  /// The device's microseconds from a marker to the event that `enqueue` returns. The queue is held
  /// until everything is in it, so that neither side's host code counts.
  double time(const std::function<Event()>& enqueue) const;

 private:
  cl_context context_;
  cl_command_queue queue_;
};

}  // namespace hunch::bench
