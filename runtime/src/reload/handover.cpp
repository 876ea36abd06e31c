#include "reload/handover.h"

#include <algorithm>

#include "base/failure.h"
#include "graph/model_access.h"
#include "tensor/convert.h"
#include "worker/batcher_state.h"
#include "worker/feed_back.h"
#include "worker/leave_device.h"
#include "worker/prepare.h"

namespace hunch {
namespace {

bool has_other_scale(const Port& old, const Port& next) {
  return differ_in_scale(old.descriptor, next.descriptor);
}

/// Whether the new model starts the state of this input from another value than the old one.
bool starts_differently(const Model& old, const Port& was, const Model& next, const Port& port) {
  const auto& old_links = ModelAccess::notes(old).feed_backs;
  if (!old_links.contains(was.id)) return false;
  const Tensor& a = old_links.at(was.id).initial;
  const Tensor& b = ModelAccess::notes(next).feed_backs.at(was.id).initial;
  const auto differ = [](const Tensor& x, const Tensor& y) {
    return x.data_type() != y.data_type() || x.shape() != y.shape() ||
           !std::ranges::equal(x.bytes(), y.bytes());
  };
  if (!was.descriptor.is_quantized()) return differ(a, b);
  // A start that the model leaves out is integer zeros.
  const auto or_zeros = [&](const Tensor& start, const Tensor& other) {
    if (start.data_type() != DataType::undefined) return start;
    return unwrap(Tensor::zeros(port.descriptor.data_type(), other.shape()));
  };
  const Result<bool> differs = guarded([&] {
    return differ(
        rescaled(or_zeros(a, b), was.descriptor.quantization(), port.descriptor.quantization()),
        or_zeros(b, a));
  });
  return !differs || *differs;
}

/// The range that `held` was prepared for.
Shape largest_shape(const Held& held, const TensorDescriptor& declared) {
  Shape shape = held.maximum;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 0) continue;
    shape[axis] = declared.has_shape()
                      ? std::max<int64_t>(declared.shape()[static_cast<size_t>(axis)].extent, 1)
                      : 1;
  }
  return shape;
}

/// Rewrites the elements at `data`, so that they mean in `next` what they did in `old`.
void rescale_in_place(DataType type, const Shape& shape, std::byte* data, const Port& old,
                      const Port& next) {
  if (type != old.descriptor.data_type() || !has_other_scale(old, next)) return;
  // Scales that do not fit the shape fail every conversion of this port, with that cause.
  (void)guarded([&] {
    convert_elements({type, shape, data}, old.descriptor.quantization(), type,
                     next.descriptor.quantization(), data);
  });
}

/// The same for elements that lie in `held`'s own storage.
void rescale_in_place(Held& held, const Port& old, const Port& next) {
  if (held.device_only || held.data != held.storage.data()) return;
  rescale_in_place(held.type, held.shape, held.storage.data(), old, next);
  held.place = {};
}

void keep_scale(const Port& port, std::vector<KeptScale>& kept) {
  if (port.descriptor.is_quantized() && std::ranges::count(kept, port.id, &KeptScale::port) == 0) {
    kept.push_back({port.id, port.descriptor.quantization()});
  }
}

WorkerOptions successor_options(const WorkerState& old) {
  WorkerOptions options = old.options;
  options.backend = old.program().backend;
  if (needs_device(old)) options.fallbacks.clear();
  // It is made off the frame, where taking a stream would change those of later workers.
  if (!options.seed.given()) options.seed = 0;
  return options;
}

/// Does all of a handover that can fail, and leaves `old` able to go on.
void get_ready(WorkerState& old, const WorkerState& next) {
  for (size_t i = 0; i < old.ports.inputs.size(); ++i) {
    if (has_other_scale(old.program().inputs[i], next.program().inputs[i]) &&
        old.ports.inputs[i].holds_image && !old.ports.inputs[i].staging.active) {
      fetch_input(old, i);
    }
  }
  if (old.program().backend != next.program().backend) leave_device(old);
}

