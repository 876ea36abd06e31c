// What stands behind a Batcher. Its functions throw; Batcher's turn that into a Result.
//
// An agent that submits gets a row. A run binds the rows to the worker's inputs, and then
// copies each row of the outputs into its agent's spare record, where a state is the output that
// feeds it, or a copy of that in the input's scale. Those records count from the moment that the
// run ends. The model only ever sees one agent's shapes: plan/agents.h repeats its work for the
// others, and where it cannot, the agents run in turn.
#pragma once

#include "base/failure.h"
#include "hunch/batcher.h"
#include "worker/agent_table.h"
#include "worker/saved_state.h"
#include "worker/worker_state.h"

namespace hunch {

/// The example for a state that the model names. It may have no type.
Tensor batch_start(const Model& model, const FeedBack& link, const Limits& limits);

class BatcherState final : public Runnable {
 public:
  /// In batcher_setup.cpp.
  BatcherState(Worker worker, const BatcherOptions& options);
  /// A device may still be reading the rows, which go before the worker does.
  ~BatcherState() override { worker_.cancel(); }

  const Worker& worker() const { return handle_; }
  const ContextState& context() const override { return worker_.context(); }

  void add_agent(AgentId id);
  void remove_agent(AgentId id);
  int agent_count() const { return agents_.size(); }
  void submit(AgentId id, const Binding& input, const TensorView& value);
  void submit_all(std::span<const AgentId> ids, const Binding& input, const TensorView& values);
  void set_shared_input(const Binding& input, const TensorView& value);
  /// Gives an output to the game, which from then on knows its integers.
  TensorView output(AgentId id, const Binding& output) const;
  Shape output_shape(AgentId id, const Binding& output) const {
    return output_at(id, worker_.ports.output_index(output)).shape;
  }
  Shape read_output(AgentId id, const Binding& output, std::span<float> values) const;
  Shape read_all(std::span<const AgentId> ids, const Binding& output,
                 std::span<float> values) const;
  uint64_t output_tag(AgentId id) const { return result_of(slot_with_outputs(id)).tag; }

  void schedule(uint64_t tag) override;
  bool advance(const SliceEnd& limit) override;
  void cancel();
  bool idle() const override { return !running_; }
  bool in_background() const override { return false; }
  bool awaits_plan() const override { return worker_.awaits_plan(); }
  float progress() const override;
  uint64_t replans() const override { return worker_.replans(); }

  size_t state_size() const { return write_state({}, false); }
  size_t save_state(std::span<std::byte> buffer) const;
  void restore_state(std::span<const std::byte> buffer);

 private:
  friend struct Handover;

  /// One agent's tensor. In a batch, the agents' lie one after another.
  struct Part {
    DataType type = DataType::undefined;
    Shape shape;
    size_t bytes = 0;

    Part() = default;
    Part(DataType type, const Shape& shape);
    /// Whether the types and shapes are the same, but for axes of extent 1.
    bool matches(DataType other_type, const Shape& other) const;
  };
  enum class Role { observation, state, shared };
  struct Input {
    Role role = Role::observation;
    int given_axis = BatchInput::automatic;
    Part part;
    size_t source = 0;        // a state's output
    size_t offset = 0;        // a state's, in a record
    bool gets_codes = false;  // the game has given it integers
    bool is_unset = false;    // shared, and the game has given it no value yet
    Block initial;
    /// Observations, row after row. Agents fill the one while a run reads the other.
    std::array<Block, 2> rows;
    Block batch;                  // a state's rows
    std::vector<uint8_t> filled;  // by waiting row

    std::byte* run_data(size_t which) const { return (batch.data() ? batch : rows[which]).data(); }
  };
  struct Output {
    Part part;
    size_t offset = 0;  // in a record
    mutable bool gives_codes = false;
  };

  enum class Mode {
    together,
    refused,   // in turn, because of a layer
    one_only,  // in turn, because the inputs have no batch axis
  };

  bool in_turn() const { return mode_ != Mode::together; }
  void describe_inputs(const BatcherOptions& options);
  void make_input(size_t index, const BatchInput& given, int axis);
  /// Plans for every count of agents, and finds the outputs' parts.
  void prepare();
  /// Runs `body`. If that fails because the agents cannot run together, runs it again in turn.
  template <class Body>
  auto or_in_turn(const Body& body) -> decltype(body());
  void take_turns(Mode mode, const std::string& cause);
  void link_states(const BatcherOptions& options);
  Block make_rows(size_t row_bytes) const;
  /// Makes room for `part` at the end of a record, and returns its offset.
  size_t add_to_record(const Part& part);

  /// Writes `value` in the type of the input's part.
  void store(size_t input, const TensorView& value, std::byte* target) const;

  int slot_of(AgentId id) const;
  int slot_with_outputs(AgentId id) const;
  /// That of the last run that finished.
  size_t side_of(int slot) const {
    const AgentTable::Agent& agent = agents_[slot];
    return running_ && agent.run == runs_started_ ? 1 - agent.side : agent.side;
  }
  const AgentTable::Result& result_of(int slot) const {
    return agents_[slot].results[side_of(slot)];
  }
  std::byte* record(int slot, size_t side) const {
    return records_.data() + (side * row_capacity_ + static_cast<size_t>(slot)) * record_bytes_;
  }
  std::byte* record(int slot) const { return record(slot, side_of(slot)); }
  std::byte* state_of(int slot, const Input& input) const { return record(slot) + input.offset; }
  TensorView output_at(AgentId id, size_t index) const;
  /// The input, which must be one that agents submit.
  size_t observation_index(const Binding& input) const;
  /// In the list of the set `which`; -1 if the agent is not there.
  ptrdiff_t row_among(const std::vector<int>& slots, size_t which, int slot) const;
  /// Gives the agent a waiting row if it has none.
  size_t waiting_row(int slot);
  void drop_waiting_row(size_t row);
  /// How many rows to copy in about ten microseconds.
  size_t rows_at_once() const;
  /// Copies some rows' states in. True when all are.
  bool gather_some();
  /// Binds `count` rows of the run, from `turn_` on, to the worker's inputs.
  void bind_rows(size_t count);
  /// Schedules the worker for all rows, or for the row `turn_` if the agents run in turn.
  void start_worker();
  void check_outputs() const;
  /// Writes the spare record of the agent in `row`, from row `source` of the outputs.
  void take_outputs(size_t row, size_t source);
  bool work(const SliceEnd& limit);
  void end_run();
  size_t write_state(StateWriter writer, bool sorted) const;

  Worker handle_;
  WorkerState& worker_;
  AgentTable agents_;
  size_t row_capacity_ = 0;
  Mode mode_ = Mode::together;
  uint64_t seed_ = 0;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  uint32_t state_count_ = 0;
  size_t record_bytes_ = 0;
  Block records_;  // by side and slot

  std::vector<int> waiting_;  // slots, by row
  size_t filling_ = 0;        // which of `Input::rows` they are in
  std::vector<int> rows_;     // of the run; -1 for an agent that has left
  size_t reading_ = 0;
  std::vector<uint64_t> keys_;
  size_t gathered_ = 0;  // rows
  size_t turn_ = 0;
  bool has_computed_ = false;  // all rows, together
  size_t taken_ = 0;           // rows whose spare records are written
  uint64_t tag_ = 0;
  bool running_ = false;
  mutable std::vector<int> save_order_;
};

template <class Body>
auto BatcherState::or_in_turn(const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Failure& failure) {
    if (in_turn() || failure.error().code != ErrorCode::unsupported) throw;
    take_turns(Mode::refused, failure.error().message);
  }
  return body();
}

}  // namespace hunch
