// Finds how a model's tensors divide between agents, and prepares for every count of them.
#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "frame/batcher_state.h"
#include "graph/notes.h"

namespace hunch {
namespace {

constexpr int max_capacity = 1 << 24;
/// An output's batch axis shows by comparing a batch of this many with a larger one.
constexpr size_t trial_count = 2;

int checked_capacity(int capacity) {
  if (capacity < 1 || capacity > max_capacity) {
    fail(ErrorCode::invalid_argument, "the capacity should be from 1 to {}, but is {}",
         max_capacity, capacity);
  }
  return capacity;
}

bool is_dynamic(const TensorDescriptor& declared, int axis) {
  return !declared.has_shape() || declared.shape()[static_cast<size_t>(axis)].is_dynamic();
}

int batch_axis(const Port& port, const BatchInput& given) {
  const TensorDescriptor& declared = port.descriptor;
  const auto rank =
      declared.has_shape() ? static_cast<int>(declared.shape().size()) : given.example.shape.rank();
  if (given.axis == BatchInput::automatic) {
    for (int axis = 0; axis < rank; ++axis) {
      if (is_dynamic(declared, axis)) return axis;
    }
    return BatchInput::shared;
  }
  if (given.axis < BatchInput::shared || given.axis >= rank) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}, which has no axis {}", port.name,
         to_string(declared), given.axis);
  }
  return given.axis;
}

Shape agent_shape(const Port& port, const BatchInput& given, int axis) {
  if (given.example.type != DataType::undefined) return given.example.shape;
  TensorDescriptor one = port.descriptor;
  if (axis >= 0 && one.has_shape() && is_dynamic(one, axis)) {
    std::vector<Dimension> extents = one.shape();
    extents[static_cast<size_t>(axis)] = 1;
    one.set_shape(std::move(extents));
  }
  const std::optional<Shape> shape = one.fixed_shape();
  if (!shape) {
    fail(ErrorCode::invalid_argument, "input '{}' is {}: give it an example, or its batch axis",
         port.name, to_string(port.descriptor));
  }
  return *shape;
}

/// The examples that it adds point into `model`.
BatcherOptions with_feed_backs(BatcherOptions options, const Model& model) {
  if (!options.worker.feed_back) return options;
  const std::vector<Port> ports = model.inputs();
  for (const FeedBack& link : model.feed_backs()) {
    const Port& port = ports[find_port(ports, link.input, "input")];
    const auto is_for_port = [&](const auto& given) { return port.matches(given.input); };
    if (std::ranges::none_of(options.state, is_for_port)) {
      options.state.push_back({link.output, link.input});
    }
    if (std::ranges::none_of(options.inputs, is_for_port)) options.inputs.push_back({link.input});
    for (BatchInput& given : options.inputs) {
      if (is_for_port(given) && given.example.type == DataType::undefined) {
        given.example = link.initial;
      }
    }
  }
  return options;
}

}  // namespace

BatcherState::BatcherState(Worker worker, const BatcherOptions& options)
    : handle_(std::move(worker)),
      worker_(WorkerAccess::state(handle_)),
      agents_(checked_capacity(options.capacity)),
      row_capacity_(std::max(static_cast<size_t>(options.capacity), trial_count + 1)),
      seed_(worker_.seed()),
      inputs_(handle_.inputs().size()),
      outputs_(handle_.outputs().size()),
      keys_(row_capacity_) {
  for (std::vector<int>* slots : {&waiting_, &rows_, &save_order_}) slots->reserve(row_capacity_);
  describe_inputs(options);
  find_outputs();
  link_states(options);
  records_ = make_rows(record_bytes_);
  if (in_turn_) turn_records_ = make_rows(record_bytes_);
}

Block BatcherState::make_rows(size_t row_bytes) const {
  if (row_bytes > PTRDIFF_MAX / row_capacity_) {
    fail(ErrorCode::limit_exceeded, "{} agents of {} bytes each are too much", row_capacity_,
         row_bytes);
  }
  Block rows(worker_.program().tools.allocator, row_bytes * row_capacity_);
  std::memset(rows.data(), 0, rows.size());  // faults the pages in
  return rows;
}

void BatcherState::describe_inputs(const BatcherOptions& options) {
  const std::span<const Port> ports = handle_.inputs();
  std::vector<BatchInput> given;
  for (const Port& port : ports) given.push_back({port.id});
  for (const BatchInput& input : options.inputs) given[worker_.input_index(input.input)] = input;
  for (const BatchState& state : options.state) {
    inputs_[worker_.input_index(state.input)].role = Role::state;
  }

  std::vector<int> axes;
  bool batched = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const int axis = axes.emplace_back(batch_axis(ports[i], given[i]));
    if (axis < 0) continue;
    in_turn_ |= !is_dynamic(ports[i].descriptor, axis);
    batched |= axis == 0 || given[i].axis != BatchInput::automatic;
  }
  in_turn_ |= !batched;
  for (size_t i = 0; i < ports.size(); ++i) {
    // In a model of one agent, a dynamic axis further in is rather a length or a size.
    const bool unsure = !batched && given[i].axis == BatchInput::automatic;
    make_input(i, given[i], unsure ? BatchInput::shared : axes[i]);
  }
  if (std::ranges::find(inputs_, Role::observation, &Input::role) == inputs_.end()) {
    fail(ErrorCode::invalid_argument,
         "agents have nothing to submit: all inputs are shared or state");
  }
}

