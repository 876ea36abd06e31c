// Runs one model, whole or a slice at a time.
//
//   if (worker.idle()) {
//     or_exit(worker.set_input("image", frame));
//     or_exit(worker.schedule());
//   }
//   const auto progress = worker.step(2ms);
//   if (!progress) log(progress.error().message);
//   if (progress == hunch::Progress::done) draw(or_exit(worker.output("upscaled")));
//
// One thread at a time may use a worker. After a run fails it is idle and usable, and its outputs
// and state are those of the last run that finished. Once it is prepared, a call that succeeds
// allocates only if its comment says so. A worker that was moved from may only be assigned to or
// destroyed.
#pragma once

#include <chrono>

#include "hunch/model.h"
#include "hunch/option.h"
#include "hunch/xlib_names.h"

namespace hunch {

struct DeviceBuffer;
struct DeviceImage;
struct DeviceTensor;

enum class Backend {
  cpu,        // vector kernels, fusion and threads
  reference,  // plain kernels and no optimisation: slow, for checking results
  opencl,     // a GPU, or any other OpenCL 1.2 device; see opencl.h
};

/// "cpu", "reference", "opencl"
const char* to_string(Backend backend);

enum class Progress { running, done };

/// A Binding in a struct of options, which keeps a copy of the name.
struct StoredBinding {
  StoredBinding(const Binding& binding)
      : name(binding.name), id(binding.id), by_id(binding.by_id) {}
  template <std::convertible_to<Binding> Name>
  StoredBinding(const Name& name) : StoredBinding(Binding(name)) {}

  operator Binding() const { return by_id ? Binding(id) : Binding(name); }

  std::string name;
  BindingId id{};
  bool by_id = false;
};

/// The largest shape that an input will have. Its dynamic dimensions may then take any smaller
/// size, from run to run, with no new plan and no allocation. It may name an output instead, whose
/// size the model works out from the data, such as the length of a voice's sound.
struct InputRange {
  StoredBinding input;
  Shape maximum;
};

struct WorkerOptions {
  Option<Backend> backend = NotGiven();  // cpu, or the Program's
  /// How many of the context's threads to use; 0 means all. It never changes a bit of the result.
  int threads = 0;
  /// The seed of the random layers. Without one, each worker of a context has a stream of its own,
  /// which depends on how many workers with random layers and no seed the context has made before
  /// it.
  Option<uint64_t> seed = NotGiven();
  /// Time every step; see `Worker::profile`.
  bool profile = false;
  /// How many of the latest timed slices to keep for `Worker::timeline`, at 64 bytes each.
  size_t trace_slices = 0;
  /// If false, a run that would need a plan that `prepare` did not make fails instead.
  bool plan_in_frame = true;
  /// How many plans to keep, for inputs of different shapes. The least recently used goes first.
  int max_plans = 8;
  /// If false, the model's own `feed_backs` are ignored, and are ordinary inputs and outputs.
  bool feed_back = true;
  /// What to try next, in this order, if `opencl` has no device or its driver refuses the model.
  /// With `cpu` among them, a device that is itself a CPU is passed over, unless OpenClOptions or
  /// HUNCH_OPENCL_DEVICE ask for it.
  std::vector<Backend> fallbacks{};
  /// On `opencl`: keep the weights and activations of convolutions and matrix products as float16.
  /// Sums are still taken in float32.
  bool float16_storage = false;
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
  Backend backend = Backend::cpu;    // `cpu` on an `opencl` worker marks a fallback
  size_t arena_bytes = 0;            // of the intermediate tensors that are alive during the step
};

/// A stretch of time that one thread or device spent on a step, or in a call that ran steps.
struct TimelineSlice {
  std::chrono::nanoseconds begin{};  // by the context's clock
  std::chrono::nanoseconds end{};
  uint64_t tag = 0;        // of the run
  int track = 0;           // numbers the thread or device
  std::string track_name;  // "caller", "background", "device queue", "helper 1" and so on
  bool is_call = false;    // all the work of one "run" or "step", around the slices of its steps
  std::string name;        // of the step's first layer, or else of its type, kernel or call
  std::string type;        // of that layer; empty if there is none
  std::string kernel;      // empty if there is no layer
};

struct WorkerStats {
  uint64_t runs = 0;        // finished
  uint64_t plans = 0;       // made
  uint64_t rebinds = 0;     // times that a plan took other sizes
  size_t arena_bytes = 0;   // for intermediate tensors
  int fallback_layers = 0;  // in the latest run: layers that `opencl` left to the CPU
};

/// Refers to one run of a worker, and never gives another run's outputs. Using the handle counts as
/// using the worker, but is safe after the worker is moved or destroyed.
class RunHandle {
 public:
  /// The run is under way.
  bool pending() const;
  /// The run has finished, and no later one has.
  bool has_outputs() const;
  /// As `Worker::finish`, if the run is pending.
  Status finish();
  /// As `Worker::output` if the run has outputs; otherwise the error says why it has none.
  Result<TensorView> output(Binding output) const;
  /// The same for `Worker::device_output`, which a run that was queued whole has while it is
  /// pending.
  Result<DeviceTensor> device_output(Binding output) const;

