// What handles stand for.
#pragma once

#include "bindings/c/handles.h"
#include "hunch/batcher.h"

namespace hunch::capi {

struct ContextObject : Object {
  static constexpr Kind kind = Kind::context;
  explicit ContextObject(const ContextOptions& options) : context(options) {}

  Context context;
  Result<std::string> cpu_target = context.cpu_target();
};

/// What a hunch_port has beside the Port, or in another form.
struct PortExtras {
  std::vector<const char*> labels;
  std::vector<int64_t> zero_points;  // one for each scale
  bool is_state = false;
};

/// Keeps its ports, since the caller is lent their names.
struct PortOwner : Object {
  void keep_ports(const Model& model);
  /// Null if no input or output has that id.
  const Port* find_port(hunch_binding id) const;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<BindingId, PortExtras> extras;
};

struct ModelObject : PortOwner {
  static constexpr Kind kind = Kind::model;
  explicit ModelObject(Model made) : model(std::move(made)) { keep_ports(model); }

  Model model;
};

struct ProgramObject : PortOwner {
  static constexpr Kind kind = Kind::program;
  explicit ProgramObject(Program made) : program(std::move(made)) { keep_ports(program.model()); }

  Program program;
};

struct RunnerObject : PortOwner {
  /// The worker whose statistics these are.
  virtual const Worker& observed() const = 0;

  std::vector<StepProfile> profile;
  std::vector<std::vector<const char*>> profile_layers;
  std::string trace;
};

struct WorkerObject : RunnerObject {
  static constexpr Kind kind = Kind::worker;
  explicit WorkerObject(Worker made) : worker(std::move(made)) { keep_ports(worker.model()); }
  const Worker& observed() const override { return worker; }

  Worker worker;
};

struct BatcherObject : RunnerObject {
  static constexpr Kind kind = Kind::batcher;
  explicit BatcherObject(Batcher made) : batcher(std::move(made)) {
    keep_ports(batcher.worker().model());
  }
  const Worker& observed() const override { return batcher.worker(); }

  Batcher batcher;
};

inline const PortOwner& ports_of(hunch_handle handle) {
  return static_cast<PortOwner&>(
      find(handle, {Kind::model, Kind::program, Kind::worker, Kind::batcher}));
}

inline Worker& worker_of(hunch_worker handle) { return get<WorkerObject>(handle).worker; }

inline RunnerObject& runner_of(hunch_runner handle) {
  return static_cast<RunnerObject&>(find(handle, {Kind::worker, Kind::batcher}));
}

/// Calls `use` with the Worker or the Batcher.
template <class Use>
auto with_runner(hunch_runner handle, const Use& use) {
  RunnerObject& object = runner_of(handle);
  return kind_of(handle) == Kind::worker ? use(static_cast<WorkerObject&>(object).worker)
                                         : use(static_cast<BatcherObject&>(object).batcher);
}

/// Makes a call that returns the runner's Progress. `done` tells whether the run ended in it, by
/// finishing or by failing, so that no loop waits for a run that is over.
template <class Runner, class Advance>
void advance_run(Runner& runner, int32_t& done, const Advance& advance) {
  const bool was_idle = runner.idle();
  Result<Progress> progress = advance();
  done = !was_idle && runner.idle();
  unwrap(std::move(progress));
}

inline void require_pair(bool first, bool second, const char* names) {
  if (first != second) fail(ErrorCode::invalid_argument, "give both or neither of {}", names);
}

inline Backend to_backend(int32_t backend) { return to_enum(backend, Backend::opencl, "back end"); }

}  // namespace hunch::capi
