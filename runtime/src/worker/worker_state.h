// What stands behind a Worker. Its functions throw; Worker's turn that into a Result.
#pragma once

#include "base/failure.h"
#include "run/runner.h"
#include "run/stage.h"
#include "worker/execution.h"
#include "worker/outlets.h"
#include "worker/runnable.h"

namespace hunch {

class StateWriter;

class WorkerState final : public Runnable {
 public:
  WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& options);
  ~WorkerState() override;

  const ProgramState& program() const { return *program_; }
  const std::shared_ptr<ProgramState>& shared_program() const { return program_; }
  const ContextState& context() const override { return *program_->context; }

  // worker_ports.cpp

  size_t input_index(const Binding& binding) const;
  size_t output_index(const Binding& binding) const;
  /// Throws unless the model's input takes such a tensor.
  void check_input(size_t index, DataType type, const Shape& shape) const;
  void bind_output(const Binding& binding, std::span<std::byte> memory);
  /// For the game, which from then on knows the output's integers.
  TensorView output(const Binding& binding) const;
  /// Throws unless the host has the output.
  const Held& readable(size_t index) const;
  const Held& present_input(size_t index) const { return input(index); }
  /// For a Batcher, whose next runs are for this many agents, or for one as any worker's are.
  void set_agents(const AgentCount& agents) { policy_.agents = agents; }
  /// Binds checked tensors of such agents, which lie along a first axis that the model lacks.
  void bind_agents(size_t index, const TensorView& rows) {
    input(index).show(rows);
    input(index).agent_axis = 0;
  }
  const Held& published(size_t index) const { return outputs_[index].published; }
  /// Takes and returns `seed`, or else the context's next if the model has random layers. It is the
  /// last step of making a worker, so that a failure uses up no stream.
  uint64_t choose_seed(Option<uint64_t> seed);
  uint64_t output_tag() const { return published_tag_; }
  /// As `runs_started` counts them; 0 if none has finished.
  uint64_t published_run() const { return published_run_; }

  /// Where the stage of an input or output is kept, so that it can be used again without an
  /// allocation. Null at first. These throw unless the worker is idle.
  std::unique_ptr<Stage>& input_stage(size_t index);
  std::unique_ptr<Stage>& output_stage(size_t index);
  /// Sets the input to a tensor of this type and shape, which its stage fills at the start of each
  /// run until one finishes, unless it `repeats`, or the input is set again. On `opencl` the tensor
  /// is only at its `place`. If this throws, nothing has changed.
  void stage_input(size_t index, DataType type, const Shape& shape, bool repeats = false);
  /// Has the output's stage read it at the end of every run, until `bind_output`.
  void stage_output(size_t index);

  /// `by_model`: the link and its start are the model's own, and not the game's.
  void feed_back(const Binding& output, const Binding& input, const TensorView& initial,
                 bool by_model = false);
  void reset_state();
  size_t state_size() const;
  size_t save_state(std::span<std::byte> buffer) const;
  void restore_state(std::span<const std::byte> buffer);

  // worker_inputs.cpp

  /// The type in which the input holds a tensor of the `given` one.
  DataType stored_type(size_t index, DataType given) const;
  void set_input(const Binding& binding, const TensorView& value, bool copy) {
    set_input(input_index(binding), value, copy);
  }
  void set_input(size_t index, const TensorView& value, bool copy);
  /// As `set_input` with no copy, but connects the input if `value` lies in a worker's output.
  void bind_input(size_t index, const TensorView& value, const Tensor& owner);
  void connect_input(size_t index, const WorkerState& source, const Binding& output);

  // worker_device.cpp. These throw on other back ends than `opencl`.

  opencl::Device& device() const;
  void bind_device_input(size_t index, const DeviceTensor& value);
  void bind_device_output(size_t index, const DeviceBuffer& memory);
  void keep_on_device(size_t index);
  /// Notes that the game knows the output's integers.
  void expose_codes(size_t index) const {
    outputs_[index].gives_codes.store(true, std::memory_order_relaxed);
  }
  DeviceTensor device_output(size_t index, bool of_queued_run);
  void* enqueue(void* after, uint64_t tag);
  bool is_queued() const { return running_ && queued_; }
  void tune();
  /// Null on other back ends.
  opencl::GpuBackend* target() const { return target_.get(); }