 private:
  friend class Worker;
  friend class AnyTensor;
  Backend backend() const;

  std::weak_ptr<class WorkerState> worker_;
  uint64_t run_ = 0;
};

class Worker {
 public:
  Worker(Worker&& other) noexcept;
  Worker& operator=(Worker&& other) noexcept;
  /// Cancels a run that is under way.
  ~Worker();

  /// The graph after optimisation.
  const Model& model() const;
  /// The back end in use. With `fallbacks`, it may change in `prepare` or in a run.
  Backend backend() const;
  std::span<const Port> inputs() const;
  std::span<const Port> outputs() const;

  /// Plans, allocates and warms up, so that later runs do none of it, also for the branches that it
  /// can reach. Inputs that are set serve as
  /// examples, and others are taken as zeros. A dynamic dimension with no range or example has the
  /// extent of another of its name, or else 1. Outputs and state stay as they are. Views of the
  /// outputs must be fetched again. Call it after `feed_back`. The warm-up leaves a Loop after a
  /// second, by the context's clock.
  Status prepare(std::span<const InputRange> ranges = {});
  Status prepare(std::initializer_list<InputRange> ranges) {
    return prepare(std::span(ranges.begin(), ranges.size()));
  }

  /// Has a task do the same. The worker is not idle until `poll` or `finish` ends that, and has no
  /// outputs or state to read meanwhile. `progress` and `cancel` work as for a run.
  Status prepare_in_background(std::span<const InputRange> ranges = {});
  Status prepare_in_background(std::initializer_list<InputRange> ranges) {
    return prepare_in_background(std::span(ranges.begin(), ranges.size()));
  }

  /// Copies `value`, which holds until the input is set again. The worker must be idle. A quantised
  /// input takes its own integers, or floats, which it quantises.
  Status set_input(Binding input, const TensorView& value);
  /// Reads `value` in place in every run from now on. It must not change while one is under way.
  /// Floats for a quantised input are quantised when a run starts. A view of a worker's output, or
  /// of a part of it, connects the input to that output, as `connect_input` does.
  Status bind_input(Binding input, const TensorView& value);
  /// Binds a Tensor in the same way, and keeps it alive while it is bound.
  template <std::same_as<Tensor> Owner>
  Status bind_input(Binding input, const Owner& tensor) {
    return bind_tensor(input, tensor);
  }
  /// Starts every run from now on with a copy of the latest `output` of `source`, which may be this
  /// worker, or be in use on another thread. Quantised values keep their meaning. The connection
  /// lasts until the input is set again. A run fails if `source` has no output or was destroyed.
  Status connect_input(Binding input, const Worker& source, Binding output);
  /// Makes runs write the output straight into `memory`, which must be aligned for its type, and is
  /// not to be read while a run is under way. An empty span undoes the binding.
  Status bind_output(Binding output, std::span<std::byte> memory);

  /// Sets the input to `image`, which the next run converts first, inside its budget. The pixels
  /// must stay unchanged until a run has finished. The input then holds until it is set again.
  Result<ImageMapping> set_input(Binding input, const ImageView& image,
                                 const TextureOptions& options);
  /// Binds the output to `image`. Every run ends by converting into it, inside its budget. The
  /// pixels are not to be read while a run is under way. Binding the output to a span undoes this.
  Status bind_output(Binding output, const MutableImageView& image, const TextureOptions& options);
  /// Wherever a call takes `options`, they override the port's own `texture`, field by field. These
  /// two overloads use the port's as it is. They are templates so that braces always mean a tensor
  /// or a span.
  template <std::convertible_to<ImageView> Image>
  Result<ImageMapping> set_input(Binding input, const Image& image) {
    return set_input(input, image, TextureOptions());
  }
  template <std::same_as<MutableImageView> Image>
  Status bind_output(Binding output, const Image& image) {
    return bind_output(output, image, TextureOptions());
  }

  /// The output of the last run that finished, valid until the next one finishes. An output that is
  /// bound to a span is not ready from the start of a run until one finishes.
  Result<TensorView> output(Binding output) const;
  /// Writes that output as floats, whatever its type, and returns its shape. A quantised one gives
  /// its real values. `values` may be longer than the output.
  Result<Shape> read_output(Binding output, std::span<float> values) const;
  Result<Shape> output_shape(Binding output) const;
  /// The tag that the last run that finished was started with.
  uint64_t output_tag() const;
  /// The run that was started last, whatever became of it.
  RunHandle latest_run() const;

  /// Does a whole run now: `schedule`, then `finish`.
  Status run(uint64_t tag = 0);

