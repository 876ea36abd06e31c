#include "worker/subgraph_call.h"

#include <algorithm>

#include "base/limit_checks.h"
#include "graph/describe.h"
#include "kernels/hash.h"
#include "layers/common.h"
#include "layers/lowering.h"
#include "worker/growing_list.h"

namespace hunch {
namespace {

/// A Loop may never end, on made-up inputs or on any, and nothing can cancel a warm-up.
constexpr std::chrono::seconds rehearsed_loop_time{1};

const OutputSlot* without_identities(const OutputSlot* slot) {
  while (slot && slot->layer().type() == "Identity" && slot->layer().input_count() == 1) {
    slot = slot->layer().input(0).source();
  }
  return slot;
}

struct Body {
  Body(const Layer& layer, const char* attribute, PlanPolicy& policy)
      : model(**layer.attribute<Subgraph>(attribute)), graph(model), plans(graph, policy) {}

  void check_counts(int inputs, int outputs) const {
    require(std::ssize(graph.inputs) == inputs && std::ssize(graph.outputs) == outputs,
            "its subgraph should have {} inputs and {} outputs, but has {} and {}", inputs, outputs,
            graph.inputs.size(), graph.outputs.size());
  }
  /// A result that is that very input is not copied, and the input stays as it is.
  void pass_on_if_unchanged(int input, int result) {
    const OutputSlot*& source = graph.outputs[static_cast<size_t>(result)];
    if (without_identities(source) == graph.inputs[static_cast<size_t>(input)]) source = nullptr;
  }
  bool passes_on(int result) const { return !graph.outputs[static_cast<size_t>(result)]; }
  Cell& input(int index) { return plans.input(static_cast<size_t>(index)); }
  Cell& result(int index) { return plans.result(static_cast<size_t>(index)); }

  const Model& model;
  GraphIndex graph;
  PlanSequence plans;
};

const Held& tensor_in(const Cell& cell, const char* what) {
  require(cell.form == Cell::Form::tensor, "{} should be a tensor", what);
  if (cell.items[0].device_only) {
    fail(ErrorCode::unsupported, "{} must be in the CPU's memory, but is only on the device", what);
  }
  return cell.items[0];
}

template <class T>
T scalar_in(const Cell& cell, const char* what) {
  const Held& held = tensor_in(cell, what);
  if (held.agent_axis >= 0) fail(ErrorCode::unsupported, "{} depends on an agent's values", what);
  if (held.view().as_if<T>().size() != 1) {
    fail(ErrorCode::invalid_model, "{} should be one {}, but is {} {}", what,
         to_string(data_type_of<T>()), to_string(held.type), to_string(held.shape));
  }
  if constexpr (std::is_same_v<T, bool>) return *held.data != std::byte{0};
  return held.view().as<T>()[0];
}

/// The shape of the one element that a body's input is given: `usual`, unless it declares a rank.
Shape shape_for_one(const OutputSlot& input, const Shape& usual) {
  const TensorDescriptor& declared = input.descriptor();
  if (!declared.has_shape()) return usual;
  int64_t ones[max_rank];
  std::ranges::fill(ones, 1);
  return std::span<const int64_t>(ones, std::min<size_t>(declared.shape().size(), max_rank));
}

/// Whether a body does nothing with the sequence `state` but append to it and give it as `result`.
bool only_appends(const OutputSlot* state, const OutputSlot* result) {
  bool appends = false;
  while (state != result && state->readers().size() == 1) {
    const Layer& reader = state->readers()[0]->layer();
    if (reader.type() == "SequenceInsert") {
      if (reader.input_count() > 2 && reader.input(2).source()) return false;
      appends = true;
    } else if (reader.type() != "Identity") {
      return false;
    }
    if (reader.input(0).source() != state) return false;
    state = &reader.output();
  }
  return appends && state == result && state->readers().size() == 1;
}

/// What all three layers share: reaching their operands, and naming themselves in errors.
class LayerCall : public SubgraphCall {
 public:
  LayerCall(const Layer& layer, const GraphIndex& graph, std::span<Cell> cells, PlanPolicy& policy)
      : layer_(layer), policy_(policy), constants_(static_cast<size_t>(layer.input_count())) {
    for (int i = 0; Cell & constant : constants_) {
      const OutputSlot* source = layer.input(i++).source();
      const Tensor* tensor = source ? source->layer().constant() : nullptr;
      if (tensor) constant.borrow(*tensor);
      inputs_.push_back(source && !tensor ? &cells[static_cast<size_t>(graph.cell(*source))]
                                          : &constant);
    }
    outputs_ = cells.subspan(static_cast<size_t>(graph.cell(layer.output())));
  }

