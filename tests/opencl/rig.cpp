#include "rig.h"

#include <algorithm>

#include "worker/context_state.h"

namespace hunch::test {
namespace {

/// Has `Function` of `api` count its calls in `Counter`.
template <auto Function, auto Counter>
void count_calls(opencl::Api& api) {
  api.*Function = [](auto... arguments) {
    ++(Rig::calls.*Counter);
    return (Rig::real.*Function)(arguments...);
  };
}

Context logging_context(std::vector<std::string>& log, const OpenClOptions& options) {
  opencl_context();
  const auto write = [](LogLevel, const char* message, void* lines) {
    static_cast<std::vector<std::string>*>(lines)->emplace_back(message);
  };
  return Context({.log = {write, &log}, .opencl = options});
}

}  // namespace

opencl::Device& device_of(const Context& context) {
  unwrap(context.opencl_device());
  return static_cast<opencl::Device&>(*ContextAccess::state(context)->driver);
}

Rig::Rig(const OpenClOptions& options)
    : context(logging_context(log, options)), device_(&device_of(context)) {
  using opencl::Api;
  real = api();
  calls = {};
  count_calls<&Api::clEnqueueNDRangeKernel, &Calls::launches>(api());
  count_calls<&Api::clWaitForEvents, &Calls::waits>(api());
  count_calls<&Api::clFinish, &Calls::waits>(api());
  count_calls<&Api::clCreateBuffer, &Calls::buffers>(api());
  count_calls<&Api::clBuildProgram, &Calls::builds>(api());
  count_calls<&Api::clEnqueueWriteBuffer, &Calls::uploads>(api());
  count_calls<&Api::clEnqueueReadBuffer, &Calls::read_backs>(api());
}

Worker Rig::worker(const Net& net, WorkerOptions options) const {
  options.backend = Backend::opencl;
  return net.worker(options, context);
}

int Rig::logged(std::string_view part) const {
  return static_cast<int>(std::ranges::count_if(
      log, [&](const std::string& line) { return line.find(part) != std::string::npos; }));
}

DeviceMemory Rig::buffer(std::span<const std::byte> bytes) const {
  DeviceMemory memory = device_->allocate(bytes.size());
  REQUIRE(real.clEnqueueWriteBuffer(device_->queue(), static_cast<cl_mem>(memory.get()), CL_TRUE, 0,
                                    bytes.size(), bytes.data(), 0, nullptr, nullptr) == CL_SUCCESS);
  return memory;
}

std::vector<std::byte> Rig::read(const DeviceBuffer& buffer, size_t bytes) const {
  std::vector<std::byte> content(bytes);
  REQUIRE(real.clEnqueueReadBuffer(device_->queue(), static_cast<cl_mem>(buffer.buffer), CL_TRUE,
                                   buffer.offset, bytes, content.data(), 0, nullptr,
                                   nullptr) == CL_SUCCESS);
  return content;
}

opencl::Handle<cl_event> Rig::user_event() const {
  return {real.clCreateUserEvent(device_->context(), nullptr), real.clReleaseEvent};
}

Gate::Gate(const Rig& rig) : event_(rig.user_event()) {
  cl_event event = event_.get();
  REQUIRE(Rig::real.clEnqueueBarrierWithWaitList(rig.device().queue(), 1, &event, nullptr) ==
          CL_SUCCESS);
}

void Gate::open() {
  if (event_) Rig::real.clSetUserEventStatus(event_.get(), CL_COMPLETE);
  event_ = {};
}

Net tower(int layers, int64_t rows) {
  Net net;
  Slot x = net.input(net.noise({rows, 32}));
  for (int i = 0; i < layers; ++i) {
    x = net.add("Tanh", {net.add("MatMul", {x, net.constant(net.noise({32, 32}, 1.0f / 64))})});
  }
  net.output(x);
  return net;
}

Net affine() {
  Net net;
  Slot x = net.input("x", {"n", 4});
  net.output(net.add("Add", {net.add("Mul", {x, net.scalar(2)}), net.scalar(1)}));
  return net;
}

Net accumulator() {
  Net net;
  net.output(net.add("Add", {net.input("total", {1, 4}), net.input("x", {1, 4})}));
  return net;
}

std::vector<Tensor> reference_outputs(const Net& net, const Inputs& inputs) {
  Worker worker = net.worker({.backend = Backend::reference});
  return run(worker, inputs);
}

}  // namespace hunch::test