void BatcherState::make_input(size_t index, const BatchInput& given, int axis) {
  const Port& port = handle_.inputs()[index];
  Input& input = inputs_[index];
  input.given_axis = given.axis;
  const bool has_example = given.example.type != DataType::undefined;
  const DataType type = has_example ? given.example.type : port.descriptor.data_type();
  const Shape shape = agent_shape(port, given, axis);
  worker_.check_input(index, type, shape);
  if (axis >= 0 && shape[axis] != 1) {
    fail(ErrorCode::invalid_argument,
         "one agent's part of input '{}' should have an extent of 1 along axis {}, but is {}",
         port.name, axis, to_string(shape));
  }
  input.part = Part(type, shape, in_turn_ ? -1 : axis);
  const size_t bytes = input.part.bytes;
  if (has_example && !given.example.data && bytes > 0) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is null", port.name);
  }
  input.initial = Block(context().options.allocator, bytes);
  std::memset(input.initial.data(), 0, bytes);
  if (has_example && bytes > 0) std::memcpy(input.initial.data(), given.example.data, bytes);

  const bool own = axis >= 0 || (in_turn_ && given.axis == BatchInput::automatic &&
                                 (shape.rank() > 0 || input.role == Role::state));
  if (!own) {
    if (input.role == Role::state) {
      fail(ErrorCode::invalid_argument, "input '{}' has no batch axis, so it cannot be a state",
           port.name);
    }
    input.role = Role::shared;
    return worker_.set_input(index, {type, shape, input.initial.data()}, true);
  }
  if (input.role == Role::state || input.part.pieces > 1) input.batch = make_rows(bytes);
  if (input.role == Role::observation) {
    for (Block& rows : input.rows) rows = make_rows(bytes);
    input.filled.resize(row_capacity_);
  }
}

void BatcherState::bind_examples(size_t count) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Input& input = inputs_[i];
    if (input.role == Role::shared) continue;
    worker_.set_input(i, {input.part.type, input.part.batch_shape(count), input.run_data(0)},
                      false);
  }
}

void BatcherState::find_outputs() {
  const auto fill_examples = [&](size_t count) {
    for (const Input& input : inputs_) {
      for (size_t row = 0; row < count && input.role != Role::shared; ++row) {
        input.part.put(input.initial.data(), input.run_data(0), row, count);
      }
    }
    bind_examples(count);
  };
  const size_t most = in_turn_ ? 1 : row_capacity_;
  std::vector<InputRange> ranges;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Part& part = inputs_[i].part;
    if (part.axis < 0) continue;
    ranges.push_back({handle_.inputs()[i].id, part.batch_shape(most)});
  }
  fill_examples(most);
  worker_.prepare(ranges);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i].part = Part(worker_.rehearsed(i).type, worker_.rehearsed(i).shape, -1);
  }

  if (!in_turn_) {
    fill_examples(trial_count);
    worker_.rehearse();
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Part& part = outputs_[i].part;
    const Shape large = part.shape;
    const Shape& small = worker_.rehearsed(i).shape;
    if (small != large) {
      const auto axis = static_cast<int>(std::ranges::mismatch(small, large).in1 - small.begin());
      Shape one = small;
      if (axis < small.rank()) one[axis] = 1;
      if (axis < small.rank()) part = Part(part.type, one, axis);
      if (part.batch_shape(trial_count) != small || part.batch_shape(most) != large) {
        fail(ErrorCode::unsupported,
             "output '{}' is {} for {} agents and {} for {}: no one axis counts the agents",
             handle_.outputs()[i].name, to_string(small), trial_count, to_string(large), most);
      }
    }
    constexpr size_t widest_element = 8;
    outputs_[i].offset = record_bytes_;
    record_bytes_ += (part.bytes + widest_element - 1) / widest_element * widest_element;
  }

  // A count may take another path than the largest, as 1 does where it broadcasts.
  for (size_t count = most - 1; count > 0; --count) {
    bind_examples(count);
    if (!worker_.plan_ahead()) continue;
    fill_examples(count);
    worker_.rehearse();
  }
}

void BatcherState::link_states(const BatcherOptions& options) {
  std::vector<bool> input_used(inputs_.size());
  std::vector<bool> output_used(outputs_.size());
  for (const BatchState& state : options.state) {
    const size_t to = worker_.input_index(state.input);
    const size_t from = worker_.output_index(state.output);
    const std::string link = text("output '{}' cannot be the state of input '{}'",
                                  handle_.outputs()[from].name, handle_.inputs()[to].name);
    if (input_used[to] || output_used[from]) {
      fail(ErrorCode::invalid_argument, "{}: one of them is in another state", link);
    }
    input_used[to] = output_used[from] = true;
    const Part& in = inputs_[to].part;
    const Part& out = outputs_[from].part;
    if (!in_turn_ && out.axis < 0)
      fail(ErrorCode::invalid_argument, "{}: it has no batch axis", link);
    if (!in.matches(out.type, out.shape)) {
      fail(ErrorCode::invalid_argument, "{}: an agent's should be {} {}, but is {} {}", link,
           to_string(in.type), to_string(in.shape), to_string(out.type), to_string(out.shape));
    }
    inputs_[to].source = from;
    ++state_count_;
  }
}

Result<Batcher> Context::make_batcher(const Program& program, const BatcherOptions& options) const {
  return guarded([&] {
    WorkerOptions worker = options.worker;
    worker.max_plans = std::max(worker.max_plans, 64);  // no count's plan may push out another's
    worker.feed_back = false;                           // each agent has its own state
    return Batcher(std::make_unique<BatcherState>(unwrap(make_worker(program, worker)),
                                                  with_feed_backs(options, program.model())));
  });
}

Result<Batcher> Context::make_batcher(const Model& model, const BatcherOptions& options) const {
  return guarded([&] {
    return unwrap(make_batcher(
        unwrap(compile(model, ContextAccess::state(*this)->choose_backend(options.worker))),
        options));
  });
}

}  // namespace hunch
