// Makes a worker or batcher of a new model like one that is running, and puts it in its place.
#pragma once

#include <functional>

#include "frame/runnable.h"
#include "hunch/batcher.h"

namespace hunch {

/// Everything here throws a Failure.
struct Handover {
  /// Makes and prepares a successor, on any thread. The program must have the old one's ports.
  template <class Handle>
  using Recipe = std::function<Handle(const Context& context, const Program& program)>;

  static Runnable& runnable(Worker& worker);
  static Runnable& runnable(Batcher& batcher);
  static const std::shared_ptr<ProgramState>& program(const Worker& worker);
  static const std::shared_ptr<ProgramState>& program(const Batcher& batcher) {
    return program(batcher.worker());
  }

  /// These copy what they need, so the old one may go on, or be destroyed.
  static Recipe<Worker> recipe(const Worker& old);
  static Recipe<Batcher> recipe(const Batcher& old);

  /// Exchanges the two, which must be idle, but leaves `current` all that does not come from its
  /// model. If this throws, nothing has changed.
  static void swap_in(Worker& current, Worker& next);
  static void swap_in(Batcher& current, Batcher& next);

 private:
  static void pass_on(Runnable& old, Runnable& next);
  static void pass_on(class WorkerState& old, class WorkerState& next);
};

}  // namespace hunch
