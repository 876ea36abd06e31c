// What a FrameScheduler needs of a worker or a batcher.
#pragma once

#include "worker/bell.h"
#include "worker/context_state.h"

namespace hunch {

class Runnable {
 public:
  Runnable() = default;
  Runnable(const Runnable&) = delete;
  Runnable& operator=(const Runnable&) = delete;
  virtual ~Runnable() { note_start(); }  // so that its schedulers let go of it

  virtual const ContextState& context() const = 0;
  virtual bool idle() const = 0;
  virtual bool in_background() const = 0;
  /// It is not idle, but what is under way is no run.
  virtual bool is_preparing() const { return false; }
  /// Its run cannot go on until a task has made a plan.
  virtual bool awaits_plan() const = 0;
  virtual void schedule(uint64_t tag) = 0;
  /// True when the run has ended. On an error the run is dropped.
  virtual bool advance(const SliceEnd& limit) = 0;
  virtual float progress() const = 0;
  /// The plans that were made in runs.
  virtual uint64_t replans() const = 0;

  /// Tells one run from the next.
  uint64_t runs_started() const { return runs_started_; }
  /// Expires with this object.
  std::weak_ptr<Runnable> watch() const { return self_; }
  /// Points to this object, or to the one that a hot reload put in its place; expires with that.
  std::weak_ptr<Runnable*> follow() const { return place_; }

  /// Rung whenever a run starts. Each is a scheduler's.
  std::vector<std::shared_ptr<Bell>> bells;

  /// `action` goes on from "cannot".
  void require_idle(const char* action) const {
    if (!idle()) refuse_while_running(action);
  }

 protected:
  void require_running() const;
  void note_start() const {
    for (const auto& bell : bells) bell->ring();
  }

  uint64_t runs_started_ = 0;

 private:
  friend struct Handover;
  [[noreturn]] static void refuse_while_running(const char* action);

  std::shared_ptr<Runnable> self_{this, [](Runnable*) {}};
  std::shared_ptr<Runnable*> place_ = std::make_shared<Runnable*>(this);
};

/// The bodies of the public functions of these names.
Status run(Runnable& runnable, uint64_t tag);
Result<Progress> step(Runnable& runnable, const SliceEnd& limit);
Status finish(Runnable& runnable);

}  // namespace hunch