void pass_input_on(WorkerState& old, WorkerState& next, size_t index) {
  const Port& was = old.program().inputs[index];
  const Port& port = next.program().inputs[index];
  Held& held = next.engine.input(index);
  InputPort& input = next.ports.inputs[index];
  std::swap(old.engine.input(index), held);
  std::swap(old.ports.inputs[index], input);
  Stage* const stage = input.staging.stage.get();
  const bool is_rescaled = has_other_scale(was, port);
  if (is_rescaled && input.given.type != DataType::undefined && !input.is_reread) {
    const TensorView floats(input.given.type, input.given.shape, input.float_copy.data());
    (void)guarded([&] { next.ports.store_input(index, floats, held); });
  } else if (is_rescaled && (!input.holds_image || (stage && stage->writes_real_values()))) {
    rescale_in_place(held, was, port);
  }
  if (stage) stage->follow(port);
  if (input.source < 0) return;

  const bool at_start = held.data == input.initial.data;
  if (old.options.feed_back &&
      starts_differently(old.program().model, was, next.program().model, port)) {
    std::swap(old.ports.inputs[index].initial, input.initial);
  } else if (is_rescaled) {
    rescale_in_place(input.initial, was, port);
  }
  if (at_start) held.show(input.initial);
  if (is_rescaled) held.place = {};
}

}  // namespace

Runnable& Handover::runnable(Worker& worker) { return WorkerAccess::state(worker); }
Runnable& Handover::runnable(Batcher& batcher) { return *batcher.state_; }

const std::shared_ptr<ProgramState>& Handover::program(const Worker& worker) {
  return WorkerAccess::state(worker).engine.shared_program();
}

std::vector<KeptScale> Handover::kept_scales(const Worker& worker) {
  const WorkerState& state = WorkerAccess::state(worker);
  std::vector<KeptScale> kept;
  for (size_t i = 0; i < state.ports.inputs.size(); ++i) {
    const InputPort& input = state.ports.inputs[i];
    // A state's two ends go together, so that one that passed as it is needs no conversion.
    const auto source = static_cast<size_t>(input.source);
    const bool is_state = input.source >= 0;
    const bool by_output = is_state && (state.ports.outputs[source].gives_codes ||
                                        state.ports.outputs[source].on_device);
    if (!input.gets_codes && !by_output) continue;
    keep_scale(worker.inputs()[i], kept);
    if (is_state) keep_scale(worker.outputs()[source], kept);
  }
  for (size_t i = 0; i < state.ports.outputs.size(); ++i) {
    if (state.ports.outputs[i].gives_codes) keep_scale(worker.outputs()[i], kept);
  }
  return kept;
}

std::vector<KeptScale> Handover::kept_scales(const Batcher& batcher) {
  const BatcherState& state = *batcher.state_;
  std::vector<KeptScale> kept;
  for (size_t i = 0; i < state.inputs_.size(); ++i) {
    if (state.inputs_[i].gets_codes) keep_scale(batcher.worker().inputs()[i], kept);
  }
  for (size_t i = 0; i < state.outputs_.size(); ++i) {
    if (state.outputs_[i].gives_codes) keep_scale(batcher.worker().outputs()[i], kept);
  }
  return kept;
}

bool Handover::suits(const Worker& current, const std::vector<KeptScale>& kept,
                     const Worker& next) {
  const bool suits_backend =
      current.backend() == next.backend() || can_leave_device(WorkerAccess::state(current));
  return suits_backend && (kept.empty() || changed_scales(next.model(), kept).empty());
}

Handover::Recipe<Worker> Handover::recipe(const Worker& old, bool copies_all) {
  const WorkerState& state = WorkerAccess::state(old);
  std::vector<InputRange> ranges;
  for (size_t i = 0; i < state.ports.inputs.size(); ++i) {
    const Held& held = state.engine.input(i);
    const Port& port = old.inputs()[i];
    if (held.maximum.rank() > 0) ranges.push_back({port.id, largest_shape(held, port.descriptor)});
  }
  // Of a worker that has never planned, not even the shapes need be known.
  const bool has_planned = state.stats().plans > 0;
  return [options = successor_options(state), earlier = state.preparations, has_planned,
          present = copies_all ? Preparation(state, ranges, SIZE_MAX) : Preparation(state, ranges)](
             const Context& context, const Program& program) {
    Worker next = unwrap(context.make_worker(program, options));
    for (const auto& preparation : earlier) {
      // The present one decides whether the model is refused.
      (void)guarded([&] {
        preparation->set_inputs(next);
        unwrap(next.prepare(preparation->ranges));
      });
    }
    present.set_inputs(next);
    const Status status = has_planned ? next.prepare(present.ranges) : Status();
    if (!status && present.left_out && !lacks_room(status.error())) throw NeedsInputs();
    unwrap(status);
    return next;
  };
}

