// Finds how a model's tensors divide between agents, and prepares for every count of them.
#include <algorithm>
#include <cstring>

#include "base/checkpoint.h"
#include "base/failure.h"
#include "graph/notes.h"
#include "passes/state.h"
#include "worker/backends.h"
#include "worker/batcher_state.h"
#include "worker/prepare.h"

namespace hunch {
namespace {

constexpr int max_capacity = 1 << 24;

int checked_capacity(int capacity) {
  require_argument(capacity >= 1 && capacity <= max_capacity,
                   "the capacity should be from 1 to {}, but is {}", max_capacity, capacity);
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

BatcherOptions with_feed_backs(BatcherOptions options, const Model& model, const Limits& limits) {
  if (!options.worker.feed_back) return options;
  const std::vector<Port> ports = model.inputs();
  for (const FeedBack& link : model.feed_backs()) {
    const size_t port = find_port(ports, link.input, "input");
    const auto is_for_port = [&](const auto& given) {
      return find_port(ports, given.input, "input") == port;
    };
    if (std::ranges::none_of(options.state, is_for_port)) {
      options.state.push_back({link.output, link.input});
    }
    if (std::ranges::none_of(options.inputs, is_for_port)) options.inputs.push_back({link.input});
    for (BatchInput& given : options.inputs) {
      if (is_for_port(given) && given.example.type == DataType::undefined) {
        given.example = batch_start(model, link, limits);
      }
    }
  }
  return options;
}

}  // namespace

// A quantised state with no example starts at the real value 0, but a model's at the integer 0.
Tensor batch_start(const Model& model, const FeedBack& link, const Limits& limits) {
  const std::vector<Port> ports = model.inputs();
  const bool is_quantized = ports[find_port(ports, link.input, "input")].descriptor.is_quantized();
  return is_quantized ? initial_state(model, link, limits) : link.initial;
}

BatcherState::BatcherState(Worker worker, const BatcherOptions& options)
    : handle_(std::move(worker)),
      worker_(WorkerAccess::state(handle_)),
      agents_(checked_capacity(options.capacity)),
      row_capacity_(static_cast<size_t>(options.capacity)),
      inputs_(handle_.inputs().size()),
      outputs_(handle_.outputs().size()),
      keys_(row_capacity_) {
  for (std::vector<int>* slots : {&waiting_, &rows_, &save_order_}) slots->reserve(row_capacity_);
  describe_inputs(options);
  or_in_turn([&] { prepare(); });
  link_states(options);
  records_ = make_rows(2 * record_bytes_);
  seed_ = worker_.choose_seed(options.worker.seed);
}

void BatcherState::take_turns(Mode mode, const std::string& cause) {
  if (in_turn()) return;
  mode_ = mode;
  context().log(mode == Mode::refused ? LogLevel::warning : LogLevel::info,
                text("the agents of '{}' run in turn: {}", worker_.program().model.name(), cause));
}

Block BatcherState::make_rows(size_t row_bytes) const {
  if (row_bytes > PTRDIFF_MAX / row_capacity_) {
    fail(ErrorCode::limit_exceeded, "{} agents of {} bytes each are too much", row_capacity_,
         row_bytes);
  }
  Block rows(worker_.program().allocator, row_bytes * row_capacity_);
  std::memset(rows.data(), 0, rows.size());  // faults the pages in
  return rows;
}

size_t BatcherState::add_to_record(const Part& part) {
  constexpr size_t widest_element = 8;
  const size_t room = (part.bytes + widest_element - 1) / widest_element * widest_element;
  return std::exchange(record_bytes_, record_bytes_ + room);
}

void BatcherState::describe_inputs(const BatcherOptions& options) {
  const std::span<const Port> ports = handle_.inputs();
  std::vector<BatchInput> given;
  for (const Port& port : ports) given.push_back({port.id});
  for (const BatchInput& input : options.inputs)
    given[worker_.ports.input_index(input.input)] = input;
  for (const BatchState& state : options.state) {
    inputs_[worker_.ports.input_index(state.input)].role = Role::state;
  }

  std::vector<int> axes;
  bool batched = false;
  for (size_t i = 0; i < ports.size(); ++i) {
    const int axis = axes.emplace_back(batch_axis(ports[i], given[i]));
    if (axis < 0) continue;
    if (!is_dynamic(ports[i].descriptor, axis)) {
      take_turns(Mode::one_only, text("input '{}' is {}, so its batch axis is fixed", ports[i].name,
                                      to_string(ports[i].descriptor)));
    }
    batched |= axis == 0 || given[i].axis != BatchInput::automatic;
  }
  if (!batched) take_turns(Mode::one_only, "no input's first axis is dynamic");
  for (size_t i = 0; i < ports.size(); ++i) {
    // In a model of one agent, a dynamic axis further in is rather a length or a size.
    const bool unsure = !batched && given[i].axis == BatchInput::automatic;
    make_input(i, given[i], unsure ? BatchInput::shared : axes[i]);
  }
  require_argument(std::ranges::find(inputs_, Role::observation, &Input::role) != inputs_.end(),
                   "agents have nothing to submit: all inputs are shared or state");
  for (size_t i = 0; i < ports.size(); ++i) {
    if (inputs_[i].role == Role::shared || inputs_[i].part.shape.rank() < max_rank) continue;
    take_turns(Mode::refused,
               text("the rank of input '{}' leaves no axis for the agents", ports[i].name));
  }
}

void BatcherState::make_input(size_t index, const BatchInput& given, int axis) {
  const Port& port = handle_.inputs()[index];
  Input& input = inputs_[index];
  input.given_axis = given.axis;
  const bool has_example = given.example.type != DataType::undefined;
  const DataType type = has_example ? worker_.ports.stored_type(index, given.example.type)
                                    : port.descriptor.data_type();
  const Shape shape = agent_shape(port, given, axis);
  worker_.ports.check_input(index, type, shape);
  if (axis >= 0 && shape[axis] != 1) {
    fail(ErrorCode::invalid_argument,
         "one agent's part of input '{}' should have an extent of 1 along axis {}, but is {}",
         port.name, axis, to_string(shape));
  }
  input.part = Part(type, shape);
  const size_t bytes = input.part.bytes;
  if (has_example && !given.example.data && bytes > 0) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is null", port.name);
  }
  input.initial = Block(context().options.allocator, bytes);
  std::memset(input.initial.data(), 0, bytes);
  if (has_example) {
    store(index, given.example, input.initial.data());
  } else if (port.descriptor.is_quantized()) {
    store(index, real_zeros(port.descriptor, shape), input.initial.data());
  }

