// The part of a worker that depends on its back end, and the tensors that its plans read and write.
#pragma once

#include "run/device_access.h"
#include "run/executor.h"
#include "worker/plan_sequence.h"

namespace hunch {

class Engine {
 public:
  /// What a fallback replaces.
  struct Parts {
    std::shared_ptr<ProgramState> program;
    std::unique_ptr<PlanSequence> plans;
    std::unique_ptr<Executor> executor;
  };

  Engine(std::shared_ptr<ProgramState> program, const WorkerOptions& options);

  /// Spent plans must not outlast their Program.
  ~Engine() { policy.chores.spent.clear(); }

  const std::shared_ptr<ProgramState>& shared_program() const { return parts_.program; }
  const ProgramState& program() const { return *parts_.program; }
  PlanSequence& plans() const { return *parts_.plans; }
  Executor& executor() const { return *parts_.executor; }
  /// Throws if the back end has none.
  DeviceAccess& device() const;

  Held& input(size_t index) const { return *inputs_[index]; }
  /// What the run under way writes. It becomes an output when the run ends.
  Held& result(size_t index) const { return plans().result(index).items[0]; }
  /// These two give `held` room, and keep its elements and every input that reads them.
  void grow(Held& held, size_t bytes) const;
  void grow_on_device(Held& held, size_t bytes) const;
  /// Makes an input a tensor in its own storage, for the caller to fill.
  void show_own_storage(size_t index, DataType type, const Shape& shape) const;
  /// Waits for a tensor that only the device has, and puts it where its `data` points.
  void read_back(const Held& held) const;

  Parts make_parts(std::shared_ptr<ProgramState> program, const WorkerOptions& options);
  /// Takes `other`, with the inputs that it had before, and leaves the old parts there.
  void exchange(Parts& other) noexcept;

  PlanPolicy policy;

 private:
  void point_at_parts() noexcept;

  std::shared_ptr<ProgramState> first_program_;  // after a fallback: the game may hold its ports
  Parts parts_;
  std::vector<Held*> inputs_;
};

}  // namespace hunch