  void start(uint64_t iteration) final {
    iteration_ = kernels::random_bits(iteration, layer_.id());
    named([&] { begin(); });
  }
  Plan* next() final {
    return named([&] { return advance(); });
  }

 protected:
  virtual void begin() = 0;
  virtual Plan* advance() = 0;

  bool has_input(int index) const {
    return index < layer_.input_count() && layer_.input(index).source();
  }
  const Cell& input(int index) const {
    require(has_input(index), "input {} is not connected", index);
    return *inputs_[static_cast<size_t>(index)];
  }
  Cell& output(int index) const { return outputs_[static_cast<size_t>(index)]; }

  const Layer& layer_;
  PlanPolicy& policy_;
  uint64_t iteration_ = 0;

 private:
  template <class Action>
  auto named(const Action& action) -> decltype(action()) {
    return with_context([&] { return describe(layer_); }, action);
  }

  std::vector<Cell> constants_;
  std::vector<const Cell*> inputs_;
  std::span<Cell> outputs_;
};

class IfCall final : public LayerCall {
 public:
  using LayerCall::LayerCall;

  void collect_plans(uint64_t since, std::vector<const Plan*>& found) const override {
    then_.plans.collect_plans(since, found);
    else_.plans.collect_plans(since, found);
  }

 private:
  void begin() override {
    taken_ = scalar_in<bool>(input(0), "the condition") ? &then_ : &else_;
    taken_->check_counts(layer_.input_count() - 1, layer_.output_count());
    for (int i = 1; i < layer_.input_count(); ++i) taken_->input(i - 1).borrow(input(i));
    taken_->plans.restart(iteration_);
  }

  Plan* advance() override {
    if (Plan* plan = taken_->plans.next(); plan || policy_.is_waiting()) return plan;
    for (int i = 0; i < layer_.output_count(); ++i) output(i).borrow(taken_->result(i));
    return nullptr;
  }

  Body then_{layer_, "then_branch", policy_};
  Body else_{layer_, "else_branch", policy_};
  Body* taken_ = nullptr;
};

/// Loop and Scan: a body run again and again, with state carried over and results stacked.
class Repetition : public LayerCall {
 public:
  using LayerCall::LayerCall;

  void collect_plans(uint64_t since, std::vector<const Plan*>& found) const final {
    body_.plans.collect_plans(since, found);
  }

 protected:
  /// Gives the body the inputs of pass `pass_`, or returns false if there is none.
  virtual bool feed() = 0;
  /// Takes the `index`th scan output of the pass that has just ended.
  virtual void stack(int index, const Held& slice) = 0;
  virtual int stack_axis(int index, int rank) const = 0;

  int64_t attribute(const char* name) const {
    const auto* value = layer_.attribute<int64_t>(name);
    require(!value || (*value >= 0 && *value <= layer_.input_count()),
            "attribute '{}' does not fit its {} inputs", name, layer_.input_count());
    return value ? *value : 0;
  }

  /// States start at `first_state` among the inputs, and at `first_result` among the body's
  /// results.
  void begin_passes(int first_state, int states, int first_result) {
    require(states >= 0 && states <= layer_.output_count(), "its inputs and outputs do not match");
    const int inputs = std::max(layer_.input_count(), first_state);
    // The layer may leave out scan outputs that nothing reads.
    body_.check_counts(inputs, std::max(first_result + layer_.output_count(),
                                        static_cast<int>(body_.graph.outputs.size())));
    for (int i = inputs - static_cast<int>(attribute("captures")); i < inputs; ++i) {
      body_.input(i).borrow(input(i));
    }
    for (int i = first_state; i < first_state + states; ++i) body_.input(i).borrow(input(i));
    first_state_ = first_state;
    first_result_ = first_result;
    carried_.resize(static_cast<size_t>(states));
    lists_.resize(carried_.size());
    for (int i = 0; i < states; ++i) {
      body_.pass_on_if_unchanged(first_state + i, first_result + i);
      if (!is_list(i)) continue;
      lists_[static_cast<size_t>(i)].start(input(first_state + i));
      body_.input(first_state + i).count = 0;
    }
    pass_ = 0;
    in_pass_ = false;
  }