Handover::Recipe<Batcher> Handover::recipe(const Batcher& old, bool) {
  const BatcherState& state = *old.state_;
  BatcherOptions options{.capacity = state.agents_.capacity(),
                         .worker = successor_options(state.worker_)};
  options.worker.feed_back = false;  // all of its state is listed below
  std::vector<Tensor> examples;
  for (size_t i = 0; i < state.inputs_.size(); ++i) {
    const BatcherState::Input& input = state.inputs_[i];
    const BindingId id = old.worker().inputs()[i].id;
    const TensorView example =
        input.role == BatcherState::Role::shared
            ? state.worker_.engine.input(i).view()
            : TensorView(input.part.type, input.part.shape, input.initial.data());
    options.inputs.push_back(
        {id, input.given_axis, examples.emplace_back(unwrap(Tensor::copy_of(example)))});
    if (input.role == BatcherState::Role::state) {
      options.state.push_back({old.worker().outputs()[input.source].id, id});
    }
  }
  return [options, examples, old_program = program(old)](const Context& context,
                                                         const Program& next) {
    BatcherOptions chosen = options;
    const std::vector<Port> ports = next.model().inputs();
    for (size_t i = 0; i < chosen.inputs.size(); ++i) {
      const Port& was = old_program->inputs[i];
      const Port& port = ports[i];
      StoredView& example = chosen.inputs[i].example;
      if (starts_differently(old_program->model, was, next.model(), port)) {
        const FeedBack& link = ModelAccess::notes(next.model()).feed_backs.at(port.id);
        example = batch_start(next.model(), link, old_program->limits);
      } else if (has_other_scale(was, port)) {
        example = rescaled(example, was.descriptor.quantization(), port.descriptor.quantization());
      }
    }
    return unwrap(context.make_batcher(next, chosen));
  };
}

void Handover::pass_on(Runnable& old, Runnable& next) {
  next.runs_started_ = old.runs_started_;
  next.place_ = std::move(old.place_);
  *next.place_ = &next;
  next.bells = std::exchange(old.bells, {});
  old.self_.reset();
}

void Handover::pass_on(WorkerState& old, WorkerState& next) {
  for (size_t i = 0; i < old.ports.inputs.size(); ++i) pass_input_on(old, next, i);
  {
    const auto lock = old.ports.outlets->lock_to_write();
    std::swap(old.ports.outputs, next.ports.outputs);
    for (size_t i = 0; i < next.ports.outputs.size(); ++i) {
      const Port& was = old.program().outputs[i];
      const Port& port = next.program().outputs[i];
      OutputPort& output = next.ports.outputs[i];
      if (has_other_scale(was, port)) rescale_in_place(output.published, was, port);
      if (output.staging.stage) output.staging.stage->follow(port);
    }
    std::swap(old.ports.outlets, next.ports.outlets);
    old.ports.outlets->worker = &old;
    next.ports.outlets->worker = &next;
  }
  std::swap(next.options, old.options);
  // A worker that has had no use for a stream of its own may need one now.
  const bool has_stream = next.options.seed.given() || old.random.seed != 0;
  next.choose_seed(next.options.seed);
  if (has_stream) next.random.seed = old.random.seed;
  next.random.position = old.random.position;
  next.finished = old.finished;
  std::swap(next.preparations, old.preparations);
  PlanPolicy& policy = next.engine.policy;
  policy.prepared_plans = policy.plans + old.engine.policy.prepared_plans;
  policy.plans += old.engine.policy.plans;
  policy.rebinds += old.engine.policy.rebinds;
  next.engine.executor().inherit(old.engine.executor());
  pass_on(static_cast<Runnable&>(old), next);

  // The next run would make this room itself, so a failure can wait until then.
  (void)guarded([&] {
    for (size_t i = 0; i < next.ports.inputs.size(); ++i) {
      // A state that was its output's very integers may now have another scale than that.
      const int source = next.ports.inputs[i].source;
      if (source < 0) continue;
      const Held& output = next.ports.outputs[static_cast<size_t>(source)].published;
      if (output.data && output.data == next.engine.input(i).data) feed_input(next, i);
    }
    make_room_for_outputs(next);
    for (size_t i = 0; i < next.ports.inputs.size(); ++i) next.cursor.start_input_stage(i);
  });
}