  // worker_prepare.cpp

  void prepare(std::span<const InputRange> ranges);
  /// Runs on the present inputs as `prepare` does, and leaves the results in `rehearsed`.
  void rehearse();
  const Held& rehearsed(size_t index) { return result(index); }
  /// Finds the first plan for the present inputs. True if it had to make one.
  bool plan_ahead();

  // worker_state.cpp

  void schedule(uint64_t tag) override;
  /// With the caller's keys, which must last as long as the run, in place of the worker's own.
  void schedule(uint64_t tag, const kernels::RandomKeys& keys);
  void run_in_background(uint64_t tag);
  /// With any limit, only polls a background run.
  bool advance(const SliceEnd& limit) override;
  bool poll();
  void cancel();
  bool idle() const override { return !running_; }
  bool in_background() const override { return background_.active; }
  float progress() const override;
  uint64_t replans() const override { return stats().plans - prepared_plans_; }

  WorkerStats stats() const;
  /// The model's plans that the latest run used.
  std::vector<const Plan*> latest_plans() const;
  std::vector<StepProfile> profile() const;
  void set_profiling(bool on);
  /// Throws during a background run.
  const Timeline& timeline() const;
  bool made_sequence(size_t output) const {
    return execution_->result(output).form == Cell::Form::sequence;
  }

 private:
  friend struct Handover;

  struct Staging {
    std::unique_ptr<Stage> stage;
    bool active = false;
    bool repeats = false;
    const Plan* latest = nullptr;  // what it gave in the latest run

    void unbind() {
      active = false;
      if (stage) stage->unbind();
    }
  };
  struct Connection {
    /// What the game bound, if that was not the whole output as it is.
    struct Part {
      DataType type;
      Shape shape;
      size_t offset;
      Shape whole;
    };

    std::shared_ptr<Outlets> outlets;
    size_t output = 0;
    bool on_device = false;  // the game bound its `device_output`
    std::optional<Part> part{};
    DevicePlace to_copy{};  // between `refresh_input` and `copy_on_device`
  };
  struct Input {
    Staging staging;
    int source = -1;  // the output that is fed back into it
    Held initial;
    /// What the input is made from, if runs do not read that itself. It is either bound memory,
    /// which each run reads again, or the floats in `float_copy`, which a hot reload quantises
    /// again.
    TensorView given;
    bool is_reread = false;
    Block float_copy;
    bool holds_image = false;
    /// The game has given it integers, so a hot reload must keep their meaning.
    bool gets_codes = false;
    Tensor owner;  // of what is bound
    std::optional<Connection> connection;
    std::shared_ptr<opencl::Memory> retained;
  };
  struct Output {
    Staging staging;
    std::span<std::byte> bound;
    bool on_device = false;
    /// As `Input::gets_codes`. A connected worker sets it from its own thread.
    mutable std::atomic<bool> gives_codes = false;
    Held published;
  };
  /// While it is active, the task alone uses the runner, the policy, the plans and the results.
  struct Background {
    Job job;
    bool active = false;
    WorkerStats stats;
    std::atomic<bool> stop = false;
    std::atomic<bool> ended = false;
    std::atomic<float> progress = 0;
    Status status;
  };
  enum class Phase { inputs, layers, outputs };

  Held& input(size_t index) { return *input_tensors_[index]; }
  const Held& input(size_t index) const { return *input_tensors_[index]; }
  Held& result(size_t index) { return execution_->result(index).items[0]; }
  const Held& result(size_t index) const { return execution_->result(index).items[0]; }
  void require_not_fed_back(size_t input_index, const char* action) const;
  /// Gives a state its published output, in the input's own scale.
  void feed_input(size_t index);
  void feed_outputs_back();
  size_t fed_back_count() const;
  size_t write_state(StateWriter writer) const;

  /// Gives `held` room, and keeps its elements and every input that reads them.
  void grow(Held& held, size_t bytes);
  void grow_on_device(Held& held, size_t bytes);
  /// Waits for the elements that the device has of `held`.
  void read_back(const Held& held, std::byte* target) const;