  /// Where the passes lie in the `index`th scan output. The agents' axis is the first of `slice`,
  /// and stays behind a first axis of passes, so that these can be appended.
  int axis_of_passes(int index, const Held& slice) const {
    const int axis = stack_axis(index, slice.own_shape().rank() + 1);
    return axis > 0 && slice.agent_axis >= 0 ? axis + 1 : axis;
  }

  /// The `index`th scan output, shaped for `passes` of `slice`.
  Held& stacked(int index, const Held& slice, int64_t passes) {
    Cell& cell = output(states() + index);
    cell.set_form(Cell::Form::tensor, 1);
    Held& all = cell.items[0];
    const int axis = axis_of_passes(index, slice);
    const int agent_axis = slice.agent_axis < 0 ? -1 : axis == 0 ? 1 : 0;
    if (agent_axis >= 0 && slice.shape.rank() == max_rank) {
      fail(ErrorCode::unsupported, "scan output {} leaves no axis for the agents", index);
    }
    if (pass_ > 0 && agent_axis != all.agent_axis) {
      fail(ErrorCode::unsupported, "scan output {} differs between agents in only some passes",
           index);
    }
    all.agent_axis = agent_axis;
    if (pass_ > 0 && (all.type != slice.type || without_axis(all.shape, axis) != slice.shape)) {
      fail(ErrorCode::invalid_model, "scan output {} changes from {} {} to {} {}", index,
           to_string(all.type), to_string(without_axis(all.shape, axis)), to_string(slice.type),
           to_string(slice.shape));
    }
    require(slice.shape.rank() < max_rank, "a scan output would have a rank above {}", max_rank);
    all.type = slice.type;
    all.shape = with_axis(slice.shape, axis, passes);
    all.maximum = with_axis(slice.maximum, axis, 0);
    if (!all.shape.valid()) fail(ErrorCode::limit_exceeded, "scan output {} is too large", index);
    check_tensor_size(limits(), all.type, all.shape);
    return all;
  }

  void check_passes(int64_t more) const {
    const uint64_t total = saturated_sum(policy_.passes, static_cast<uint64_t>(more));
    check_limit(limits(), &Limits::loop_passes, total, "the run would make {} passes through loops",
                total);
  }

  const Limits& limits() const { return policy_.program->limits; }
  int states() const { return static_cast<int>(carried_.size()); }
  const Allocator& allocator() const { return policy_.program->allocator; }

  Body body_{layer_, "body", policy_};
  int64_t pass_ = 0;

 private:
  Plan* advance() final {
    if (in_pass_) {
      if (Plan* plan = body_.plans.next(); plan || policy_.is_waiting()) return plan;
      in_pass_ = false;
      end_pass();
      if (policy_.is_waiting()) return nullptr;
    }
    in_pass_ = feed();
    if (!in_pass_) return finish(), nullptr;
    check_passes(1);
    ++policy_.passes;
    body_.plans.restart(kernels::random_bits(iteration_, static_cast<uint64_t>(pass_)));
    return policy_.is_waiting() ? nullptr : body_.plans.next();
  }

  /// A state that has changed its size will again, so the body is planned with room for that.
  static void leave_room(Held& state, const Held& before) {
    for (int axis = 0; before.shape.rank() == state.shape.rank() && axis < state.shape.rank();
         ++axis) {
      if (state.shape[axis] == before.shape[axis]) continue;
      state.maximum[axis] = std::max({state.maximum[axis], 2 * state.shape[axis], int64_t{16}});
    }
  }

