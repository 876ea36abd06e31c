// Runs one model, whole or a slice at a time.
//
//   if (worker.idle()) {
//     check(worker.set_input("image", frame));
//     check(worker.schedule());
//   }
//   if (worker.step(2ms) == hunch::Progress::done) draw(*worker.output("upscaled"));
//
// One thread at a time may use a worker. After an error it is idle and usable, and its outputs and
// state are those of the last run that finished.
#pragma once

#include <chrono>

#include "hunch/model.h"

namespace hunch {

enum class Backend {
  cpu,        // vector kernels, fusion and threads
  reference,  // plain kernels and no optimisation: slow, for checking results
};

/// "cpu", "reference"
const char* to_string(Backend backend);

enum class Progress { running, done };

/// An input or output, by name or by id. Borrows the name.
struct Binding {
  Binding(BindingId id) : id(id), by_id(true) {}
  Binding(std::string_view name) : name(name) {}
  Binding(const std::string& name) : name(name) {}
  Binding(const char* name) : name(name) {}

  std::string_view name;
  BindingId id{};
  bool by_id = false;
};

/// The largest shape that an input will have. Its dynamic dimensions may then take any smaller
/// size, from run to run, with no new plan and no allocation.
struct InputRange {
  Binding input;
  Shape maximum;
};

struct WorkerOptions {
  Backend backend = Backend::cpu;
  /// At most the context's, which is also what 0 means. Never changes a bit of the result.
  int threads = 0;
  /// Of the random layers.
  uint64_t seed = 0;
  /// Time every step; see `Worker::profile`.
  bool profile = false;
  /// If false, a run that would need a plan that `prepare` did not make fails instead.
  bool plan_in_frame = true;
  /// How many plans to keep, for inputs of different shapes. The least recently used goes first.
  int max_plans = 8;
};

/// One step of a plan: a kernel that does the work of one or more layers.
struct StepProfile {
  std::string kernel;               // "conv", "depthwise", "reference gather" and so on
  std::string type;                 // of the first layer
  std::vector<std::string> layers;  // by name; empty for a copy into an output
  Shape shape;                      // of what the step writes, at its largest
  int64_t multiply_adds = 0;
  uint64_t runs = 0;                 // timed runs
  std::chrono::nanoseconds total{};  // over these runs, without the pauses between slices
  std::chrono::nanoseconds last{};   // in the latest one
};

struct WorkerStats {
  uint64_t runs = 0;        // finished
  uint64_t plans = 0;       // made
  uint64_t rebinds = 0;     // times that a plan took other sizes
  size_t arena_bytes = 0;   // for intermediate tensors
  int fallback_layers = 0;  // in the latest plan: layers that ran on another device than asked for
};

class Worker {
 public:
  Worker(Worker&& other) noexcept;
  Worker& operator=(Worker&& other) noexcept;
  /// Cancels a run that is under way.
  ~Worker();

  std::span<const Port> inputs() const;
  std::span<const Port> outputs() const;

  /// Plans, allocates and warms up, so that later runs do none of it. Inputs that are set serve as
  /// examples; others are taken as zeros, and need a range unless their shape is fixed. Outputs and
  /// state stay as they are.
  Status prepare(std::span<const InputRange> ranges = {});
  Status prepare(std::initializer_list<InputRange> ranges) {
    return prepare(std::span(ranges.begin(), ranges.size()));
  }

  /// Copies `value`, which holds until the input is set again. The worker must be idle.
  Status set_input(Binding input, const TensorView& value);
  /// Reads `value` in place in every run from now on. It must not change while one is under way.
  Status bind_input(Binding input, const TensorView& value);
  /// Has runs write the output straight into `memory`, which must be aligned for its type, and is
  /// not to be read while a run is under way. An empty span undoes the binding.
  Status bind_output(Binding output, std::span<std::byte> memory);

  /// The output of the last run that finished, valid until the next one finishes.
  Result<TensorView> output(Binding output) const;
  /// The tag that the last run that finished was started with.
  uint64_t output_tag() const;

  /// `schedule`, then `finish`.
  Status run(uint64_t tag = 0);

  /// Starts a run on the present inputs, and does none of its work yet.
  Status schedule(uint64_t tag = 0);
  /// Works on the run for about `budget`, and always makes some progress. `done` is returned once,
  /// by the call that ends the run; on an idle worker this is an error.
  Result<Progress> step(std::chrono::nanoseconds budget);
  /// Works to the end of the next layer, or of the layers that were fused with it.
  Result<Progress> step_layer();
  /// Does the rest of the run now. Does nothing on an idle worker.
  Status finish();
  /// Drops the run. Outputs and state stay those of the last one that finished.
  void cancel();

  bool idle() const;
  /// The estimated share of the run's work that is done, from 0 to 1. 1 when idle.
  float progress() const;

  WorkerStats stats() const;
  /// The steps of the latest run, in order. Their times are zero unless profiling is on. Allocates.
  std::vector<StepProfile> profile() const;
  void set_profiling(bool on);

 private:
  friend class Context;
  friend struct WorkerAccess;
  explicit Worker(std::unique_ptr<class WorkerState> state);
  std::unique_ptr<class WorkerState> state_;
};

}  // namespace hunch
