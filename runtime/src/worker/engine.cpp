#include "worker/engine.h"

#include <cstring>

#include "worker/backends.h"

namespace hunch {

Engine::Engine(std::shared_ptr<ProgramState> program, const WorkerOptions& options)
    : policy{.max_plans = std::max(options.max_plans, 1), .may_plan = options.plan_in_frame},
      parts_(make_parts(std::move(program), options)),
      inputs_(parts_.program->inputs.size()) {
  point_at_parts();
}

Engine::Parts Engine::make_parts(std::shared_ptr<ProgramState> program,
                                 const WorkerOptions& options) {
  auto plans = std::make_unique<PlanSequence>(program->graph, policy);
  for (size_t i = 0; i < program->inputs.size(); ++i)
    plans->input(i).set_form(Cell::Form::tensor, 1);
  for (size_t i = 0; i < program->outputs.size(); ++i)
    plans->result(i).set_form(Cell::Form::tensor, 1);
  std::unique_ptr<Executor> executor = program->planner->make_executor(*program->context, options);
  return {std::move(program), std::move(plans), std::move(executor)};
}

void Engine::point_at_parts() noexcept {
  policy.program = &program();
  policy.backend = &executor().planner();
  for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i] = plans().input(i).items.data();
}

void Engine::exchange(Parts& other) noexcept {
  for (size_t i = 0; i < inputs_.size(); ++i) std::swap(other.plans->input(i).items[0], input(i));
  other.executor->random = executor().random;
  first_program_ = parts_.program;
  std::swap(parts_, other);
  point_at_parts();
}

DeviceAccess& Engine::device() const {
  DeviceAccess* const found = executor().device();
  if (!found) refuse_without_device(program().backend);
  return *found;
}

void Engine::grow(Held& held, size_t bytes) const {
  const std::byte* const before = held.storage.data();
  if (before && bytes <= held.storage.size()) return;
  const size_t kept = held.storage.size();
  held.storage.reserve(program().allocator, bytes, kept);
  std::memset(held.storage.data() + kept, 0, held.storage.size() - kept);  // faults the pages in
  if (!before) return;
  if (held.data == before) held.data = held.storage.data();
  for (Held* reader : inputs_) {
    if (reader->data == before) reader->data = held.storage.data();
  }
}

void Engine::grow_on_device(Held& held, size_t bytes) const {
  void* const before = held.device_storage.get();
  executor().reserve_on_device(held, bytes);
  if (!before || before == held.device_storage.get()) return;
  if (held.place.buffer == before) held.place.buffer = held.device_storage.get();
  for (Held* reader : inputs_) {
    if (reader->place.buffer == before) reader->place.buffer = held.device_storage.get();
  }
}

void Engine::show_own_storage(size_t index, DataType type, const Shape& shape) const {
  Held& held = input(index);
  grow(held, TensorView(type, shape, nullptr).size_bytes());
  held.show({type, shape, held.storage.data()});
}

void Engine::read_back(const Held& held) const {
  // An output has room in the CPU's memory even if runs do not read it back.
  if (held.device_only) device().read_back(held, const_cast<std::byte*>(held.data));
}

}  // namespace hunch
