// The game's own objects, and the device's limits.
#include "rig.h"

namespace hunch::test {
namespace {

TEST_CASE("the game brings its queue and buffers") {
  const Rig game;
  const Context context({.opencl = {.queue = game.info().queue}});
  CHECK(unwrap(context.opencl_device()).context == game.info().context);
  Worker worker = affine().worker(on_opencl, context);
  const Tensor content = ramp({24});
  const DeviceMemory source = game.buffer(content.bytes());
  const DeviceMemory target = game.buffer(content.bytes());
  unwrap(worker.bind_device_input("x", {{source.get(), 64}, DataType::float32, {1, 4}}));
  unwrap(worker.bind_device_output("0", DeviceBuffer{target.get(), 4}));
  unwrap(worker.run());
  CHECK(numbers({DataType::float32, {6}, game.read({target.get()}, 24).data()}) ==
        std::vector<double>{0, 33, 35, 37, 39, 5});

  const auto bind = [&](const DeviceBuffer& data, const Shape& shape) {
    return worker.bind_device_input("x", {data, DataType::float32, shape});
  };
  constexpr ErrorCode wrong = ErrorCode::invalid_argument;
  check_failure(bind({source.get(), 4}, {1, 4}), wrong, {"input 'x'", "multiple of 64"});
  check_failure(bind({source.get(), 64}, {9, 4}), wrong, {"144 bytes from offset 64"});
  check_failure(bind({source.get()}, {1, 5}), wrong, {"[1, 5]"});
  check_failure(bind({}, {1, 4}), wrong, {"null"});
  unwrap(worker.bind_device_output("0", DeviceBuffer{target.get(), target.size() - 8}));
  check_failure(worker.run(), wrong, {"output '0'", "needs 16 bytes, but is bound to 8"});

  Worker stranger = affine().worker(on_opencl, opencl_context());
  check_failure(stranger.bind_device_output("0", DeviceBuffer{target.get()}), wrong,
                {"another OpenCL context"});
  const opencl::Handle<cl_command_queue> untimed(
      Rig::real.clCreateCommandQueue(game.device().context(), game.device().id(), 0, nullptr),
      Rig::real.clReleaseCommandQueue);
  check_failure(Context({.opencl = {.queue = untimed.get()}}).opencl_device(), wrong,
                {"profiling"});
  CHECK(unwrap(Context({.opencl = {.context = game.info().context}}).opencl_device()).context ==
        game.info().context);
}

TEST_CASE("an input that steers the plan must be in the CPU's memory") {
  Net net;
  net.output(net.add("Reshape", {net.input(ramp({6})), net.input("shape", {2}, DataType::int64)}));
  const Rig rig;
  Worker worker = rig.worker(net);
  const Tensor shape = longs({2}, {2, 3});
  CHECK(run(worker, {{"shape", shape}})[0].shape() == Shape{2, 3});
  const DeviceMemory memory = rig.buffer(shape.bytes());
  unwrap(worker.bind_device_input("shape", {{memory.get()}, DataType::int64, {2}}));
  check_failure(worker.run(), ErrorCode::invalid_state, {"Reshape0", "CPU's memory"});
}

TEST_CASE("an arena larger than a buffer may be lies in several" * doctest::test_suite("small")) {
  Net net;
  Slot x = net.input(net.noise({12, 16}));
  std::vector<Slot> parts;
  parts.reserve(5);
  for (int i = 0; i < 5; ++i) parts.push_back(x = net.add("Softmax", {x}));
  net.output(net.add("Sum", parts));
  const Rig rig;
  rig.limits().allocation_bytes = 2048;
  Worker worker = rig.worker(net);
  CHECK(difference(run(worker)[0], reference_outputs(net)[0], {1e-5}) == "");
  CHECK(worker.stats().arena_bytes > 2048);

  rig.limits().allocation_bytes = 512;
  check_failure(rig.worker(net).run(), ErrorCode::out_of_memory, {"Softmax0", "768 bytes", "512"});
}

TEST_CASE("a kernel that cannot have its work-groups gets smaller ones") {
  const Rig rig;
  rig.api().clGetKernelWorkGroupInfo = [](auto kernel, auto device, cl_kernel_work_group_info name,
                                          auto size, void* value, auto written) {
    const cl_int status =
        Rig::real.clGetKernelWorkGroupInfo(kernel, device, name, size, value, written);
    if (name == CL_KERNEL_WORK_GROUP_SIZE) *static_cast<size_t*>(value) = 16;
    return status;
  };
  rig.api().clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto items,
                                        const size_t* group, auto... rest) -> cl_int {
    if (*group > 16) return CL_INVALID_WORK_GROUP_SIZE;
    return Rig::real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items, group, rest...);
  };
  Net net;
  net.output(net.add("Softmax", {net.add("Neg", {net.input(net.noise({2, 3000}))})}));
  Worker worker = rig.worker(net);
  CHECK(difference(run(worker)[0], reference_outputs(net)[0], {1e-5}) == "");
}

TEST_CASE("float16 storage halves the arena") {
  const Rig rig;
  const Net net = tower(3, 256);
  Worker full = rig.worker(net);
  Worker half = rig.worker(net, {.float16_storage = true});
  const Tensor exact = run(full)[0];
  const Tensor rounded = run(half)[0];
  CHECK(difference(rounded, exact) != "");
  CHECK(difference(rounded, exact, {4e-3}) == "");
  CHECK(half.stats().arena_bytes * 2 == full.stats().arena_bytes);
}

// Not for Oclgrind, which loses track of what is initialised when the host writes part of a buffer.
TEST_CASE("float64 falls back on a device without it, and is counted") {
  Net net;
  Slot x = net.input(net.noise({3, 4}));
  Slot wide = net.add("Cast", {net.add("Softmax", {x})}, {{"to", int64_t{11}}});
  Slot narrow = net.add("Cast", {net.add("Exp", {wide})}, {{"to", int64_t{1}}});
  net.output(net.add("Softmax", {net.add("Concat", {x, narrow}, {{"axis", int64_t{0}}})}));
  const Rig rig;
  rig.info().float64 = false;
  Worker worker = rig.worker(net);
  for (int pass = 0; pass < 2; ++pass) {
    run_in_slices(worker);
    CHECK(difference(outputs_of(worker)[0], reference_outputs(net)[0], {1e-5}) == "");
    CHECK(worker.stats().fallback_layers == 3);
  }
  std::vector<std::string> on_cpu;
  for (const StepProfile& step : worker.profile()) {
    if (step.backend == Backend::cpu)
      on_cpu.insert(on_cpu.end(), step.layers.begin(), step.layers.end());
  }
  CHECK(on_cpu == std::vector<std::string>{"Cast0", "Exp0", "Cast1"});
  check_failure(worker.enqueue(), ErrorCode::unsupported, {"Cast0", "needs the CPU"});
}

}  // namespace
}  // namespace hunch::test