  /// Ends the input's conversion or connection, and lets go of what it holds of the game's.
  void unbind_input(size_t index);
  /// Copies a checked value for the input into `held`, and quantises floats.
  void store_input(size_t index, const TensorView& value, Held& held) const;
  /// Has runs copy a bound input first, if a bound output lies over it.
  void protect_from_outputs(size_t index);
  void show_own_storage(size_t index, DataType type, const Shape& shape);
  /// `view` is what the game bound, or null for the whole output.
  void connect(size_t index, Outlets::Found source, const TensorView* view, bool on_device);
  /// The caller of these three holds the connection's lock.
  const WorkerState& connected_worker(size_t index, const Connection& connection) const;
  bool uses_device_for(const Connection& connection, const WorkerState& source) const;
  const Held& connected_output(const Connection& connection, bool on_device) const;
  void take_from_connection(size_t index);
  /// Brings an input that is connected or reread up to date. It submits nothing, and
  /// leaves a copy on the device to `copy_on_device`.
  void refresh_input(size_t index);
  void copy_on_device(size_t index);
  void track_outputs();

  /// Whether the game has bound memory of the device's, or wants outputs kept there.
  bool needs_device() const;
  /// Brings an input that only the device has to the host.
  void fetch_input(size_t index);
  /// Makes the ports fit for a worker on the CPU. If this throws, they still suit the device.
  void leave_device();
  /// Moves to the next back end, if the options name one and that may help. False changes nothing.
  bool fall_back(const Error& cause);
  /// Does `body` once more if it fails and the worker falls back.
  template <class Body>
  auto with_fallback(bool may_plan, Body body) {
    try {
      return body();
    } catch (const Failure& failure) {
      if (!may_plan || !fall_back(failure.error())) throw;
    }
    return body();
  }
  std::unique_ptr<Execution> make_execution(const ProgramState& program);
  std::unique_ptr<Runner> make_runner(const ProgramState& program) const;

  /// Throws all that a run would before its end, short of the driver's errors, and submits nothing.
  void check_can_queue();
  void build_conversions(std::span<const Held> examples);
  /// Waits for the fed-back inputs that are only on the device.
  void read_state_back() const;
  void prepare_backend(std::span<const InputRange> ranges);
  std::vector<Held> make_examples(std::span<const InputRange> ranges);
  template <class Body>
  void outside_frame(Body body);
  void run_aside();
  void make_room_for_outputs();

  /// Refreshes the inputs, and throws unless all are set.
  void gather_inputs();
  kernels::RandomKeys own_keys() const;
  /// These two are the rest of `schedule`. The second starts the same run again.
  void start_new_run(uint64_t tag, const kernels::RandomKeys& keys);
  void restart_run();
  void start_run();
  void start_task();
  /// The execution's next plan, which the runner has started. Null if there is none.
  Plan* start_layers();
  /// Hands the runner the run's next plan. False if there is none.
  bool start_next_plan();
  bool start_stage(Staging& staging, const Held& tensor, const char* name);
  void check_results();
  /// True when the run's work is done.
  bool work(const SliceEnd& limit);
  bool work_on_plans(const SliceEnd& limit);
  bool work_on_device(const SliceEnd& limit);
  float measure_progress() const;
  void work_in_background();
  void end_background();
  void publish();

  std::shared_ptr<ProgramState> program_;
  std::shared_ptr<ProgramState> first_program_;  // after a fallback: the game may hold its ports
  WorkerOptions options_;
  std::unique_ptr<opencl::GpuBackend> target_;
  PlanPolicy policy_;
  std::unique_ptr<Execution> execution_;
  std::unique_ptr<Runner> runner_;
  std::vector<Input> inputs_;
  std::vector<Held*> input_tensors_;
  std::vector<Output> outputs_;
  std::shared_ptr<Outlets> outlets_;
  Background background_;

  bool running_ = false;
  bool queued_ = false;
  Status refusal_;  // of a queued run, whose first commands must end before it is reported
  int fallback_layers_ = 0;
  Phase phase_ = Phase::inputs;
  size_t next_port_ = 0;
  uint64_t seed_ = 0;
  uint64_t random_position_ = 0;
  uint64_t runs_ = 0;
  uint64_t prepared_plans_ = 0;
  uint64_t uses_at_start_ = 0;
  uint64_t tag_ = 0;
  uint64_t published_tag_ = 0;
  uint64_t published_run_ = 0;
};

struct WorkerAccess {
  static WorkerState& state(const Worker& worker) { return *worker.state_; }
};

}  // namespace hunch
