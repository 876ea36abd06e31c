// Loads a model beside the frame loop, with progress and cancelling.
//
//   hunch::Pending<hunch::Program> loading = hunch::load_in_background(context, "policy.hunch");
//   if (loading.ready()) program = hunch::or_exit(loading.take());  // every frame, until then
//
// The work runs on a task of the context's job system, or else on a thread of the context.
#pragma once

#include <functional>
#include <optional>

#include "hunch/context.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// What every Pending has. One thread at a time may use it.
class PendingWork {
 public:
  PendingWork(PendingWork&& other) noexcept;
  PendingWork& operator=(PendingWork&& other) noexcept;
  /// Cancels the work, and waits until it has stopped.
  ~PendingWork();

  /// Whether `take` would return at once.
  bool ready();
  /// From 0 to 1. It never falls.
  float progress() const;
  /// Makes the work fail soon, unless it has ended. Does not wait.
  void cancel();

 protected:
  PendingWork(const Context& context, std::function<void()> work);
  /// Waits for the work. Only the first call can succeed.
  Status finish();

 private:
  std::unique_ptr<struct PendingState> state_;
  Status status_;
};

template <class T>
class Pending : public PendingWork {
 public:
  /// Starts `work`, which must not throw. The calls in it that load, optimise, compile, prepare or
  /// make a batcher report their progress, and fail once it is cancelled.
  Pending(const Context& context, std::function<Result<T>()> work)
      : Pending(context, std::move(work), std::make_shared<std::optional<Result<T>>>()) {}

  /// Waits for the result, and gives it once.
  Result<T> take() {
    if (const Status status = finish(); !status) return status.error();
    return std::move(result_->value());
  }

 private:
  using Slot = std::shared_ptr<std::optional<Result<T>>>;
  Pending(const Context& context, std::function<Result<T>()> work, Slot slot)
      : PendingWork(context, [work = std::move(work), slot] { slot->emplace(work()); }),
        result_(std::move(slot)) {}

  Slot result_;
};

/// `Model::load` and `Context::compile`. Go on with `Worker::prepare_in_background`.
Pending<Program> load_in_background(const Context& context, std::string_view path,
                                    const LoadOptions& options = {},
                                    Backend backend = Backend::cpu);

}  // namespace hunch
