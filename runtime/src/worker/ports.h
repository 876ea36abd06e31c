// A worker's inputs and outputs: what the game has set or bound, and where runs find it.
#pragma once

#include "worker/connection.h"

namespace hunch {

/// A port's stage. It is kept while it is not active, so that using it again allocates nothing.
struct Staging {
  std::unique_ptr<Stage> stage;
  bool active = false;
  bool repeats = false;          // an input's stays active after a run
  const Plan* latest = nullptr;  // what it gave in the latest run

  void unbind() {
    active = false;
    if (stage) stage->unbind();
  }
};

struct InputPort {
  Staging staging;
  int source = -1;  // the output that is fed back into it
  Held initial;     // the value that such a state starts with
  /// What the input is made from, if runs do not read that itself. It is either bound memory,
  /// which each run reads again, or the floats in `float_copy`, which a hot reload quantises again.
  TensorView given;
  bool is_reread = false;
  Block float_copy;
  bool holds_image = false;
  /// The game has given it integers, so a hot reload must keep their meaning.
  bool gets_codes = false;
  Tensor owner;           // of bound memory
  DeviceMemory retained;  // a bound buffer on the device
  std::optional<Connection> connection;

  /// Ends its conversion or connection, and lets go of what it holds of the game's.
  void unbind();
};

struct OutputPort {
  Staging staging;
  std::span<std::byte> bound;
  bool on_device = false;  // runs leave it there, and do not read it back
  /// As `InputPort::gets_codes`. A connected worker sets it from its own thread.
  mutable std::atomic<bool> gives_codes = false;
  Held published;  // of the latest run that finished

  /// Notes that the game knows the output's integers.
  void expose_codes() const { gives_codes.store(true, std::memory_order_relaxed); }
};

/// Functions that change a port throw unless the worker is idle.
class Ports {
 public:
  Ports(WorkerState& worker, const Engine& engine);

  /// These two throw if there is no such port.
  size_t input_index(const Binding& binding) const { return program().input_index.find(binding); }
  size_t output_index(const Binding& binding) const { return program().output_index.find(binding); }
  /// Throws unless the model's input takes such a tensor.
  void check_input(size_t index, DataType type, const Shape& shape) const;
  void require_not_fed_back(size_t input, const char* action) const;
  /// The type in which the input holds a tensor of the `given` one.
  DataType stored_type(size_t index, DataType given) const;
  /// Copies a checked value for the input into `held`, and quantises floats.
  void store_input(size_t index, const TensorView& value, Held& held) const;

  void set_input(size_t index, const TensorView& value, bool copy);
  /// As `set_input` with no copy, but connects the input if `value` lies in a worker's output.
  void bind_input(size_t index, const TensorView& value, const Tensor& owner);
  /// The arguments are Connection's.
  void connect(size_t index, Outlets::Found source, const TensorView* view, bool on_device);
  /// Brings an input that is connected or reread up to date. It submits nothing.
  void refresh_input(size_t index);

  /// Empty memory ends a binding.
  void bind_output(size_t index, std::span<std::byte> memory);
  /// Throws unless the output has a value in the CPU's memory.
  const Held& readable(size_t index) const;
  /// As `readable`, for the game, which from then on knows the output's integers.
  TensorView give_output(const Binding& binding) const;
  /// Tells the outlets where the outputs' memory is now.
  void track_outputs() const;

  /// Where a port's stage is kept. Null at first.
  std::unique_ptr<Stage>& input_stage(size_t index);
  std::unique_ptr<Stage>& output_stage(size_t index);
  /// Sets the input to a tensor of this type and shape, which its stage fills at the start of each
  /// run until one finishes, unless it `repeats`, or the input is set again. On a GPU the tensor is
  /// only at its `place`. If this throws, nothing has changed.
  void stage_input(size_t index, DataType type, const Shape& shape, bool repeats);
  /// Activates the output's stage, which reads the output after every run until `bind_output`.
  void stage_output(size_t index, bool on_device);

  std::vector<InputPort> inputs;
  std::vector<OutputPort> outputs;
  std::shared_ptr<Outlets> outlets;
  /// While a state is restored, the input of each of its tensors. It has room for all inputs.
  std::vector<size_t> restored_inputs;

 private:
  const ProgramState& program() const { return engine_.program(); }
  /// If a bound output overlaps this bound input, makes runs copy the input first.
  void protect_from_outputs(size_t index);

  WorkerState& worker_;
  const Engine& engine_;
};

}  // namespace hunch
