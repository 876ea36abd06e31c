#include <algorithm>

#include "base/failure.h"
#include "frame/worker_state.h"

namespace hunch {
namespace {

Result<Progress> advance(WorkerState& state, const Limit& limit) {
  return guarded([&] { return state.advance(limit) ? Progress::done : Progress::running; });
}

}  // namespace

Worker::Worker(std::unique_ptr<WorkerState> state) : state_(std::move(state)) {}
Worker::Worker(Worker&& other) noexcept = default;
Worker& Worker::operator=(Worker&& other) noexcept = default;
Worker::~Worker() = default;

std::span<const Port> Worker::inputs() const { return state_->program().inputs; }
std::span<const Port> Worker::outputs() const { return state_->program().outputs; }

Status Worker::prepare(std::span<const InputRange> ranges) {
  return guarded([&] { state_->prepare(ranges); });
}

Status Worker::set_input(Binding input, const TensorView& value) {
  return guarded([&] { state_->set_input(input, value, true); });
}

Status Worker::bind_input(Binding input, const TensorView& value) {
  return guarded([&] { state_->set_input(input, value, false); });
}

Status Worker::bind_output(Binding output, std::span<std::byte> memory) {
  return guarded([&] { state_->bind_output(output, memory); });
}

Result<TensorView> Worker::output(Binding output) const {
  return guarded([&] { return state_->output(output); });
}

uint64_t Worker::output_tag() const { return state_->output_tag(); }

Status Worker::run(uint64_t tag) {
  return guarded([&] {
    state_->schedule(tag);
    state_->advance({});
  });
}

Status Worker::schedule(uint64_t tag) {
  return guarded([&] { state_->schedule(tag); });
}

Result<Progress> Worker::step(std::chrono::nanoseconds budget) {
  constexpr int64_t longest = INT64_MAX / 4;
  const int64_t now = state_->program().context->now_ns();
  return advance(*state_, {now + std::clamp<int64_t>(budget.count(), 0, longest)});
}

Result<Progress> Worker::step_layer() { return advance(*state_, {.one_layer = true}); }

Status Worker::finish() {
  return guarded([&] {
    if (!state_->idle()) state_->advance({});
  });
}

void Worker::cancel() { state_->cancel(); }
bool Worker::idle() const { return state_->idle(); }
float Worker::progress() const { return state_->progress(); }
WorkerStats Worker::stats() const { return state_->stats(); }
std::vector<StepProfile> Worker::profile() const { return state_->profile(); }
void Worker::set_profiling(bool on) { state_->runner().profiling = on; }

}  // namespace hunch
