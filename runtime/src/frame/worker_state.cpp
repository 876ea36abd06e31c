#include "frame/worker_state.h"

#include <algorithm>
#include <cstring>

#include "base/failure.h"
#include "kernels/hash.h"

namespace hunch {
namespace {

size_t find_port(const std::vector<Port>& ports, const Binding& binding, const char* kind) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (binding.by_id ? ports[i].id == binding.id : ports[i].name == binding.name) return i;
  }
  fail(ErrorCode::invalid_argument, "the model has no {} {}; its {}s are: {}", kind,
       binding.by_id ? text("with id {}", static_cast<int>(binding.id))
                     : text("named '{}'", binding.name),
       kind, join(ports, ", ", [](const Port& port) { return text("'{}'", port.name); }));
}

int thread_count(const ContextState& context, const WorkerOptions& options) {
  return options.threads > 0 ? std::min(options.threads, context.options.threads)
                             : context.options.threads;
}

bool is_aligned(const void* data, DataType type) {
  return (reinterpret_cast<uintptr_t>(data) & (std::max<size_t>(size_of(type), 1) - 1)) == 0;
}

}  // namespace

WorkerState::WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& options)
    : program_(std::move(program)),
      options_(options),
      policy_{program_.get(), std::max(options.max_plans, 1), options.plan_in_frame},
      execution_(program_->graph, policy_),
      runner_(*program_->context, thread_count(*program_->context, options)),
      published_(program_->outputs.size()),
      bound_outputs_(program_->outputs.size()) {
  runner_.profiling = options.profile;
  for (size_t i = 0; i < program_->inputs.size(); ++i) {
    execution_.input(i).set_form(Cell::Form::tensor, 1);
  }
  for (size_t i = 0; i < published_.size(); ++i) {
    execution_.result(i).set_form(Cell::Form::tensor, 1);
  }
}

void WorkerState::require_idle(const char* action) const {
  if (running_) {
    fail(ErrorCode::invalid_state, "cannot {} while a run is under way; finish or cancel it first",
         action);
  }
}

void WorkerState::check_input(size_t index, DataType type, const Shape& shape) const {
  const Port& port = program_->inputs[index];
  const DataType declared = port.descriptor.data_type();
  if (size_of(type) == 0 || (declared != DataType::undefined && type != declared) ||
      !shape.valid() || !port.descriptor.accepts(shape)) {
    fail(ErrorCode::invalid_argument, "input '{}' should be {}, but is {} {}", port.name,
         to_string(port.descriptor), to_string(type), to_string(shape));
  }
}

void WorkerState::set_input(const Binding& binding, const TensorView& value, bool copy) {
  require_idle("set an input");
  const size_t index = find_port(program_->inputs, binding, "input");
  Held& held = input(index);
  if (held.type == DataType::undefined || held.type != value.type || held.shape != value.shape) {
    check_input(index, value.type, value.shape);
  }
  const size_t bytes = value.size_bytes();
  if ((!value.data && bytes > 0) || (!copy && !is_aligned(value.data, value.type))) {
    fail(ErrorCode::invalid_argument, "the data of input '{}' is {}", program_->inputs[index].name,
         value.data ? "not aligned for its type" : "null");
  }
  if (copy) {
    held.storage.reserve(program_->tools.allocator, bytes);
    if (bytes > 0) std::memmove(held.storage.data(), value.data, bytes);
  }
  held.data = copy ? held.storage.data() : static_cast<const std::byte*>(value.data);
  held.type = value.type;
  held.shape = value.shape;
}

void WorkerState::bind_output(const Binding& binding, std::span<std::byte> memory) {
  require_idle("bind an output");
  const size_t index = find_port(program_->outputs, binding, "output");
  const Port& port = program_->outputs[index];
  if (!is_aligned(memory.data(), port.descriptor.data_type())) {
    fail(ErrorCode::invalid_argument, "the memory for output '{}' is not aligned for its type",
         port.name);
  }
  bound_outputs_[index] = memory;
}

TensorView WorkerState::output(const Binding& binding) const {
  const size_t index = find_port(program_->outputs, binding, "output");
  if (published_[index].type == DataType::undefined) {
    fail(ErrorCode::invalid_state, "output '{}' is not ready: no run has finished",
         program_->outputs[index].name);
  }
  return published_[index].view();
}

void WorkerState::start_plans() {
  uses_at_start_ = policy_.uses;
  runner_.random.key = kernels::random_bits(options_.seed, runs_);
  execution_.restart();
  runner_.start(*execution_.next());
}

bool WorkerState::run_plans(const Limit& limit) {
  while (runner_.advance(limit)) {
    Plan* plan = execution_.next();
    if (!plan) return true;
    runner_.start(*plan);
    if (limit.one_layer ||
        (limit.deadline != no_deadline && program_->context->now_ns() >= limit.deadline)) {
      break;
    }
  }
  return false;
}

void WorkerState::schedule(uint64_t tag) {
  require_idle("start a run");
  for (size_t i = 0; i < program_->inputs.size(); ++i) {
    if (input(i).type == DataType::undefined) {
      fail(ErrorCode::invalid_state, "input '{}' has not been set", program_->inputs[i].name);
    }
  }
  for (size_t i = 0; i < published_.size(); ++i) result(i).external = bound_outputs_[i];
  start_plans();
  tag_ = tag;
  running_ = true;
}

