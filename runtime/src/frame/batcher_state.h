// What stands behind a Batcher. Its functions throw; Batcher's turn that into a Result.
//
// An agent that submits gets a row. A run binds the rows to the worker's inputs, and at its end
// copies each row of the outputs into its agent's record, where a state is the output that feeds
// it.
#pragma once

#include "frame/agent_table.h"
#include "frame/worker_state.h"
#include "hunch/batcher.h"

namespace hunch {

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
  void set_shared_input(const Binding& input, const TensorView& value);
  TensorView output(AgentId id, const Binding& output) const;
  uint64_t output_tag(AgentId id) const { return agents_[slot_with_outputs(id)].tag; }

  void schedule(uint64_t tag) override;
  bool advance(const SliceEnd& limit) override;
  void cancel();
  bool idle() const override { return !running_; }
  bool in_background() const override { return false; }
  float progress() const override;
  uint64_t replans() const override { return worker_.replans(); }

  size_t state_size() const;
  size_t save_state(std::span<std::byte> buffer) const;
  void restore_state(std::span<const std::byte> buffer);

 private:
  friend struct Handover;

  /// One agent's part of a tensor. In a batch of n, it is `pieces` pieces that lie n apart.
  struct Part {
    DataType type = DataType::undefined;
    Shape shape;
    int axis = -1;  // negative: it is the whole tensor
    size_t bytes = 0;
    size_t pieces = 1;
    size_t piece_bytes = 0;

    Part() = default;
    Part(DataType type, const Shape& shape, int axis);
    Shape batch_shape(size_t count) const;
    /// From a place of its own into row `row` of a batch of `count`, and back.
    void put(const std::byte* own, std::byte* batch, size_t row, size_t count) const;
    void take(const std::byte* batch, std::byte* own, size_t row, size_t count) const;
    /// Whether the types and shapes are the same, but for axes of extent 1.
    bool matches(DataType other_type, const Shape& other) const;
  };
  enum class Role { observation, state, shared };
  struct Input {
    Role role = Role::observation;
    int given_axis = BatchInput::automatic;
    Part part;
    size_t source = 0;  // a state's output
    Block initial;
    /// Observations, row after row. Agents fill the one while a run reads the other.
    std::array<Block, 2> rows;
    Block batch;                  // what the worker reads, where that is not `rows`
    std::vector<uint8_t> filled;  // by waiting row

    std::byte* run_data(size_t which) const { return (batch.data() ? batch : rows[which]).data(); }
  };
  struct Output {
    Part part;
    size_t offset = 0;  // in a record
  };

  void describe_inputs(const BatcherOptions& options);
  void make_input(size_t index, const BatchInput& given, int axis);
  void bind_examples(size_t count);
  void find_outputs();
  void link_states(const BatcherOptions& options);
  Block make_rows(size_t row_bytes) const;

  int slot_of(AgentId id) const;
  int slot_with_outputs(AgentId id) const;
  std::byte* record(int slot) const {
    return records_.data() + static_cast<size_t>(slot) * record_bytes_;
  }
  std::byte* state_of(int slot, const Input& input) const {
    return record(slot) + outputs_[input.source].offset;
  }
  void drop_waiting_row(size_t row);
  void gather();
  /// All rows, or the row `turn_` if the agents run in turn.
  void start_worker();
  void check_outputs(size_t count) const;
  void take_outputs(size_t row, size_t count, std::byte* record) const;
  bool work(const SliceEnd& limit);
  void commit();
  size_t write_state(StateWriter writer, bool sorted) const;

  Worker handle_;
  WorkerState& worker_;
  AgentTable agents_;
  size_t row_capacity_ = 0;
  bool in_turn_ = false;
  uint64_t seed_ = 0;
  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  uint32_t state_count_ = 0;
  size_t record_bytes_ = 0;
  Block records_;
  Block turn_records_;  // by row: the outputs of the turns so far

  std::vector<int> waiting_;  // slots, by row
  size_t filling_ = 0;        // which of `Input::rows` they are in
  std::vector<int> rows_;     // of the run; -1 for an agent that has left
  size_t reading_ = 0;
  std::vector<uint64_t> keys_;
  size_t turn_ = 0;
  uint64_t tag_ = 0;
  bool running_ = false;
  mutable std::vector<int> save_order_;
};

}  // namespace hunch