  /// A sequence that the body only appends to is kept here, and each pass gets an empty one. So one
  /// plan serves all passes, and no element is copied again.
  bool is_list(int state) const {
    return input(first_state_ + state).form == Cell::Form::sequence &&
           !body_.passes_on(first_result_ + state) &&
           only_appends(body_.graph.inputs[static_cast<size_t>(first_state_ + state)],
                        body_.graph.outputs[static_cast<size_t>(first_result_ + state)]);
  }

  void end_pass() {
    for (int i = 0; i < states(); ++i) {
      if (body_.passes_on(first_result_ + i)) continue;
      Cell& carried = carried_[static_cast<size_t>(i)];
      if (is_list(i)) {
        lists_[static_cast<size_t>(i)].append(body_.result(first_result_ + i), allocator(),
                                              policy_.chores);
        continue;
      }
      std::swap(carried, body_.result(first_result_ + i));
      Cell& state = body_.input(first_state_ + i);
      if (carried.form == Cell::Form::tensor && state.form == Cell::Form::tensor) {
        leave_room(carried.items[0], state.items[0]);
      }
      state.borrow(carried);
    }
    for (int i = states(); i < layer_.output_count(); ++i) {
      stack(i - states(), tensor_in(body_.result(first_result_ + i), "a scan output"));
    }
    ++pass_;
  }

  void finish() {
    for (int i = 0; i < states(); ++i) {
      output(i).borrow(is_list(i) ? lists_[static_cast<size_t>(i)].cell()
                                  : body_.input(first_state_ + i));
    }
    // With no pass, only the body's declarations tell what the scan outputs would have been.
    for (int i = states(); pass_ == 0 && i < layer_.output_count(); ++i) {
      const TensorDescriptor& declared =
          declared_[static_cast<size_t>(first_result_) + static_cast<size_t>(i)].descriptor;
      int64_t extents[max_rank] = {};
      const size_t rank = std::min<size_t>(declared.shape().size(), max_rank);
      Held slice{declared.data_type() == DataType::undefined ? DataType::float32
                                                             : declared.data_type()};
      slice.maximum = std::span<const int64_t>(extents, rank);
      for (size_t axis = 0; axis < rank; ++axis)
        extents[axis] = std::max<int64_t>(declared.shape()[axis].extent, 0);
      slice.shape = std::span<const int64_t>(extents, rank);
      stacked(i - states(), slice, 0);
    }
  }

  std::vector<Port> declared_ = body_.model.outputs();
  std::vector<Cell> carried_;
  std::vector<GrowingList> lists_;
  int first_state_ = 0;
  int first_result_ = 0;
  bool in_pass_ = false;
};

class LoopCall final : public Repetition {
 public:
  using Repetition::Repetition;

 private:
  void begin() override {
    begin_passes(2, std::max(layer_.input_count(), 2) - 2 - static_cast<int>(attribute("captures")),
                 1);
    body_.pass_on_if_unchanged(1, 0);
    trip_count_ = has_input(0) ? scalar_in<int64_t>(input(0), "the trip count") : INT64_MAX;
    condition_ = !has_input(1) || scalar_in<bool>(input(1), "the condition");
    counter_shape_ = shape_for_one(*body_.graph.inputs[0], {});
    condition_shape_ =
        shape_for_one(*body_.graph.inputs[1], has_input(1) ? input(1).items[0].shape : Shape());
    if (policy_.rehearsing) rehearsal_end_ = context().deadline_after(rehearsed_loop_time);
  }

  bool feed() override {
    if (pass_ > 0 && !body_.passes_on(0))
      condition_ = scalar_in<bool>(body_.result(0), "the body's condition");
    body_.input(0).borrow({&pass_, counter_shape_});
    body_.input(1).borrow({&condition_, condition_shape_});
    if (policy_.rehearsing && pass_ > 0 && context().now_ns() >= rehearsal_end_) return false;
    // Without a condition as input it is a counted loop, whatever the body says.
    return pass_ < trip_count_ && (condition_ || !has_input(1));
  }

  int stack_axis(int, int) const override { return 0; }

  void stack(int index, const Held& slice) override {
    Held& all = stacked(index, slice, pass_ + 1);
    append_last(all, slice, allocator(), policy_.chores);
  }

  const ContextState& context() const { return *policy_.program->context; }

