// What must stay alive, and what must not be waited for, while commands are in flight.
#include <array>
#include <thread>

#include "hunch/hot_reload.h"
#include "rig.h"
#include "support/temporary_folder.h"

namespace hunch::test {
namespace {

using Values = std::vector<double>;

Values four_floats(const Rig& rig, const DeviceBuffer& buffer) {
  return numbers({DataType::float32, {4}, rig.read(buffer, 16).data()});
}

/// Has a wait for the whole queue be counted, and not block.
void refuse_to_wait(const Rig& rig) {
  rig.api().clFinish = [](cl_command_queue) -> cl_int {
    ++Rig::calls.waits;
    return CL_INVALID_OPERATION;
  };
}

TEST_CASE("enqueue finds a binding that does not fit before it submits anything") {
  const Rig rig;
  Worker worker = rig.worker(affine());
  const DeviceMemory target = rig.device().allocate(64);
  unwrap(worker.set_input("x", ramp({5, 4})));
  unwrap(worker.bind_device_output("0", DeviceBuffer{target.get()}));
  unwrap(worker.prepare());
  Rig::calls = {};
  check_failure(worker.enqueue(), ErrorCode::invalid_argument, {"needs 80 bytes"});
  CHECK(Rig::calls.uploads + Rig::calls.launches + Rig::calls.waits == 0);
  CHECK(worker.idle());
}

TEST_CASE("a command that is refused behind the game's event is reported once that has come") {
  const Rig rig;
  Worker worker = rig.worker(tower(2, 4));
  const Tensor good = run(worker)[0];
  rig.api().clEnqueueNDRangeKernel = [](auto...) -> cl_int { return CL_OUT_OF_RESOURCES; };
  refuse_to_wait(rig);
  const opencl::Handle<cl_event> drawn = rig.user_event();
  Rig::calls = {};
  CHECK(worker.enqueue(drawn.get()).ok());
  CHECK(worker.poll() == Progress::running);
  CHECK(Rig::calls.waits == 0);
  Rig::real.clSetUserEventStatus(drawn.get(), CL_COMPLETE);
  check_failure(worker.finish(), ErrorCode::device, {"MatMul0", "CL_OUT_OF_RESOURCES"});
  CHECK(difference(outputs_of(worker)[0], good) == "");
  rig.api() = Rig::real;
  CHECK(difference(run(worker)[0], good) == "");
}

TEST_CASE("a run fails with its event, even if the driver carries on") {
  const Rig rig;
  Worker worker = rig.worker(affine());
  const Tensor good = run(worker, {{"x", ramp({1, 4})}})[0];
  unwrap(worker.set_input("x", ramp({2, 4})));
  rig.api().clGetEventInfo = [](cl_event event, auto name, auto size, void* value, auto written) {
    const cl_int status = Rig::real.clGetEventInfo(event, name, size, value, written);
    if (*static_cast<cl_int*>(value) == CL_COMPLETE &&
        opencl::query<cl_command_type>(Rig::real.clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) ==
            CL_COMMAND_BARRIER) {
      *static_cast<cl_int*>(value) = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return status;
  };
  const opencl::Handle<cl_event> drawn = rig.user_event();
  unwrap(worker.enqueue(drawn.get()));
  Rig::real.clSetUserEventStatus(drawn.get(), CL_COMPLETE);
  check_failure(worker.finish(), ErrorCode::device, {"the given event"});
  CHECK(difference(outputs_of(worker)[0], good) == "");
  CHECK(run(worker)[0].shape() == Shape{2, 4});
}

TEST_CASE("cancel does not wait for a run that another worker queued later") {
  const Rig rig;
  Worker stepped = rig.worker(tower(8, 64));
  Worker queued = rig.worker(tower(1, 64));
  unwrap(stepped.prepare());
  unwrap(queued.prepare());
  unwrap(stepped.schedule());
  CHECK(stepped.step(0ns) == Progress::running);
  const opencl::Handle<cl_event> drawn = rig.user_event();
  unwrap(queued.enqueue(drawn.get()));
  rig.api().clWaitForEvents = Rig::real.clWaitForEvents;
  refuse_to_wait(rig);
  Rig::calls = {};
  stepped.cancel();
  CHECK(Rig::calls.waits == 0);
  Rig::real.clSetUserEventStatus(drawn.get(), CL_COMPLETE);
  unwrap(queued.finish());
}

TEST_CASE("run ends its run on a driver whose events lag") {
  const Rig rig;
  const Net net = tower(2, 4);
  Worker worker = rig.worker(net);
  rig.api().clGetEventInfo = [](cl_event event, auto name, auto size, void* value, auto written) {
    const cl_int status = Rig::real.clGetEventInfo(event, name, size, value, written);
    if (opencl::query<cl_command_type>(Rig::real.clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) !=
        CL_COMMAND_MARKER) {
      *static_cast<cl_int*>(value) = CL_RUNNING;
    }
    return status;
  };
  unwrap(worker.run());
  REQUIRE(worker.idle());
  CHECK(difference(outputs_of(worker)[0], reference_outputs(net)[0], {1e-5}) == "");
}

TEST_CASE("a batcher that is destroyed during a run waits before it frees its rows") {
  const Rig rig;
  std::optional<Batcher> batcher =
      unwrap(rig.context.make_batcher(affine().model, {.capacity = 2, .worker = on_opencl}));
  unwrap(batcher->add_agent(1));
  unwrap(batcher->submit(1, "x", ramp({1, 4})));
  static int freed_early;
  freed_early = 0;
  rig.api().clEnqueueUnmapMemObject = [](auto... arguments) {
    if (Rig::calls.waits == 0) ++freed_early;
    return Rig::real.clEnqueueUnmapMemObject(arguments...);
  };
  Gate gate(rig);
  unwrap(batcher->schedule());
  CHECK(batcher->step(1s) == Progress::running);
  gate.open();
  Rig::calls = {};
  batcher.reset();
  CHECK(freed_early == 0);
}

TEST_CASE("a model that can fault is tuned with an image as its input") {
  Net net;
  Slot image = net.input("x", {1, 4, 2, 2});
  net.output(net.add("Gather", {image, net.input(longs({40}, Ints(40, 0)))}));
  const Rig rig({.use_cache = false});
  Worker worker = rig.worker(net);
  const DeviceMemory pixels = rig.buffer(std::vector(16, std::byte{255}));
  unwrap(worker.bind_device_input("x", DeviceImage{pixels.get(), 2, 2}, {}));
  unwrap(worker.tune());
  CHECK(rig.logged("left a variant out") == 0);
  CHECK(numbers(run(worker)[0]) == Values(640, 1));
}

TEST_CASE("the game's memory is let go when it is unbound, and must allow its use") {
  Net net;
  net.output(net.add("Sub", {net.scalar(1), net.input("x", {1, 4, 1, 1})}));
  const Rig rig;
  Worker worker = rig.worker(net);
  const auto make = [&](cl_mem_flags flags) {
    return opencl::Handle<cl_mem>(
        Rig::real.clCreateBuffer(rig.device().context(), flags, 64, nullptr, nullptr),
        Rig::real.clReleaseMemObject);
  };
  const auto memory = make(CL_MEM_READ_WRITE);
  const auto holders = [&] {
    return opencl::query<cl_uint>(Rig::real.clGetMemObjectInfo, memory.get(),
                                  CL_MEM_REFERENCE_COUNT);
  };
  const DeviceImage image{memory.get(), 1, 1};
  const Tensor x = ramp({1, 4, 1, 1});
  unwrap(worker.bind_device_input("x", {{memory.get()}, x.data_type(), x.shape()}));
  unwrap(worker.bind_device_input("x", image, {}));
  unwrap(worker.bind_device_output("0", DeviceBuffer{memory.get()}));
  CHECK(holders() == 3);
  unwrap(worker.set_input("x", x));
  unwrap(worker.bind_output("0", std::span<std::byte>()));
  CHECK(holders() == 1);

  std::array<uint8_t, 4> pixel{};
  unwrap(worker.bind_device_output("0", image, {}));
  unwrap(worker.bind_output("0", MutableImageView{pixel.data(), 1, 1}, {}));
  CHECK(holders() == 1);
  CHECK(numbers(run(worker)[0]) == Values{1, 0, -1, -2});

  const auto unreadable = make(CL_MEM_WRITE_ONLY);
  const auto unwritable = make(CL_MEM_READ_ONLY);
  constexpr ErrorCode wrong = ErrorCode::invalid_argument;
  check_failure(worker.bind_device_input("x", {{unreadable.get()}, x.data_type(), x.shape()}),
                wrong, {"input 'x'", "CL_MEM_WRITE_ONLY"});
  check_failure(worker.bind_device_input("x", DeviceImage{unreadable.get(), 1, 1}, {}), wrong,
                {"input 'x'", "CL_MEM_WRITE_ONLY"});
  check_failure(worker.bind_device_output("0", DeviceImage{unwritable.get(), 1, 1}, {}), wrong,
                {"output '0'", "CL_MEM_READ_ONLY"});
}

TEST_CASE("prepare builds the conversions of the ports that the model calls textures") {
  Net net;
  net.output(net.add("Sub", {net.scalar(1), net.input("x", {1, 4, 1, 1})}));
  unwrap(net.model.set_input_texture("x", TextureOptions{}));
  unwrap(net.model.set_output_texture("0", TextureOptions{}));
  const Rig rig;
  Worker worker = rig.worker(net);
  unwrap(worker.prepare());
  Rig::calls = {};
  const std::array<uint8_t, 4> in{0, 1, 2, 3};
  std::array<uint8_t, 4> out{};
  unwrap(worker.set_input("x", ImageView{in.data(), 1, 1}));
  unwrap(worker.bind_output("0", MutableImageView{out.data(), 1, 1}));
  unwrap(worker.run());
  CHECK(out == std::array<uint8_t, 4>{255, 254, 253, 252});
  CHECK(Rig::calls.builds == 0);
}

/// next = total + gain * x, where `total` is state, and shown = gain * image.
Model reloadable(double gain) {
  Net net;
  Slot x = net.input("x", {1, 4});
  net.output(net.add("Add", {net.input("total", {1, 4}), net.add("Mul", {x, net.scalar(gain)})}));
  net.output(net.add("Mul", {net.input("image", {1, 4, 1, 1}), net.scalar(gain)}));
  unwrap(net.model.feed_back("0", "total"));
  return std::move(net.model);
}

TEST_CASE("a hot reload keeps the device's bindings, its state and the latest event") {
  const TemporaryFolder folder;
  const std::string path = folder.path("model.hunch");
  unwrap(reloadable(1).save(path));
  const Rig rig;
  Worker worker = unwrap(
      rig.context.make_worker(reloadable(1), {.backend = Backend::opencl, .plan_in_frame = false}));
  HotReloader reloader(rig.context, path, {.interval = 0ns});
  const auto bytes = [](auto... values) { return std::vector{static_cast<std::byte>(values)...}; };
  const DeviceMemory x = rig.buffer(ramp({1, 4}).bytes());
  const DeviceMemory total = rig.device().allocate(16);
  const DeviceMemory source = rig.buffer(bytes(1, 2, 3, 4));
  const DeviceMemory shown = rig.device().allocate(4);
  unwrap(worker.bind_device_input("x", {{x.get()}, DataType::float32, {1, 4}}));
  unwrap(worker.bind_device_input("image", DeviceImage{source.get(), 1, 1}, {}));
  unwrap(worker.bind_device_output("0", DeviceBuffer{total.get()}));
  unwrap(worker.bind_device_output("1", DeviceImage{shown.get(), 1, 1}, {}));
  unwrap(worker.prepare());
  static cl_event end;
  static bool is_released;
  end = nullptr;
  rig.api().clReleaseEvent = [](cl_event event) {
    if (event == end) is_released = true;
    return Rig::real.clReleaseEvent(event);
  };
  end = static_cast<cl_event>(unwrap(worker.enqueue()));
  unwrap(worker.finish());
  is_released = false;
  CHECK(rig.read({shown.get()}, 4) == bytes(1, 2, 3, 4));

  unwrap(reloadable(10).save(path));
  {
    HotReloader ending = std::move(reloader);  // which takes the old worker with it
    while (!unwrap(ending.update(worker))) std::this_thread::sleep_for(1ms);
  }
  CHECK(!is_released);
  CHECK(four_floats(rig, unwrap(worker.device_output("0")).data) == Values{0, 1, 2, 3});
  Rig::calls = {};
  for (int frame = 0; frame < 2; ++frame) {
    unwrap(worker.enqueue());
    unwrap(worker.finish());
  }
  CHECK(is_released);
  CHECK(Rig::calls.uploads + Rig::calls.read_backs + Rig::calls.builds + Rig::calls.buffers == 0);
  CHECK(four_floats(rig, {total.get()}) == Values{0, 21, 42, 63});
  CHECK(rig.read({shown.get()}, 4) == bytes(10, 20, 30, 40));
}

}  // namespace
}  // namespace hunch::test