void WorkerState::publish() {
  for (size_t i = 0; i < published_.size(); ++i) {
    if (execution_.result(i).form != Cell::Form::tensor) {
      fail(ErrorCode::unsupported, "output '{}' is a sequence", program_->outputs[i].name);
    }
  }
  for (size_t i = 0; i < published_.size(); ++i) std::swap(published_[i], result(i));
  published_tag_ = tag_;
  ++runs_;
}

bool WorkerState::advance(const Limit& limit) {
  if (!running_) fail(ErrorCode::invalid_state, "no run is under way; schedule one first");
  running_ = false;  // and so it stays if this throws
  running_ = !run_plans(limit);
  if (!running_) publish();
  return !running_;
}

void WorkerState::warm_up() {
  for (size_t i = 0; i < published_.size(); ++i) result(i).external = {};
  start_plans();
  run_plans({});
  // Runs write the two sets of outputs in turn, so both need the room.
  for (size_t i = 0; i < published_.size(); ++i) {
    Held& other = published_[i];
    const bool own = other.data == other.storage.data();
    const size_t kept = own ? other.view().size_bytes() : 0;
    other.storage.reserve(program_->tools.allocator, result(i).storage.size(), kept);
    std::memset(other.storage.data() + kept, 0,
                other.storage.size() - kept);  // faults the pages in
    if (own) other.data = other.storage.data();
  }
}

void WorkerState::prepare(std::span<const InputRange> ranges) {
  require_idle("prepare");
  const Allocator& allocator = program_->tools.allocator;
  const std::vector<Port>& ports = program_->inputs;
  std::vector<std::optional<Shape>> largest(ports.size());
  for (const InputRange& range : ranges) {
    largest[find_port(ports, range.input, "input")] = range.maximum;
  }

  // The warm-up runs on stand-ins, so that the inputs stay as they were set.
  std::vector<Held> examples(ports.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const TensorDescriptor& declared = ports[i].descriptor;
    Held& held = input(i);
    Held& example = examples[i];
    const bool is_set = held.type != DataType::undefined;
    const std::optional<Shape> shape = largest[i] ? largest[i]
                                       : is_set   ? held.shape
                                                  : declared.fixed_shape();
    if (!shape) {
      fail(ErrorCode::invalid_argument, "input '{}' is {}: give it a range, or set an example",
           ports[i].name, to_string(declared));
    }
    example.type = is_set ? held.type : declared.data_type();
    example.shape = *shape;
    check_input(i, example.type, example.shape);
    example.maximum = largest[i] ? *shape : held.maximum;
    for (int axis = 0; largest[i] && axis < shape->rank(); ++axis) {
      const bool fixed =
          declared.has_shape() && !declared.shape()[static_cast<size_t>(axis)].is_dynamic();
      if (fixed || (*shape)[axis] == 1) example.maximum[axis] = 0;
    }
    const size_t bytes = example.view().size_bytes();
    const bool own = held.data == held.storage.data();
    held.storage.reserve(allocator, bytes, own ? held.view().size_bytes() : 0);
    if (own) held.data = held.storage.data();
    if (!is_set) std::memset(held.storage.data(), 0, bytes);
    example.data = held.data;
    if (is_set && held.shape != example.shape) {
      example.storage = Block(allocator, bytes);
      example.data = static_cast<std::byte*>(std::memset(example.storage.data(), 0, bytes));
    }
  }

  const auto exchange_inputs = [&] {
    for (size_t i = 0; i < ports.size(); ++i) std::swap(input(i), examples[i]);
  };
  exchange_inputs();
  policy_.may_plan = true;
  const bool profiling = std::exchange(runner_.profiling, false);
  const Status status = guarded([&] { warm_up(); });
  runner_.profiling = profiling;
  policy_.may_plan = options_.plan_in_frame;
  exchange_inputs();
  unwrap(status);
  for (size_t i = 0; i < ports.size(); ++i) input(i).maximum = examples[i].maximum;
}

float WorkerState::progress() const {
  if (!running_) return 1;
  const auto [begin, end] = execution_.span();
  return static_cast<float>(begin + (end - begin) * runner_.progress());
}

WorkerStats WorkerState::stats() const {
  return {runs_, policy_.plans, policy_.rebinds, runner_.arena_bytes()};
}

std::vector<StepProfile> WorkerState::profile() const {
  std::vector<const Plan*> plans;
  execution_.collect_plans(uses_at_start_, plans);
  std::ranges::sort(plans, {}, &Plan::last_use);
  std::vector<StepProfile> steps;
  for (const Plan* plan : plans) {
    for (const StepInfo& info : plan->info) {
      StepProfile& step =
          steps.emplace_back(StepProfile{info.kernel,
                                         info.layers.empty() ? "Output" : info.layers[0]->type(),
                                         {},
                                         info.shape,
                                         info.multiply_adds,
                                         info.runs,
                                         std::chrono::nanoseconds(info.total_ns),
                                         std::chrono::nanoseconds(info.last_ns)});
      for (const Layer* layer : info.layers) {
        step.layers.push_back(layer->name());
        step.layers.insert(step.layers.end(), layer->absorbed().begin(), layer->absorbed().end());
      }
    }
  }
  return steps;
}

}  // namespace hunch
