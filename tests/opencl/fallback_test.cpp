// A worker with fallbacks goes on when the driver refuses its model.
#include <thread>

#include "platform/library.h"
#include "rig.h"
#include "support/connections.h"
#include "support/reloading.h"

namespace hunch::test {
namespace {

const WorkerOptions or_cpu{.backend = Backend::opencl, .fallbacks = {Backend::cpu}};

/// Its device is named, and so is used even if it is a CPU. It builds every program anew.
OpenClOptions named_device() {
  return {.device = opencl_context().opencl_device()->name, .use_cache = false};
}

void refuse_programs(opencl::Api& api) {
  api.clBuildProgram = [](auto...) -> cl_int { return CL_BUILD_PROGRAM_FAILURE; };
}

void refuse_launches(opencl::Api& api) {
  api.clEnqueueNDRangeKernel = [](auto...) -> cl_int { return CL_OUT_OF_RESOURCES; };
}

TEST_CASE("a refusal in prepare or in any kind of run falls back, with all that was set") {
  const std::function<void(Worker&)> ways[] = {[](Worker& worker) {
                                                 unwrap(worker.prepare());
                                                 CHECK(worker.backend() == Backend::cpu);
                                                 unwrap(worker.run());
                                               },
                                               [](Worker& worker) { unwrap(worker.run()); },
                                               [](Worker& worker) { run_in_slices(worker); },
                                               [](Worker& worker) {
                                                 unwrap(worker.run_in_background());
                                                 while (unwrap(worker.poll()) == Progress::running)
                                                   std::this_thread::yield();
                                               }};
  for (const auto refuse : {refuse_programs, refuse_launches}) {
    const Rig rig(named_device());
    refuse(rig.api());
    for (const auto& first_run : ways) {
      Worker worker = rig.worker(accumulator(), or_cpu);
      REQUIRE(worker.backend() == Backend::opencl);
      const std::span<const Port> ports = worker.inputs();
      float x[] = {1, 2, 3, 4};
      unwrap(worker.bind_input("x", {x, {1, 4}}));
      unwrap(worker.feed_back("0", "total", floats({1, 4}, {10, 10, 10, 10})));
      first_run(worker);
      CHECK(worker.backend() == Backend::cpu);
      x[0] = 5;
      CHECK(numbers(run(worker)[0]) == std::vector<double>{16, 14, 16, 18});
      CHECK(ports[1].name == "x");
    }
    CHECK(rig.logged("using cpu: ") == 4);
  }
}

TEST_CASE("a later refusal keeps the state, the outputs and the readers") {
  const Rig rig(named_device());
  Chain chain(rig.context, Backend::cpu, Backend::cpu);
  chain.first = unwrap(rig.context.make_worker(line_model(1, 10), or_cpu));
  unwrap(chain.first.feed_back("y", "x", floats({1}, {0})));
  unwrap(chain.first.run());
  unwrap(chain.second.bind_input("x", *chain.first.output("y")));
  refuse_launches(rig.api());
  for (const double total : {20, 30, 40}) {
    unwrap(chain.first.run());
    CHECK(chain.run_second() == std::vector{total + 2});
  }
  CHECK(chain.first.backend() == Backend::cpu);
}

TEST_CASE("images, batchers and compiled programs fall back too") {
  const Rig rig(named_device());
  refuse_programs(rig.api());
  Net net;
  net.output(net.add("Sub", {net.scalar(1), net.input("x", {1, 1, 2, 2})}));
  Worker worker = rig.worker(net, or_cpu);
  const uint8_t in[] = {0, 55, 200, 255};
  uint8_t out[4] = {};
  unwrap(worker.set_input("x", ImageView{in, 2, 2, PixelFormat::r8}, {.layout = Layout::nchw}));
  unwrap(worker.bind_output("0", MutableImageView{out, 2, 2, PixelFormat::r8},
                            {.layout = Layout::nchw}));
  unwrap(worker.prepare());
  unwrap(worker.run());
  CHECK(std::vector<int>(out, out + 4) == std::vector{255, 200, 55, 0});

  const Program program = unwrap(rig.context.compile(affine().model, Backend::opencl));
  Batcher batcher = unwrap(rig.context.make_batcher(program, {.capacity = 4, .worker = or_cpu}));
  unwrap(batcher.add_agent(1));
  unwrap(batcher.submit(1, "x", ramp({4})));
  unwrap(batcher.run());
  CHECK(batcher.worker().backend() == Backend::cpu);
  CHECK(numbers(unwrap(batcher.output(1, "0"))) == std::vector<double>{1, 3, 5, 7});
}

TEST_CASE("a reloaded model that the driver refuses runs on the CPU") {
  const Context context({.jobs = jobs_at_once, .opencl = named_device()});
  Worker worker = unwrap(context.make_worker(line_model(1, 10), or_cpu));
  unwrap(worker.feed_back("y", "x", floats({1}, {0})));
  unwrap(worker.run());
  refuse_launches(const_cast<opencl::Api&>(device_of(context).api()));
  reload(context, worker, line_model(2, 1));
  CHECK(worker.backend() == Backend::cpu);
  CHECK(numbers(run(worker)[0]) == std::vector<double>{21});
}

TEST_CASE("a worker that must stay on the device, or may not plan, reports the refusal") {
  const Rig rig(named_device());
  refuse_launches(rig.api());
  Worker kept = rig.worker(affine(), or_cpu);
  unwrap(kept.keep_on_device("0"));
  check_failure(kept.prepare(), ErrorCode::device, {"CL_OUT_OF_RESOURCES"});
  CHECK(kept.backend() == Backend::opencl);

  rig.api() = Rig::real;
  Worker strict = rig.worker(affine(), {.plan_in_frame = false, .fallbacks = {Backend::cpu}});
  unwrap(strict.set_input("x", ramp({1, 4})));
  unwrap(strict.prepare());
  refuse_launches(rig.api());
  check_failure(strict.run(), ErrorCode::device, {"CL_OUT_OF_RESOURCES"});
  unwrap(strict.prepare());
  CHECK(numbers(run(strict)[0]) == std::vector<double>{1, 3, 5, 7});
}

TEST_CASE("a device that is a CPU is passed over, unless it was asked for") {
  const auto chosen = [](const OpenClOptions& options, DeviceKind kind, const WorkerOptions& wish) {
    const Rig rig(options);
    rig.info().kind = kind;
    return rig.worker(affine(), wish).backend();
  };
  const bool is_named = !environment_variable("HUNCH_OPENCL_DEVICE").empty();
  CHECK(chosen({}, DeviceKind::cpu, or_cpu) == (is_named ? Backend::opencl : Backend::cpu));
  CHECK(chosen({}, DeviceKind::gpu, or_cpu) == Backend::opencl);
  CHECK(chosen({}, DeviceKind::cpu, {}) == Backend::opencl);
  CHECK(chosen({}, DeviceKind::cpu, {.fallbacks = {Backend::reference}}) == Backend::opencl);
  CHECK(chosen(named_device(), DeviceKind::cpu, or_cpu) == Backend::opencl);
  const DeviceInfo games = unwrap(opencl_context().opencl_device());
  CHECK(chosen({.queue = games.queue}, DeviceKind::cpu, or_cpu) == Backend::opencl);
}

}  // namespace
}  // namespace hunch::test
