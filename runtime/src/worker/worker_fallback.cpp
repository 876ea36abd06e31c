// Moves a worker whose driver refuses the model to the next of its fallbacks, in place.
#include <algorithm>

#include "backends/gpu/backend.h"
#include "backends/gpu/submitter.h"
#include "base/failure.h"
#include "worker/worker_state.h"

namespace hunch {

bool WorkerState::needs_device() const {
  const auto is_games = [](const Input& port) {
    return (port.retained && *port.retained) || (port.staging.active && port.staging.repeats);
  };
  return std::ranges::any_of(inputs_, is_games) ||
         std::ranges::any_of(outputs_, &Output::on_device);
}

void WorkerState::fetch_input(size_t index) {
  Held& held = input(index);
  if (!held.device_only) return;
  grow(held, held.view().size_bytes());
  const bool is_filled_anew = inputs_[index].staging.active;
  if (!is_filled_anew) read_back(held, held.storage.data());
  held.show({held.type, held.shape, held.storage.data()});
}

void WorkerState::leave_device() {
  const auto on_host = [](const Staging& staging, const Port& port) {
    return staging.stage ? staging.stage->on_host(port) : nullptr;
  };
  std::vector<std::unique_ptr<Stage>> stages;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    stages.push_back(on_host(inputs_[i].staging, program_->inputs[i]));
    grow(input(i), input(i).view().size_bytes());
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    stages.push_back(on_host(outputs_[i].staging, program_->outputs[i]));
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!inputs_[i].staging.active) fetch_input(i);
  }

  // Nothing fails from here on.
  auto stage = stages.begin();
  const auto leave = [&](Staging& staging, Held& held) {
    staging.stage = std::move(*stage++);
    staging.latest = nullptr;
    held.place = {};
    held.device_only = false;
    held.device_storage = nullptr;
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    fetch_input(i);
    leave(inputs_[i].staging, input(i));
  }
  const auto lock = outlets_->lock_to_write();
  for (Output& output : outputs_) leave(output.staging, output.published);
}

bool WorkerState::fall_back(const Error& cause) {
  const auto next = std::ranges::find_if(options_.fallbacks,
                                         [](Backend other) { return other != Backend::opencl; });
  const bool is_refusal = cause.code == ErrorCode::device || cause.code == ErrorCode::out_of_memory;
  if (!target_ || !is_refusal || next == options_.fallbacks.end() || needs_device()) return false;

  std::shared_ptr<ProgramState> program;
  std::unique_ptr<Execution> execution;
  std::unique_ptr<Runner> runner;
  std::string news;
  runner_->submitter()->abandon();
  const Status ready = guarded([&] {
    program = program_->for_backend(*next);
    execution = make_execution(*program);
    runner = make_runner(*program);
    news = text("using {}: {}", to_string(*next), cause.message);
    leave_device();
  });
  if (!ready) return false;

  for (size_t i = 0; i < inputs_.size(); ++i) {
    Held& moved = execution->input(i).items[0];
    std::swap(moved, input(i));
    input_tensors_[i] = &moved;
  }
  runner->random = runner_->random;
  {
    const auto lock = outlets_->lock_to_write();
    runner_ = std::move(runner);
    execution_.swap(execution);
    first_program_ = std::exchange(program_, std::move(program));
  }
  policy_.program = program_.get();
  policy_.device = nullptr;
  (void)guarded([&] {
    track_outputs();
    context().log(LogLevel::warning, news);
  });
  execution = nullptr;
  const auto lock = outlets_->lock_to_write();
  target_ = nullptr;
  return true;
}

}  // namespace hunch
