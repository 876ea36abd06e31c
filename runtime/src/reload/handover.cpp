#include "reload/handover.h"

#include <algorithm>

#include "base/failure.h"
#include "frame/batcher_state.h"
#include "frame/submitter.h"
#include "graph/model_access.h"
#include "graph/notes.h"

namespace hunch {
namespace {

/// Whether the new model starts the state `input` from another value than the old one.
bool starts_differently(const Model& old, const Model& next, BindingId input) {
  const auto& old_links = ModelAccess::notes(old).feed_backs;
  if (!old_links.contains(input)) return false;
  const Tensor& a = old_links.at(input).initial;
  const Tensor& b = ModelAccess::notes(next).feed_backs.at(input).initial;
  return a.data_type() != b.data_type() || a.shape() != b.shape() ||
         !std::ranges::equal(a.bytes(), b.bytes());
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

}  // namespace

Runnable& Handover::runnable(Worker& worker) { return WorkerAccess::state(worker); }
Runnable& Handover::runnable(Batcher& batcher) { return *batcher.state_; }

const std::shared_ptr<ProgramState>& Handover::program(const Worker& worker) {
  return WorkerAccess::state(worker).shared_program();
}

Handover::Recipe<Worker> Handover::recipe(const Worker& old) {
  const WorkerState& state = WorkerAccess::state(old);
  std::vector<std::pair<BindingId, Tensor>> examples;
  std::vector<InputRange> ranges;
  for (size_t i = 0; i < state.inputs_.size(); ++i) {
    const Held& held = state.input(i);
    const Port& port = old.inputs()[i];
    if (held.maximum.rank() > 0) ranges.push_back({port.id, largest_shape(held, port.descriptor)});
    if (held.type == DataType::undefined) continue;
    // An image is not there yet, or is being written; the device would have to be waited for.
    const bool unread = state.inputs_[i].staging.active || held.device_only;
    examples.emplace_back(port.id, unwrap(unread ? Tensor::zeros(held.type, held.shape)
                                                 : Tensor::copy_of(held.view())));
  }
  // Of a worker that has never planned, not even the shapes need be known.
  const bool has_planned = state.stats().plans > 0;
  return [options = state.options_, examples = std::move(examples), ranges, has_planned](
             const Context& context, const Program& program) {
    Worker next = unwrap(context.make_worker(program, options));
    for (const auto& [id, value] : examples) unwrap(next.set_input(id, value));
    if (has_planned) unwrap(next.prepare(ranges));
    return next;
  };
}

Handover::Recipe<Batcher> Handover::recipe(const Batcher& old) {
  const BatcherState& state = *old.state_;
  BatcherOptions options{.capacity = state.agents_.capacity(), .worker = state.worker_.options_};
  options.worker.feed_back = false;  // all of its state is listed below
  std::vector<Tensor> examples;
  for (size_t i = 0; i < state.inputs_.size(); ++i) {
    const BatcherState::Input& input = state.inputs_[i];
    const BindingId id = old.worker().inputs()[i].id;
    const TensorView example =
        input.role == BatcherState::Role::shared
            ? state.worker_.input(i).view()
            : TensorView(input.part.type, input.part.shape, input.initial.data());
    options.inputs.push_back(
        {id, input.given_axis, examples.emplace_back(unwrap(Tensor::copy_of(example)))});
    if (input.role == BatcherState::Role::state) {
      options.state.push_back({old.worker().outputs()[input.source].id, id});
    }
  }
  return
      [options, examples, old_program = program(old)](const Context& context, const Program& next) {
        BatcherOptions chosen = options;
        for (const FeedBack& link : next.model().feed_backs()) {
          if (!starts_differently(old_program->model, next.model(), link.input)) continue;
          chosen.inputs[find_port(old_program->inputs, link.input, "input")].example = link.initial;
        }
        return unwrap(context.make_batcher(next, chosen));
      };
}

void Handover::pass_on(Runnable& old, Runnable& next) {
  next.runs_started_ = old.runs_started_;
  next.place_ = std::move(old.place_);
  *next.place_ = &next;
  old.self_.reset();
}

void Handover::pass_on(WorkerState& old, WorkerState& next) {
  for (size_t i = 0; i < old.inputs_.size(); ++i) {
    std::swap(old.input(i), next.input(i));
    std::swap(old.inputs_[i], next.inputs_[i]);
    const BindingId id = old.program_->inputs[i].id;
    if (!old.options_.feed_back ||
        !starts_differently(old.program_->model, next.program_->model, id)) {
      continue;
    }
    const bool at_start = next.input(i).data == next.inputs_[i].initial.data;
    std::swap(old.inputs_[i].initial, next.inputs_[i].initial);
    if (at_start) next.input(i).show(next.inputs_[i].initial);
  }
  std::swap(old.outputs_, next.outputs_);
  next.options_ = old.options_;
  next.seed_ = old.seed_;
  next.random_position_ = old.random_position_;
  next.runs_ = old.runs_;
  next.published_tag_ = old.published_tag_;
  next.published_run_ = old.published_run_;
  next.prepared_plans_ = next.policy_.plans + old.prepared_plans_;
  next.policy_.plans += old.policy_.plans;
  next.policy_.rebinds += old.policy_.rebinds;
  if (next.target_) next.runner_.submitter()->inherit_event(*old.runner_.submitter());
  pass_on(static_cast<Runnable&>(old), next);

  // The next run would make this room itself, so a failure can wait until then.
  (void)guarded([&] {
    next.make_room_for_outputs();
    for (size_t i = 0; i < next.inputs_.size(); ++i) {
      next.start_stage(next.inputs_[i].staging, next.input(i), "input");
    }
  });
}

void Handover::swap_in(Worker& current, Worker& next) {
  pass_on(WorkerAccess::state(current), WorkerAccess::state(next));
  std::swap(current, next);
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
  for (size_t i = 0; i < from.inputs_.size(); ++i) {
    std::swap(from.inputs_[i].rows, to.inputs_[i].rows);
    std::swap(from.inputs_[i].filled, to.inputs_[i].filled);
  }
  std::swap(from.agents_, to.agents_);
  std::swap(from.records_, to.records_);
  std::swap(from.waiting_, to.waiting_);
  to.filling_ = from.filling_;
  to.reading_ = from.reading_;
  to.seed_ = from.seed_;
  pass_on(from.worker_, to.worker_);
  pass_on(from, to);
  std::swap(current, next);
}

}  // namespace hunch