  const bool own = axis >= 0 || (in_turn() && given.axis == BatchInput::automatic &&
                                 (shape.rank() > 0 || input.role == Role::state));
  if (!own) {
    require_argument(input.role != Role::state,
                     "input '{}' has no batch axis, so it cannot be a state", port.name);
    input.role = Role::shared;
    input.is_unset = !has_example;
    return worker_.ports.set_input(index, {type, shape, input.initial.data()}, true);
  }
  if (input.role == Role::state) input.batch = make_rows(bytes);
  if (input.role == Role::observation) {
    for (Block& rows : input.rows) rows = make_rows(bytes);
    input.filled.resize(row_capacity_);
  }
}

void BatcherState::prepare() {
  const size_t most = in_turn() ? 1 : row_capacity_;
  for (const Input& input : inputs_) {
    for (size_t row = 0; row < most && input.role != Role::shared; ++row) {
      std::memcpy(input.run_data(0) + row * input.part.bytes, input.initial.data(),
                  input.part.bytes);
    }
  }
  bind_rows(most);
  {
    const Stretch largest(0, 0.8);
    rehearse(worker_);
  }
  const Stretch others(0.8, 1);
  record_bytes_ = 0;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Held& result = worker_.engine.result(i);
    const Part part(result.type, result.own_shape());
    outputs_[i] = {part, add_to_record(part)};
  }

  // A count may need another plan than the largest. That of 1 may do so anywhere in the run.
  for (size_t count = most - 1; count > 0; --count) {
    checkpoint(most - count, most);
    bind_rows(count);
    const Stretch same(0, 0);
    if (plan_ahead(worker_) || count == 1) rehearse(worker_);
  }
}

void BatcherState::link_states(const BatcherOptions& options) {
  std::vector<bool> input_used(inputs_.size());
  std::vector<bool> output_used(outputs_.size());
  for (const BatchState& state : options.state) {
    const size_t to = worker_.ports.input_index(state.input);
    const size_t from = worker_.ports.output_index(state.output);
    const std::string link = text("output '{}' cannot be the state of input '{}'",
                                  handle_.outputs()[from].name, handle_.inputs()[to].name);
    require_argument(!input_used[to] && !output_used[from], "{}: one of them is in another state",
                     link);
    input_used[to] = output_used[from] = true;
    const Part& in = inputs_[to].part;
    const Part& out = outputs_[from].part;
    if (!in.matches(out.type, out.shape)) {
      fail(ErrorCode::invalid_argument, "{}: an agent's should be {} {}, but is {} {}", link,
           to_string(in.type), to_string(in.shape), to_string(out.type), to_string(out.shape));
    }
    inputs_[to].source = from;
    ++state_count_;
  }
  // Integers have a place of their own, since the input's scale may differ from the output's, now
  // or after a hot reload.
  for (Input& input : inputs_) {
    if (input.role != Role::state) continue;
    input.offset = is_floating_point(input.part.type) ? outputs_[input.source].offset
                                                      : add_to_record(input.part);
  }
}

Result<Batcher> Context::make_batcher(const Program& program, const BatcherOptions& options) const {
  return guarded([&] {
    WorkerOptions worker = options.worker;
    worker.max_plans = std::max(worker.max_plans, 64);  // no count's plan may push out another's
    worker.feed_back = false;                           // each agent has its own state
    worker.seed = 0;                                    // the batcher chooses one once it is made
    return Batcher(std::make_unique<BatcherState>(
        unwrap(make_worker(program, worker)),
        with_feed_backs(options, program.model(), state_->options.limits)));
  });
}

Result<Batcher> Context::make_batcher(const Model& model, const BatcherOptions& options) const {
  return guarded([&] {
    return unwrap(make_batcher(
        unwrap(compile(model, choose_backend(*ContextAccess::state(*this), options.worker))),
        options));
  });
}

}  // namespace hunch
