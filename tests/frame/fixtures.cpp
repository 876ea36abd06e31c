#include "fixtures.h"

#include <deque>
#include <thread>

#include "kernels/hash.h"

namespace hunch::test {
namespace {

using Ints = std::vector<int64_t>;

struct Sketch {
  OutputSlot* input(const char* name, std::vector<Dimension> shape,
                    DataType type = DataType::float32) {
    return unwrap(model.add_input(name, {type, std::move(shape)}));
  }
  OutputSlot* constant(const Tensor& value) { return &model.add_constant("", value); }
  OutputSlot* add(const char* type, const std::vector<OutputSlot*>& sources,
                  const std::vector<Attribute>& attributes = {}) {
    Layer* added = unwrap(model.add_layer(type, text("{}{}", type, ++layers), sources));
    for (const auto& [name, value] : attributes) added->set_attribute(name, value);
    return &added->output();
  }
  void output(const char* name, OutputSlot* source) { unwrap(model.add_output(name, *source)); }

  Model model;
  int layers = 0;
};

}  // namespace

Tensor noise(const Shape& shape, uint64_t seed) {
  Tensor result = unwrap(Tensor::zeros(DataType::float32, shape));
  for (uint64_t i = 0; float& value : result.as_mutable<float>()) {
    value = static_cast<float>(kernels::random_bits(seed, i++) % 1999) / 1000 - 0.999F;
  }
  return result;
}

Bytes bytes_of(const TensorView& view) { return {view.bytes().begin(), view.bytes().end()}; }

Bytes output_bytes(const Worker& worker) {
  Bytes all;
  for (const Port& port : worker.outputs()) {
    const auto bytes = unwrap(worker.output(port.id)).bytes();
    all.insert(all.end(), bytes.begin(), bytes.end());
  }
  return all;
}

void check_error(const Error* error, ErrorCode code, std::string_view part) {
  INFO("expected: ", std::string(part));
  REQUIRE(error != nullptr);
  INFO("found: ", error->message);
  CHECK(error->code == code);
  CHECK(error->message.find(part) != std::string::npos);
}

Model image_model() {
  Sketch s;
  OutputSlot* x = s.input("x", {1, 16, "height", "width"});
  for (uint64_t i = 0; i < 3; ++i) {
    x = s.add("Conv", {x, s.constant(noise({16, 16, 3, 3}, i))}, {{"pads", Ints{1, 1, 1, 1}}});
    x = s.add("Tanh", {x});
  }
  s.output("y", s.add("Softmax", {x}, {{"axis", 1}}));
  return std::move(s.model);
}

Tensor image(uint64_t seed, int64_t side) { return noise({1, 16, side, side}, seed); }

Worker image_worker(const Context& context, const WorkerOptions& options) {
  Worker worker = unwrap(context.make_worker(image_model(), options));
  unwrap(worker.set_input("x", image(1)));
  return worker;
}

Model agent_model(const Dimension& batch) {
  Sketch s;
  OutputSlot* obs = s.input("obs", {batch, 4});
  OutputSlot* memory = s.input("memory", {2, batch, 4});
  s.output("next", s.add("Add", {memory, s.add("Mul", {obs, s.input("gain", {})})}));
  s.output("action", s.add("Add", {obs, s.add("RandomUniformLike", {obs})}));
  s.output("version", s.constant(floats({1}, {3})));
  return std::move(s.model);
}

Model cache_model() {
  Sketch s;
  OutputSlot* past = s.input("past", {"t", 2});
  OutputSlot* present = s.add("Concat", {past, s.input("x", {1, 2})}, {{"axis", 0}});
  s.output("present", present);
  s.output("sum", s.add("ReduceSum", {present, s.constant(longs({1}, {0}))}));
  return std::move(s.model);
}

Model lookup_model(const Dimension& batch) {
  Sketch s;
  OutputSlot* index = s.input("index", {batch, 1}, DataType::int64);
  OutputSlot* found = s.add("Gather", {s.constant(floats({3}, {10, 20, 30})), index});
  s.output("next", s.add("Add", {s.input("total", {batch, 1}), found}));
  return std::move(s.model);
}

Clock FakeClock::hook() {
  const auto read = [](void* user) -> int64_t {
    auto& clock = *static_cast<FakeClock*>(user);
    return clock.now += clock.advance.count();
  };
  return {read, this};
}

struct Jobs::State {
  struct Task {
    void (*function)(void*) = nullptr;
    void* argument = nullptr;
    std::thread thread;
  };

  void drain() {
    while (!waiting.empty()) {
      const Task* task = order == Order::reverse ? waiting.back() : waiting.front();
      order == Order::reverse ? waiting.pop_back() : waiting.pop_front();
      task->function(task->argument);
    }
  }

  Order order;
  std::deque<Task*> waiting;
  int enqueued = 0;
  int waited = 0;
};

Jobs::Jobs(Order order) : state_(std::make_unique<State>(State{order})) {}
Jobs::~Jobs() { CHECK(state_->waited == state_->enqueued); }
int Jobs::enqueued() const { return state_->enqueued; }
void Jobs::drain() { state_->drain(); }

JobSystem Jobs::hook() {
  return {[](void (*function)(void*), void* argument, void* user) -> void* {
            State& state = *static_cast<State*>(user);
            auto* task = new State::Task{function, argument};
            ++state.enqueued;
            if (state.order == Order::at_once) {
              function(argument);
            } else if (state.order == Order::threaded) {
              task->thread = std::thread(function, argument);
            } else {
              state.waiting.push_back(task);
            }
            return task;
          },
          [](void* handle, void* user) {
            State& state = *static_cast<State*>(user);
            const std::unique_ptr<State::Task> task(static_cast<State::Task*>(handle));
            task->thread.joinable() ? task->thread.join() : state.drain();
            ++state.waited;
          },
          state_.get()};
}

Allocator CountingAllocator::hook() {
  return {[](size_t bytes, size_t, void* user) -> void* {
            auto& self = *static_cast<CountingAllocator*>(user);
            if (self.calls++ == self.failing_call) return nullptr;
            const int64_t live = self.live_bytes += static_cast<int64_t>(bytes);
            self.peak_bytes = std::max<int64_t>(self.peak_bytes, live);
            self.total_bytes += static_cast<int64_t>(bytes);
            return ::operator new (bytes, std::align_val_t{64});
          },
          [](void* memory, size_t bytes, void* user) {
            static_cast<CountingAllocator*>(user)->live_bytes -= static_cast<int64_t>(bytes);
            ::operator delete (memory, std::align_val_t{64});
          },
          this};
}

}  // namespace hunch::test