void Handover::swap_in(Worker& current, Worker& next) {
  get_ready(WorkerAccess::state(current), WorkerAccess::state(next));
  pass_on(WorkerAccess::state(current), WorkerAccess::state(next));
  std::swap(current, next);
}

void Handover::rescale_agents(const BatcherState& old, BatcherState& next) {
  const ProgramState& was = old.worker_.program();
  const ProgramState& is = next.worker_.program();
  const size_t records = 2 * next.row_capacity_;
  const auto rescale = [](const BatcherState::Part& part, std::byte* first, size_t stride,
                          size_t count, const Port& from, const Port& to) {
    for (size_t i = 0; i < count && has_other_scale(from, to); ++i) {
      rescale_in_place(part.type, part.shape, first + i * stride, from, to);
    }
  };
  for (size_t i = 0; i < next.inputs_.size(); ++i) {
    const BatcherState::Input& input = next.inputs_[i];
    if (input.role == BatcherState::Role::state) {
      rescale(input.part, next.record(0, 0) + input.offset, next.record_bytes_, records,
              was.inputs[i], is.inputs[i]);
    } else if (input.role == BatcherState::Role::observation) {
      rescale(input.part, input.rows[next.filling_].data(), input.part.bytes, next.waiting_.size(),
              was.inputs[i], is.inputs[i]);
    }
  }
  for (size_t i = 0; i < next.outputs_.size(); ++i) {
    const BatcherState::Output& output = next.outputs_[i];
    rescale(output.part, next.record(0, 0) + output.offset, next.record_bytes_, records,
            was.outputs[i], is.outputs[i]);
  }
}

void Handover::swap_in(Batcher& current, Batcher& next) {
  BatcherState& from = *current.state_;
  BatcherState& to = *next.state_;
  for (size_t i = 0; i < from.outputs_.size(); ++i) {
    const BatcherState::Part& was = from.outputs_[i].part;
    const BatcherState::Part& is = to.outputs_[i].part;
    if (was.type == is.type && was.shape == is.shape) continue;
    fail(ErrorCode::invalid_model, "an agent's output '{}' was {} {}, and is now {} {}",
         current.worker().outputs()[i].name, to_string(was.type), to_string(was.shape),
         to_string(is.type), to_string(is.shape));
  }
  get_ready(from.worker_, to.worker_);
  for (size_t i = 0; i < from.inputs_.size(); ++i) {
    std::swap(from.inputs_[i].rows, to.inputs_[i].rows);
    std::swap(from.inputs_[i].filled, to.inputs_[i].filled);
    to.inputs_[i].is_unset = from.inputs_[i].is_unset;
    to.inputs_[i].gets_codes = from.inputs_[i].gets_codes;
  }
  for (size_t i = 0; i < from.outputs_.size(); ++i) {
    to.outputs_[i].gives_codes = from.outputs_[i].gives_codes;
  }
  std::swap(from.agents_, to.agents_);
  std::swap(from.records_, to.records_);
  std::swap(from.waiting_, to.waiting_);
  to.filling_ = from.filling_;
  to.reading_ = from.reading_;
  rescale_agents(from, to);
  const bool has_workers_seed = from.seed_ == from.worker_.random.seed;
  pass_on(from.worker_, to.worker_);
  to.seed_ = has_workers_seed ? to.worker_.random.seed : from.seed_;
  pass_on(from, to);
  std::swap(current, next);
}

}  // namespace hunch
