// Runs one model for many agents at once, each with its own state and random stream.
//
//   auto batcher = context.make_batcher(model, {.capacity = 500, .state = {{"h_out", "h_in"}}});
//   or_exit(batcher->add_agent(entity));                   // when it spawns
//   or_exit(batcher->submit(entity, "obs", observation));  // every frame, for each that should act
//   or_exit(batcher->run());
//   act(or_exit(batcher->output(entity, "action")));
//
// An agent gets what it would get alone, whatever the model: its layers see a batch of one. Where a
// layer cannot do that for all agents at once, they run in turn, and the context's log names it.
//
// One thread at a time may use a batcher. No call that succeeds allocates. After a run fails, every
// agent is as it was before it. A batcher that was moved from may only be assigned to or destroyed.
#pragma once

#include "hunch/context.h"
#include "hunch/xlib_names.h"

namespace hunch {

/// Any number of the game's choice, such as an entity's id. The id and the batcher's seed decide
/// the agent's random stream. A batcher gets its seed as a worker does.
using AgentId = uint64_t;

struct BatchInput {
  /// Takes the input's first dynamic axis as the batch axis. An input with none is shared. But if
  /// no input's first axis is dynamic, and no axis is given, the agents run in turn and share only
  /// the scalars.
  static constexpr int automatic = -2;
  /// No batch axis: one value for all agents.
  static constexpr int shared = -1;

  StoredBinding input;
  /// If the model fixes this axis at 1, the agents run in turn.
  int axis = automatic;
  /// One agent's value, with an extent of 1 along `axis`; zeros if left out. It is needed if other
  /// axes are dynamic, and fixes them. A shared input or a state starts as a copy of it. A shared
  /// input without one must be set before a run.
  StoredView example{};
};

/// An agent's `output` is its `input` in the next run that it takes part in.
struct BatchState {
  StoredBinding output;
  StoredBinding input;
};

/// Only read by `Context::make_batcher`.
struct BatcherOptions {
  /// The most agents that there may be at one time.
  int capacity = 1;
  /// List only the inputs for which BatchInput's defaults won't do.
  std::vector<BatchInput> inputs{};
  /// State to keep in addition to the model's own `feed_backs`, whose initial values serve as
  /// examples.
  std::vector<BatchState> state{};
  WorkerOptions worker{};
};

class Batcher {
 public:
  Batcher(Batcher&& other) noexcept;
  Batcher& operator=(Batcher&& other) noexcept;
  /// Cancels a run that is under way.
  ~Batcher();

  /// Fails if the agent is there already, or the batcher is full.
  Status add_agent(AgentId agent);
  /// Drops the agent, with what it submitted and its part in a run that is under way.
  Status remove_agent(AgentId agent);
  /// Works like removing the agent and adding it again.
  Status reset_agent(AgentId agent);
  int agent_count() const;

  /// Copies one of the agent's inputs for the next run, which it thereby takes part in; it must
  /// submit all that are neither shared nor state. Axes of extent 1 may be left out, and floats
  /// for a quantised input are quantised. Allowed while a run is under way.
  Status submit(AgentId agent, const Binding& input, const TensorView& value);
  /// The same for many agents in one call. Their values lie one after another, along the first axis
  /// or in a flat list. If it fails, nothing was submitted.
  Status submit_all(std::span<const AgentId> agents, const Binding& input,
                    const TensorView& values);
  /// Copies a value for a shared input. The batcher must be idle.
  Status set_shared_input(Binding input, const TensorView& value);
  /// The output of the last finished run that the agent took part in, shaped as for a batch of one.
  /// Valid until another run finishes, or the agent is removed.
  Result<TensorView> output(AgentId agent, const Binding& output) const;
  /// Writes that output as floats, whatever its type, and returns its shape. A quantised one gives
  /// its real values. `values` may be longer than the output.
  Result<Shape> read_output(AgentId agent, const Binding& output, std::span<float> values) const;
  /// The same for many agents, one after another. Returns one agent's shape.
  Result<Shape> read_all(std::span<const AgentId> agents, const Binding& output,
                         std::span<float> values) const;
  Result<Shape> output_shape(AgentId agent, const Binding& output) const;
  /// The tag of that run.
  Result<uint64_t> output_tag(AgentId agent) const;

  /// These work as Worker's do. A run uses up what was submitted, even if it fails or is cancelled
  /// later; if `schedule` fails for a missing input, it is all kept. A run of no agents does
  /// nothing.
  Status run(uint64_t tag = 0);
  Status schedule(uint64_t tag = 0);
  Result<Progress> step(std::chrono::nanoseconds budget);
  Status finish();
  void cancel();
  bool idle() const;
  float progress() const;

  /// These work as Worker's do, and cover all agents: their ids, their state and their random
  /// streams. Restoring replaces the agents by those that were saved, which have no outputs and
  /// nothing submitted.
  size_t state_size() const;
  Result<size_t> save_state(std::span<std::byte> buffer) const;
  Status restore_state(std::span<const std::byte> buffer);

  /// The worker that runs the batches, for its ports, statistics, profile and trace.
  const Worker& worker() const;

 private:
  friend class Context;
  friend class FrameScheduler;
  friend struct Handover;
  explicit Batcher(std::unique_ptr<class BatcherState> state);
  std::unique_ptr<class BatcherState> state_;
};

}  // namespace hunch
