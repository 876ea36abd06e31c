// Swaps a retrained model into a running game.
//
//   hunch::HotReloader reloader(context, "policy.hunch");  // before the first load
//   ...
//   auto swapped = reloader.update(worker);  // every frame, between runs
//   if (!swapped) log(swapped.error().message);  // the old model goes on
//
// Tasks of the context's job system watch the file, read it and prepare it; without one, the first
// `update` starts a thread if the context has none. One thread at a time may use a reloader. One
// that was moved from may only be assigned to or destroyed.
#pragma once

#include <functional>

#include "hunch/context.h"
#include "hunch/xlib_names.h"

namespace hunch {

struct HotReloadOptions {
  /// The time between two checks of the file, by the context's clock.
  std::chrono::nanoseconds interval = std::chrono::milliseconds(250);
  /// Called off the frame with each new worker, once it is prepared as the old one was, and for
  /// the inputs that that has, with zeros in place of large ones: the place to prepare it for
  /// others, or to try it out. An error refuses the model. Its inputs, outputs and state are
  /// dropped afterwards. Not called for batchers. It must not throw.
  std::function<Status(Worker& next)> on_prepare{};
};

class HotReloader {
 public:
  /// What the file holds now is taken to be what the workers run. The path is UTF-8.
  HotReloader(const Context& context, std::string_view path, HotReloadOptions options = {});
  HotReloader(HotReloader&& other) noexcept;
  HotReloader& operator=(HotReloader&& other) noexcept;
  /// Waits for its tasks.
  ~HotReloader();

  /// True if this call gave the worker a new model, which it does only while the worker is idle.
  /// Never waits, and allocates only for a worker that it has not met or when the file has changed.
  /// Any number of the context's workers may share a reloader, and then share the new weights.
  ///
  /// The worker keeps its inputs, bindings, outputs, state, ranges, binding ids and place in a
  /// scheduler. The spans of its ports and its RunHandles expire. Bound inputs must be readable.
  ///
  /// If the asset quantises a port in another way, a port that the game uses only through floats or
  /// images takes the new scale and zero point. Any other port keeps the old ones, so its integers
  /// keep their meaning, and the new model converts them.
  ///
  /// An asset that is damaged, cannot run, or has other inputs or outputs gives each worker one
  /// error, and the old model goes on. A worker that maps the watched file is refused.
  Result<bool> update(Worker& worker);
  /// The same for a batcher, which also keeps its agents and what they have submitted.
  Result<bool> update(Batcher& batcher);

  /// The model that was swapped in last, until the next one is. Null at first.
  const Model* model() const;

 private:
  std::unique_ptr<class ReloaderState> state_;
};

}  // namespace hunch
