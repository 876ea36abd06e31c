// Budgets, whole runs behind events, and state.
#include <thread>

#include "rig.h"
#include "worker/context_state.h"

namespace hunch::test {
namespace {

int finish_in_steps(Worker& worker, std::chrono::nanoseconds budget) {
  int steps = 1;
  for (; unwrap(worker.step(budget)) == Progress::running; ++steps) std::this_thread::yield();
  return steps;
}

/// Has every launch seem to take 100 microseconds for each work-item, and other commands no time.
void pretend_times(const Rig& rig) {
  static std::map<cl_event, cl_ulong> durations;
  rig.api().clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset,
                                        const size_t* items, const size_t* group, auto count,
                                        auto list, cl_event* event) {
    ++Rig::calls.launches;
    const cl_int status = Rig::real.clEnqueueNDRangeKernel(queue, kernel, rank, offset, items,
                                                           group, count, list, event);
    if (event) durations[*event] = *items * 100'000;
    return status;
  };
  rig.api().clGetEventProfilingInfo = [](cl_event event, cl_profiling_info name, size_t,
                                         void* value, size_t*) -> cl_int {
    cl_ulong& time = *static_cast<cl_ulong*>(value);
    time = name == CL_PROFILING_COMMAND_END ? std::exchange(durations[event], 0) : 0;
    return CL_SUCCESS;
  };
}

TEST_CASE("step never waits, and keeps about a budget's worth in flight") {
  const Rig rig;
  const Net net = tower(40, 16);
  Worker worker = rig.worker(net, {.profile = true});
  pretend_times(rig);
  unwrap(worker.prepare());
  const std::vector<Tensor> whole = run(worker);
  const std::chrono::nanoseconds layer = worker.profile().at(1).last;
  REQUIRE(layer > 0ns);

  // A clock that stands still leaves the budget to the device alone.
  auto& clock = const_cast<Clock&>(ContextAccess::state(rig.context)->options.clock);
  clock.now_ns = [](void*) { return int64_t{0}; };
  Gate gate(rig);
  Rig::calls = {};
  unwrap(worker.schedule());
  for (int frame = 0; frame < 50; ++frame) CHECK(worker.step(10 * layer) == Progress::running);
  CHECK(Rig::calls.launches >= 7);
  CHECK(Rig::calls.launches <= 11);
  const TensorFloat pending = unwrap(TensorFloat::of_output(worker, "0"));
  CHECK(pending.is_pending());

  gate.open();
  finish_in_steps(worker, 10 * layer);
  CHECK(Rig::calls.waits == 0);
  CHECK(Rig::calls.buffers + Rig::calls.builds == 0);
  CHECK(difference(unwrap(pending.view()), whole[0]) == "");
  CHECK(unwrap(pending.buffer()).backend == Backend::opencl);
}

TEST_CASE("a launch that is longer than the budget is split, and no bit changes") {
  const Rig rig;
  const Net net = tower(1, 8192);
  Worker worker = rig.worker(net, {.profile = true});
  pretend_times(rig);
  unwrap(worker.prepare());
  const std::vector<Tensor> whole = run(worker);
  CHECK(difference(whole[0], reference_outputs(net)[0], {1e-5}) == "");
  const std::chrono::nanoseconds layer = worker.profile().at(1).last;
  for (const std::chrono::nanoseconds budget : {layer / 8, 0ns}) {
    Rig::calls = {};
    unwrap(worker.schedule());
    finish_in_steps(worker, budget);
    CHECK(Rig::calls.launches >= 8);
    CHECK(difference(outputs_of(worker)[0], whole[0]) == "");
    CHECK(worker.profile().at(1).last == layer);
  }
}

TEST_CASE("sizes change under a prepared maximum with no plan, buffer or program") {
  const Rig rig;
  const Net net = affine();
  Worker worker = rig.worker(net, {.plan_in_frame = false});
  unwrap(worker.prepare({{"x", {300, 4}}}));
  Rig::calls = {};
  for (const int64_t rows : {300, 1, 0, 77, 300}) {
    const Inputs inputs{{"x", ramp({rows, 4})}};
    CHECK(difference(run(worker, inputs)[0], reference_outputs(net, inputs)[0]) == "");
  }
  CHECK(Rig::calls.buffers + Rig::calls.builds == 0);
}

TEST_CASE("a run is queued whole behind an event, and a second worker reads its output in place") {
  const Rig rig;
  Worker first = rig.worker(affine());
  Worker second = rig.worker(affine());
  unwrap(first.set_input("x", ramp({1, 4})));
  unwrap(first.keep_on_device("0"));
  unwrap(first.prepare());
  unwrap(second.prepare({{"x", {1, 4}}}));

  const opencl::Handle<cl_event> drawn = rig.user_event();
  Rig::calls = {};
  unwrap(first.enqueue(drawn.get()));
  unwrap(second.bind_device_input("x", unwrap(first.device_output("0"))));
  const auto end = static_cast<cl_event>(unwrap(second.enqueue(nullptr, 7)));
  CHECK(first.poll() == Progress::running);
  CHECK(second.poll() == Progress::running);
  CHECK(Rig::calls.waits == 0);

  Rig::real.clSetUserEventStatus(drawn.get(), CL_COMPLETE);
  CHECK(Rig::real.clWaitForEvents(1, &end) == CL_SUCCESS);
  CHECK(first.poll() == Progress::done);
  CHECK(second.poll() == Progress::done);
  CHECK(numbers(unwrap(second.output("0"))) == std::vector<double>{3, 7, 11, 15});
  CHECK(second.output_tag() == 7);
  CHECK(Rig::calls.uploads == 1);
  CHECK(Rig::calls.read_backs == 1);
  check_failure(first.output("0"), ErrorCode::invalid_state, {"kept on the device"});
}

TEST_CASE("a run that needs the CPU midway is stepped, but not queued whole") {
  Net net;
  Slot found = net.add("NonZero", {net.input(floats({5}, {0, 3, 0, 1, 2}))});
  net.output(net.add("Neg", {found}));
  net.output(found);
  const Rig rig;
  Worker worker = rig.worker(net);
  check_failure(worker.enqueue(), ErrorCode::unsupported, {"cannot be queued whole", "use step"});
  unwrap(worker.prepare());
  Rig::calls = {};
  unwrap(worker.schedule());
  finish_in_steps(worker, 1ms);
  CHECK(Rig::calls.waits == 0);
  CHECK(numbers(unwrap(worker.output("0"))) == std::vector<double>{-1, -3, -4});
}

TEST_CASE("state stays on the device, and survives saving, cancelling and preparing") {
  const Rig rig;
  Worker worker = rig.worker(accumulator());
  unwrap(worker.feed_back("0", "total"));
  unwrap(worker.keep_on_device("0"));
  unwrap(worker.set_input("x", ramp({1, 4})));
  unwrap(worker.run());
  Rig::calls = {};
  unwrap(worker.run());
  CHECK(Rig::calls.uploads == 1);
  CHECK(Rig::calls.read_backs == 0);

  Gate gate(rig);
  unwrap(worker.schedule());
  CHECK(worker.step(1s) == Progress::running);
  gate.open();
  worker.cancel();
  unwrap(worker.prepare());
  unwrap(worker.run_in_background());
  unwrap(worker.finish());
  std::vector<std::byte> saved(worker.state_size());
  unwrap(worker.save_state(saved));

  Worker on_cpu = accumulator().worker();
  unwrap(on_cpu.feed_back("0", "total"));
  unwrap(on_cpu.restore_state(saved));
  CHECK(numbers(run(on_cpu, {{"x", ramp({1, 4})}})[0]) == std::vector<double>{0, 4, 8, 12});

  unwrap(worker.bind_output("0", std::span<std::byte>()));
  unwrap(worker.reset_state());
  CHECK(numbers(run(worker)[0]) == std::vector<double>{0, 1, 2, 3});
  unwrap(worker.restore_state(saved));
  CHECK(numbers(run(worker)[0]) == std::vector<double>{0, 4, 8, 12});
}

TEST_CASE("a batcher under a scheduler gives each agent the CPU's own random numbers") {
  Net net;
  Slot x = net.input("x", {"n", 4});
  net.output(net.add("Add", {x, net.add("RandomUniformLike", {x})}));
  const Rig rig;
  std::vector<Tensor> results;
  for (const Backend backend : {Backend::cpu, Backend::opencl}) {
    Batcher batcher = unwrap(rig.context.make_batcher(
        net.model, {.capacity = 8, .worker = {.backend = backend, .seed = 5}}));
    FrameScheduler scheduler(rig.context);
    unwrap(scheduler.add(batcher));
    for (const AgentId agent : {3, 9, 4}) {
      unwrap(batcher.add_agent(agent));
      unwrap(batcher.submit(agent, "x", ramp({1, 4})));
    }
    unwrap(batcher.schedule());
    while (!batcher.idle()) unwrap(scheduler.tick(100us));
    results.push_back(unwrap(Tensor::copy_of(unwrap(batcher.output(9, "0")))));
  }
  CHECK(difference(results[1], results[0]) == "");
}

TEST_CASE("layers are timed on the device's own track") {
  const Rig rig;
  Worker worker = rig.worker(tower(2, 64), {.profile = true, .trace_slices = 64});
  unwrap(worker.run());
  const std::vector<StepProfile> steps = worker.profile();
  REQUIRE(steps.size() == 4);
  CHECK(steps[0].kernel == "upload");
  CHECK(steps[1].layers == std::vector<std::string>{"MatMul0", "Tanh0"});
  CHECK(steps[3].kernel == "read back");
  for (const StepProfile& step : steps) {
    CHECK(step.runs == 1);
    CHECK(step.backend == Backend::opencl);
  }
  CHECK(unwrap(worker.trace()).find(R"("ph":"X","pid":1,"tid":3)") != std::string::npos);
}

}  // namespace
}  // namespace hunch::test
