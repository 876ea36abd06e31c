// Makes a worker or batcher of a new model like one that is running, and puts it in its place.
#pragma once

#include <functional>

#include "hunch/batcher.h"
#include "reload/ports.h"
#include "worker/runnable.h"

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

  /// The quantised ports whose integers the game has used.
  static std::vector<KeptScale> kept_scales(const Worker& worker);
  static std::vector<KeptScale> kept_scales(const Batcher& batcher);
  /// False if the game has used `current` since the recipe in a way that `next` cannot follow.
  template <class Handle>
  static bool still_suits(const Handle& current, const Handle& next) {
    return suits(*worker_of(current), kept_scales(current), *worker_of(next));
  }

  /// These copy what they need, so the old one may go on, or be destroyed. Copying a large input
  /// would cost the game a frame, so without `copies_all` zeros stand in for it. If the new model
  /// fails on those, the recipe throws NeedsInputs.
  static Recipe<Worker> recipe(const Worker& old, bool copies_all);
  static Recipe<Batcher> recipe(const Batcher& old, bool copies_all);
  struct NeedsInputs {};

  /// Exchanges the two, which must be idle, but leaves `current` all that does not come from its
  /// model. If this throws, nothing has changed.
  static void swap_in(Worker& current, Worker& next);
  static void swap_in(Batcher& current, Batcher& next);

 private:
  static const Worker* worker_of(const Worker& worker) { return &worker; }
  static const Worker* worker_of(const Batcher& batcher) { return &batcher.worker(); }
  static bool suits(const Worker& current, const std::vector<KeptScale>& kept, const Worker& next);
  /// Converts what the agents of `next`, which were those of `old`, hold of each rescaled port.
  static void rescale_agents(const class BatcherState& old, class BatcherState& next);
  static void pass_on(Runnable& old, Runnable& next);
  static void pass_on(class WorkerState& old, class WorkerState& next);
};

}  // namespace hunch
