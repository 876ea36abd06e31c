#include "base/failure.h"
#include "worker/worker_state.h"

namespace hunch {

void Runnable::refuse_while_running(const char* action) {
  fail(ErrorCode::invalid_state, "cannot {} while a run is under way; finish or cancel it first",
       action);
}

void Runnable::require_running() const {
  if (idle()) fail(ErrorCode::invalid_state, "no run is under way; schedule one first");
}

Status run(Runnable& runnable, uint64_t tag) {
  return guarded([&] {
    runnable.schedule(tag);
    runnable.advance({});
  });
}

Result<Progress> step(Runnable& runnable, const SliceEnd& limit) {
  return guarded([&] { return runnable.advance(limit) ? Progress::done : Progress::running; });
}

Status finish(Runnable& runnable) {
  return guarded([&] {
    if (!runnable.idle()) runnable.advance({});
  });
}

Worker::Worker(std::unique_ptr<WorkerState> state) : state_(std::move(state)) {}
Worker::Worker(Worker&& other) noexcept = default;
Worker& Worker::operator=(Worker&& other) noexcept = default;
Worker::~Worker() = default;

const Model& Worker::model() const { return state_->program().model; }
Backend Worker::backend() const { return state_->program().backend; }
std::span<const Port> Worker::inputs() const { return state_->program().inputs; }
std::span<const Port> Worker::outputs() const { return state_->program().outputs; }

Status Worker::set_input(Binding input, const TensorView& value) {
  return guarded([&] { state_->ports.set_input(state_->ports.input_index(input), value, true); });
}

Status Worker::bind_input(Binding input, const TensorView& value) {
  return guarded([&] { state_->ports.bind_input(state_->ports.input_index(input), value, {}); });
}

Status Worker::bind_tensor(const Binding& input, const Tensor& tensor) {
  return guarded(
      [&] { state_->ports.bind_input(state_->ports.input_index(input), tensor.view(), tensor); });
}

Status Worker::connect_input(Binding input, const Worker& source, Binding output) {
  return guarded([&] {
    const size_t index = state_->ports.input_index(input);
    const Ports& other = source.state_->ports;
    Outlets::Found found{other.outlets};
    {
      const auto lock = other.outlets->lock_to_read();  // a fallback changes its program
      found.output = other.output_index(output);
    }
    state_->ports.connect(index, std::move(found), nullptr, false);
  });
}

Status Worker::bind_output(Binding output, std::span<std::byte> memory) {
  return guarded([&] { state_->ports.bind_output(state_->ports.output_index(output), memory); });
}

Result<TensorView> Worker::output(Binding output) const {
  return guarded([&] { return state_->ports.give_output(output); });
}

Result<Shape> Worker::read_output(Binding output, std::span<float> values) const {
  return guarded([&] {
    const size_t index = state_->ports.output_index(output);
    const Port& port = outputs()[index];
    const Held& held = state_->ports.readable(index);
    with_context([&] { return text("output '{}'", port.name); },
                 [&] { unwrap(to_floats(held.view(), port.descriptor.quantization(), values)); });
    return held.shape;
  });
}

Result<Shape> Worker::output_shape(Binding output) const {
  return guarded([&] { return state_->ports.readable(state_->ports.output_index(output)).shape; });
}

uint64_t Worker::output_tag() const { return state_->finished.tag; }

Status Worker::run(uint64_t tag) { return hunch::run(*state_, tag); }

Status Worker::schedule(uint64_t tag) {
  return guarded([&] { state_->schedule(tag); });
}

Result<Progress> Worker::step(std::chrono::nanoseconds budget) {
  return hunch::step(*state_, {state_->context().deadline_after(budget)});
}

Result<Progress> Worker::step_layer() { return hunch::step(*state_, {.one_layer = true}); }

Status Worker::run_in_background(uint64_t tag) {
  return guarded([&] { state_->run_in_background(tag); });
}

Result<void*> Worker::enqueue(void* after, uint64_t tag) {
  return guarded([&] { return state_->enqueue(after, tag); });
}

Result<Progress> Worker::poll() {
  return guarded([&] { return state_->poll() ? Progress::done : Progress::running; });
}

Status Worker::finish() { return hunch::finish(*state_); }
void Worker::cancel() { state_->cancel(); }

bool Worker::idle() const { return state_->idle(); }
float Worker::progress() const { return state_->progress(); }
WorkerStats Worker::stats() const { return state_->stats(); }

}  // namespace hunch