  /// Starts a run on the present inputs, and does none of its work yet.
  Status schedule(uint64_t tag = 0);
  /// Works on the run for about `budget`, and always makes some progress. A plan that the run lacks
  /// is made by a task, which this waits for no longer than that. `done` is returned once,
  /// by the call that ends the run; on an idle worker this is an error.
  Result<Progress> step(std::chrono::nanoseconds budget);
  /// Works to the end of the next layer, or of the layers that were fused with it.
  Result<Progress> step_layer();

  /// Schedules a run, and hands it to a task of the context's job system. The run is under way, and
  /// the outputs stay as they are, until `poll` or `finish` ends it; `step` and `step_layer` only
  /// poll. With a host's job system the run takes one thread. Without one, the first call starts a
  /// thread if the context has none.
  Status run_in_background(uint64_t tag = 0);
  /// Does no work, and ends a background run if its task is done. Returns as `step` does.
  Result<Progress> poll();

  /// Does the rest of the run now, or waits for its task. Does nothing on an idle worker.
  Status finish();
  /// Drops the run. Outputs and state stay those of the last one that finished. A background task
  /// is stopped within a few tiles, and waited for.
  void cancel();

  /// Makes `input` part of the worker's state: after each run it is that run's `output`, with no
  /// copy. It starts as a copy of `initial`, or as zeros if its shape is fixed. `set_input` changes
  /// it until a run finishes. Neither tensor may be bound to the caller's memory. Allocates. A new
  /// worker has the model's `feed_backs`; calling this for one of them replaces its initial value.
  Status feed_back(Binding output, Binding input, const TensorView& initial = {});
  /// Puts fed-back inputs and the random layers back to their start. The worker must be idle.
  Status reset_state();
  /// The bytes that `save_state` needs now. It changes only if the state's shapes do.
  size_t state_size() const;
  /// Writes the fed-back inputs, and the seed and position of the random layers, as the last run
  /// that finished left them. Returns the bytes written. Every later version of Hunch reads them,
  /// on any platform.
  Result<size_t> save_state(std::span<std::byte> buffer) const;
  /// Takes the state in `buffer`, which may be longer than what was saved. One that is damaged, or
  /// is of other inputs, is refused and changes nothing. Outputs stay as they are. The worker must
  /// be idle.
  Status restore_state(std::span<const std::byte> buffer);

  // The calls below are only for the `opencl` back end; opencl.h has the types and the rules.

  /// Reads `value` in place in every run from now on. A worker's `device_output` connects the input
  /// to that output, as `connect_input` does, with a copy on the device.
  Status bind_device_input(Binding input, const DeviceTensor& value);
  /// Binds the input to `image`, which every run from now on converts first.
  Result<ImageMapping> bind_device_input(Binding input, const DeviceImage& image,
                                         const TextureOptions& options);
  /// Binds the output to the game's device memory. Every run ends by copying or converting into it,
  /// and does not read it back. `bind_output` undoes this and `keep_on_device`, even with an empty
  /// span.
  Status bind_device_output(Binding output, const DeviceBuffer& memory);
  Status bind_device_output(Binding output, const DeviceImage& image,
                            const TextureOptions& options);
  /// Leaves this output on the device, so that runs do not read it back.
  Status keep_on_device(Binding output);
  /// The output of the run that `enqueue` started, or else of the last that finished. Valid as long
  /// as that run's `output` would be.
  Result<DeviceTensor> device_output(Binding output) const;
  /// Schedules a run, and queues all of it behind the `cl_event` `after`, which may be null.
  /// Returns the `cl_event` of its end, which the worker releases when its next run starts. The run
  /// is under way until `poll` or `finish` ends it. Refuses a run that needs the CPU midway.
  Result<void*> enqueue(void* after = nullptr, uint64_t tag = 0);
  /// Times the variants of each kernel on the inputs that are set, and stores the fastest beside
  /// the cached programs, for all later plans on this device. Takes seconds to minutes. Ends with
  /// `prepare`.
  Status tune();

  bool idle() const;
  /// The estimated share of the run's work that is done, from 0 to 1. 1 when idle.
  float progress() const;

  /// During a background run, the counts stay as they were when it started.
  WorkerStats stats() const;
  /// The steps of the latest run, in order; none during a background run. Their times are zero
  /// unless profiling is on. Allocates.
  std::vector<StepProfile> profile() const;
  /// Turns the timing of steps on or off. During a background run, the change waits for the next
  /// run.
  void set_profiling(bool on);
  /// The latest `trace_slices` slices that ran with profiling on, in the order of their starts.
  /// Fails during a background run. Allocates.
  Result<std::vector<TimelineSlice>> timeline() const;
  /// Returns `timeline` as JSON for Perfetto or chrome://tracing.
  Result<std::string> trace() const;

 private:
  friend class Context;
  friend struct WorkerAccess;
  Status bind_tensor(const Binding& input, const Tensor& tensor);
  explicit Worker(std::unique_ptr<class WorkerState> state);
  std::unique_ptr<class WorkerState> state_;
};

}  // namespace hunch
