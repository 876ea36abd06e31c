// Mistakes that a call reports, or that the types make harmless. Those that end the process are in
// tests/headers.
#include "fixtures.h"
#include "support/connections.h"

namespace hunch::test {
namespace {

template <class Name>
concept names_an_output = requires(const Worker& worker, Name name) {
  worker.output(name);
};
static_assert(names_an_output<const char*> && names_an_output<BindingId>);
static_assert(!names_an_output<std::nullptr_t> && !names_an_output<int>);

template <class A, class B>
concept can_differ = requires(A a, B b) {
  a != b;
};
static_assert(!can_differ<Result<Progress>, Progress> && !can_differ<Progress, Result<Progress>>);
static_assert(!can_differ<Result<bool>, bool> && can_differ<Progress, Progress>);

/// Collects what the failure handler hears.
struct Heard {
  Heard() { messages.clear(); }
  ~Heard() { set_failure_handler(before); }

  static inline std::vector<std::string> messages;
  FailureHandler before =
      set_failure_handler([](const Error& error, bool) { messages.push_back(error.message); });
};

TEST_CASE("an error that is only compared is reported, and one that is tested is not") {
  const Heard heard;
  Worker idle = unwrap(Context().make_worker(line_model(1, 0)));
  {
    const auto before = idle.step(2ms);
    const auto after = idle.step(2ms);
    const bool is_done = (!before && before == Progress::done) || after == Progress::done;
    CHECK(!is_done);
    CHECK(!after.ok());
  }
  CHECK(Heard::messages.empty());
  const bool is_done = idle.step(2ms) == Progress::done;
  CHECK(!is_done);
  CHECK(Heard::messages == std::vector<std::string>{"no run is under way; schedule one first"});
}

TEST_CASE("options keep the names and tensors that they were made from") {
  const std::string name(40, 'x');
  Net net;
  net.output(net.add("Add", {net.input(name, {"n"}), net.input("gain", {})}));
  std::string passing = name;
  const std::vector<InputRange> ranges{{passing, {8}}};
  const BatcherOptions options{
      .inputs = {{passing, 0}, {"gain", BatchInput::shared, floats({}, {5})}}};
  passing.assign(40, 'y');
  Worker worker = net.worker();
  CHECK(worker.prepare(ranges).ok());

  Batcher batcher = unwrap(Context().make_batcher(net.model, options));
  unwrap(batcher.add_agent(1));
  unwrap(batcher.submit(1, name, floats({1}, {2})));
  unwrap(batcher.run());
  CHECK(numbers(unwrap(batcher.output(1, "0"))) == std::vector<double>{7});
}

TEST_CASE("a worker keeps a bound tensor alive") {
  Worker worker = unwrap(Context().make_worker(line_model(2, 0)));
  auto value = std::make_shared<const float>(3);
  const std::weak_ptr<const float> watched = value;
  unwrap(worker.bind_input("x", unwrap(Tensor::borrow({value.get(), {1}}, value))));
  value = nullptr;
  REQUIRE(!watched.expired());
  CHECK(numbers(run(worker)[0]) == std::vector<double>{6});
  unwrap(worker.set_input("x", ramp({1})));
  CHECK(watched.expired());
}

TEST_CASE("an output may be bound over a bound input, in either order") {
  Net net;
  net.output(net.slice(net.input("x", {64}), 0, -1, -65, -1));
  for (const bool input_first : {true, false}) {
    Worker worker = net.worker();
    Tensor memory = ramp({64});
    if (input_first) unwrap(worker.bind_input("x", memory.view()));
    unwrap(worker.bind_output("0", memory.mutable_bytes()));
    if (!input_first) unwrap(worker.bind_input("x", memory.view()));
    std::vector<double> expected = numbers(memory);
    for (int i = 0; i < 3; ++i) {
      unwrap(worker.run());
      std::reverse(expected.begin(), expected.end());
      CHECK(numbers(memory) == expected);
    }
  }
}

TEST_CASE("a back end that the program lacks is refused") {
  const Context context;
  const Program cpu = unwrap(context.compile(line_model(1, 0)));
  const Program reference = unwrap(context.compile(line_model(1, 0), Backend::reference));
  check_error(context.make_worker(cpu, {.backend = Backend::opencl}), ErrorCode::invalid_argument,
              "back end opencl, but the program was compiled for cpu");
  check_error(context.make_batcher(reference, {.worker = {.backend = Backend::cpu}}),
              ErrorCode::invalid_argument, "compiled for reference");
  CHECK(context.make_worker(reference)->backend() == Backend::reference);
  CHECK(context.make_worker(cpu, {.backend = Backend::opencl, .fallbacks = {Backend::cpu}}).ok());
}

TEST_CASE("hooks that would be ignored for want of their other half are refused") {
  const Model model = line_model(1, 0);
  const auto refuses = [&](const ContextOptions& options, const char* part) {
    check_error(Context(options).make_worker(model), ErrorCode::invalid_argument, part);
  };
  refuses({.jobs = {.wait = [](void*, void*) {}}}, "job system");
  refuses({.allocator = {.deallocate = [](void*, size_t, void*) {}}}, "allocator");
  refuses({.profiler = {.end = [](void*) {}}}, "profiler");
}

TEST_CASE("a custom kernel that reads another type fails the run") {
  Context context;
  unwrap(context.register_layer({.type = "Twice",
                                 .shapes = [](CustomShapes& shapes) -> Status {
                                   shapes.outputs[0] = shapes.inputs[0];
                                   return {};
                                 },
                                 .kernel = [](const CustomCall& call) -> Status {
                                   auto out = call.outputs[0].as<float>().begin();
                                   for (const float x : call.inputs[0].as<float>()) *out++ = 2 * x;
                                   return {};
                                 }}));
  Net net;
  Slot x = net.input(longs({2}, {1, 2}));
  net.output(&unwrap(add_stand_in(net.model, "", "Twice", "twice", {x}))->output());
  check_error(net.worker({}, context).run(), ErrorCode::invalid_argument,
              "int64 cannot be read as float32");
}

}  // namespace
}  // namespace hunch::test