  Shape counter_shape_;
  Shape condition_shape_;
  int64_t trip_count_ = 0;
  int64_t rehearsal_end_ = 0;
  bool condition_ = true;
};

class ScanCall final : public Repetition {
 public:
  using Repetition::Repetition;

 private:
  int64_t listed(const char* name, int index) const {
    const auto* list = layer_.attribute<std::vector<int64_t>>(name);
    if (!list || list->empty()) return 0;
    require(index < std::ssize(*list), "attribute '{}' has only {} entries", name, list->size());
    return (*list)[static_cast<size_t>(index)];
  }

  size_t place(const char* directions, int index) const {
    const int64_t direction = listed(directions, index);
    require(direction == 0 || direction == 1, "attribute '{}' should hold 0 or 1", directions);
    return static_cast<size_t>(direction ? length_ - 1 - pass_ : pass_);
  }

  const Held& scanned(int index) const {
    return tensor_in(input(states() + index), "a scan input");
  }
  int scan_axis(int index) const {
    const Held& all = scanned(index);
    const int axis = normalize_axis(listed("scan_input_axes", index), all.own_shape().rank());
    return all.agent_axis >= 0 && all.agent_axis <= axis ? axis + 1 : axis;
  }

  void begin() override {
    scans_ = static_cast<int>(attribute("num_scan_inputs"));
    require(scans_ > 0, "needs a scan input");
    begin_passes(0, layer_.input_count() - scans_ - static_cast<int>(attribute("captures")), 0);
    const Held& first = scanned(0);
    length_ = first.shape[scan_axis(0)];
    check_passes(length_);
    longest_ = first.maximum.rank() > 0 ? first.maximum[scan_axis(0)] : 0;
    for (int i = 1; i < scans_; ++i) {
      const int64_t length = scanned(i).shape[scan_axis(i)];
      require(length == length_, "its scan inputs have lengths {} and {}", length_, length);
    }
  }

  bool feed() override {
    for (int i = 0; pass_ < length_ && i < scans_; ++i) {
      const Held& all = scanned(i);
      const int axis = scan_axis(i);
      const Lines lines(all, axis);
      const std::byte* line = all.data + place("scan_input_directions", i) * lines.line_bytes;
      Cell& cell = body_.input(states() + i);
      cell.borrow({all.type, without_axis(all.shape, axis), line});
      Held& slice = cell.items[0];
      slice.maximum = without_axis(all.maximum, axis);
      slice.agent_axis = all.agent_axis - (axis < all.agent_axis ? 1 : 0);
      if (lines.outer == 1 || lines.line_bytes == 0) continue;
      slice.storage.reserve(allocator(), lines.outer * lines.line_bytes);
      slice.data = slice.storage.data();
      policy_.chores.copy({slice.storage.data(), line, lines.line_bytes, lines.outer,
                           lines.line_bytes, lines.extent * lines.line_bytes});
    }
    return pass_ < length_;
  }

  int stack_axis(int index, int rank) const override {
    return normalize_axis(listed("scan_output_axes", index), rank);
  }

  void stack(int index, const Held& slice) override {
    Held& all = stacked(index, slice, length_);
    const int axis = axis_of_passes(index, slice);
    all.maximum[axis] = longest_;
    all.storage.reserve(allocator(), all.view().size_bytes());
    all.data = all.storage.data();
    const Lines lines(all, axis);
    std::byte* line =
        all.storage.data() + place("scan_output_directions", index) * lines.line_bytes;
    policy_.chores.copy({line, slice.data, lines.line_bytes, lines.outer,
                         lines.extent * lines.line_bytes, lines.line_bytes});
  }

  int scans_ = 0;
  int64_t length_ = 0;
  int64_t longest_ = 0;
};

}  // namespace

std::unique_ptr<SubgraphCall> make_call(const Layer& layer, const GraphIndex& graph,
                                        std::span<Cell> cells, PlanPolicy& policy) {
  if (layer.type() == "Loop") return std::make_unique<LoopCall>(layer, graph, cells, policy);
  if (layer.type() == "Scan") return std::make_unique<ScanCall>(layer, graph, cells, policy);
  return std::make_unique<IfCall>(layer, graph, cells, policy);
}

}  // namespace hunch
