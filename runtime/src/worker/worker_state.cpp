// A worker's run: its start, its slices, its task in the background, and its end.
#include "worker/worker_state.h"

#include <algorithm>

#include "backends/gpu/backend.h"
#include "backends/gpu/submitter.h"
#include "base/failure.h"
#include "kernels/hash.h"

namespace hunch {
namespace {

/// How often a background run reports its progress.
constexpr std::chrono::milliseconds background_slice{2};

int thread_count(const ContextState& context, const WorkerOptions& options) {
  return options.threads > 0 ? std::min(options.threads, context.options.threads)
                             : context.options.threads;
}

std::unique_ptr<opencl::GpuBackend> make_target(const ProgramState& program,
                                                const WorkerOptions& options) {
  if (!program.device) return nullptr;
  auto own = std::make_unique<opencl::GpuBackend>(
      static_cast<const opencl::GpuBackend&>(*program.planner));
  own->float16_storage = options.float16_storage;
  return own;
}

}  // namespace

WorkerState::WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& options)
    : program_(std::move(program)),
      options_(options),
      target_(make_target(*program_, options)),
      policy_{program_.get(), std::max(options.max_plans, 1), options.plan_in_frame, target_.get()},
      execution_(make_execution(*program_)),
      runner_(make_runner(*program_)),
      inputs_(program_->inputs.size()),
      outputs_(program_->outputs.size()),
      outlets_(std::make_shared<Outlets>(*this, outputs_.size())) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    input_tensors_.push_back(execution_->input(i).items.data());
  }
  background_.job.function = [](void* self) {
    static_cast<WorkerState*>(self)->work_in_background();
  };
  background_.job.argument = this;
}

WorkerState::~WorkerState() {
  cancel();
  outlets_->close();
}

std::unique_ptr<Execution> WorkerState::make_execution(const ProgramState& program) {
  auto execution = std::make_unique<Execution>(program.graph, policy_);
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    execution->input(i).set_form(Cell::Form::tensor, 1);
  }
  for (size_t i = 0; i < program.outputs.size(); ++i) {
    execution->result(i).set_form(Cell::Form::tensor, 1);
  }
  return execution;
}

std::unique_ptr<Runner> WorkerState::make_runner(const ProgramState& program) const {
  return std::make_unique<Runner>(program, thread_count(context(), options_),
                                  options_.trace_slices);
}

// A model with no random layer takes no stream, so that its workers save equal states.
uint64_t WorkerState::choose_seed(Option<uint64_t> seed) {
  if (!seed.given() && program_->draws_random) seed = program_->context->next_seed();
  options_.seed = seed;
  return seed_ = seed;
}

void WorkerState::track_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outlets_->track(i, published(i), result(i));
  }
}

Plan* WorkerState::start_layers() {
  Plan* plan = nullptr;
  try {
    plan = execution_->next();
    if (plan) runner_->start(*plan, "output");
  } catch (...) {
    track_outputs();  // some may have moved before the failure
    throw;
  }
  if (plan && plan->is_last) track_outputs();
  return plan;
}

bool WorkerState::start_stage(Staging& staging, const Held& tensor, const char* name) {
  staging.latest = nullptr;
  if (!staging.active || !staging.stage) return false;
  Plan& plan = staging.stage->plan_for(tensor);
  runner_->start(plan, name);
  staging.latest = &plan;
  return true;
}

void WorkerState::check_results() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (execution_->result(i).form != Cell::Form::tensor) {
      fail(ErrorCode::unsupported, "output '{}' is a sequence", program_->outputs[i].name);
    }
    if (target_ && !result(i).place.buffer &&
        (outputs_[i].on_device || outputs_[i].staging.active)) {
      runner_->submitter()->upload(result(i));
      track_outputs();
    }
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].source < 0) continue;
    const auto source = static_cast<size_t>(inputs_[i].source);
    with_context([&] { return text("output '{}' is fed back", program_->outputs[source].name); },
                 [&] { check_input(i, result(source).type, result(source).shape); });
  }
}

bool WorkerState::start_next_plan() {
  if (phase_ == Phase::inputs) {
    while (next_port_ < inputs_.size()) {
      const size_t i = next_port_++;
      if (start_stage(inputs_[i].staging, input(i), "input")) return true;
    }
    phase_ = Phase::layers;
  }
  if (phase_ == Phase::layers) {
    if (Plan* plan = start_layers()) {
      if (plan->device && plan->device->counted_use <= uses_at_start_) {
        plan->device->counted_use = plan->last_use;
        fallback_layers_ += static_cast<int>(plan->device->fallback_layers.size());
      }
      return true;
    }
    check_results();
    phase_ = Phase::outputs;
    next_port_ = 0;
  }
  while (next_port_ < outputs_.size()) {
    const size_t i = next_port_++;
    const auto start = [&] { return start_stage(outputs_[i].staging, result(i), "output"); };
    if (!policy_.rehearsing) {
      if (start()) return true;
    } else if (const Status status = guarded([&] { start(); });
               !status && lacks_room(status.error())) {
      unwrap(status);  // other errors may be due to a size that no run will have
    }
  }
  return false;
}

void WorkerState::start_run() {
  uses_at_start_ = policy_.uses;
  policy_.passes = 0;
  phase_ = policy_.rehearsing ? Phase::layers : Phase::inputs;
  next_port_ = 0;
  runner_->alone = queued_ = false;
  refusal_ = {};
  fallback_layers_ = 0;
  for (size_t i = 0; target_ && i < outputs_.size(); ++i)
    result(i).device_only = outputs_[i].on_device;
  execution_->restart();
  start_next_plan();  // a graph has at least one
}

bool WorkerState::work_on_plans(const SliceEnd& limit) {
  Submitter* const submitter = runner_->submitter();
  while (runner_->advance(limit)) {
    // The next plan may depend on this one's results.
    const bool looks = submitter && phase_ == Phase::layers && !execution_->ends_on_device();
    if (looks && !submitter->settle(limit)) break;
    if (!start_next_plan()) return !submitter || submitter->settle(limit);
    if (limit.one_layer || limit.reached(context())) break;
  }
  return false;
}

bool WorkerState::work_on_device(const SliceEnd& limit) {
  Submitter& submitter = *runner_->submitter();
  try {
    submitter.begin_slice(limit, runner_->profiling);
    const bool done = refusal_ ? work_on_plans(limit) : submitter.settle(limit);
    if (done) unwrap(refusal_);
    submitter.end_slice();
    return done;
  } catch (...) {
    if (!limit.queues) submitter.abandon();
    throw;
  }
}

bool WorkerState::work(const SliceEnd& limit) {
  const int64_t begin = runner_->profiling ? context().now_ns() : 0;
  const bool done = target_ ? work_on_device(limit) : work_on_plans(limit);
  if (runner_->profiling) {
    runner_->timeline.add_call(begin, context().now_ns(), limit.unlimited() ? "run" : "step");
  }
  return done;
}

kernels::RandomKeys WorkerState::own_keys() const {
  return {kernels::random_bits(seed_, random_position_)};
}

void WorkerState::schedule(uint64_t tag) { schedule(tag, own_keys()); }

void WorkerState::gather_inputs() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    refresh_input(i);
    if (input(i).type == DataType::undefined) {
      fail(ErrorCode::invalid_state, "input '{}' has not been set", program_->inputs[i].name);
    }
  }
}

void WorkerState::schedule(uint64_t tag, const kernels::RandomKeys& keys) {
  require_idle("start a run");
  with_fallback(options_.plan_in_frame, [&] {
    gather_inputs();
    start_new_run(tag, keys);
  });
}

void WorkerState::start_new_run(uint64_t tag, const kernels::RandomKeys& keys) {
  for (size_t i = 0; target_ && i < inputs_.size(); ++i) copy_on_device(i);
  runner_->random = keys;
  tag_ = tag;
  restart_run();
  for (Output& output : outputs_) {
    if (!output.bound.empty() && output.published.data == output.bound.data()) {
      const auto lock = outlets_->lock_to_write();
      output.published.type = DataType::undefined;  // about to be overwritten
    }
  }
  running_ = true;
  ++runs_started_;
}

void WorkerState::restart_run() {
  for (size_t i = 0; i < outputs_.size(); ++i) result(i).external = outputs_[i].bound;
  runner_->profiling = options_.profile;
  runner_->timeline.set_run(tag_, false);
  start_run();
}

void WorkerState::publish() {
  const auto lock = outlets_->lock_to_write();
  for (size_t i = 0; i < outputs_.size(); ++i) std::swap(outputs_[i].published, result(i));
  feed_outputs_back();
  published_tag_ = tag_;
  published_run_ = runs_started_;
  ++random_position_;
  ++runs_;
}

bool WorkerState::advance(const SliceEnd& limit) {
  require_running();
  const bool had_task = background_.active;
  if (had_task && !limit.unlimited() && !background_.ended.load(std::memory_order_acquire)) {
    return false;
  }
  bool is_first_try = true;
  running_ = false;  // and so it stays if this throws
  running_ = with_fallback(options_.plan_in_frame && !queued_, [&] {
    if (!std::exchange(is_first_try, false)) {
      restart_run();
      if (had_task && !limit.unlimited()) {
        start_task();
        return true;
      }
    } else if (had_task) {
      end_background();
      unwrap(std::exchange(background_.status, {}));
      return false;
    }
    return !work(limit);
  });
  if (!running_) publish();
  return !running_;
}

bool WorkerState::poll() {
  require_running();
  return (background_.active || queued_) && advance({.deadline = 0});
}

void WorkerState::run_in_background(uint64_t tag) {
  require_idle("start a run");
  if (context().pool) context().pool->require_thread();
  schedule(tag);
  start_task();
}

void WorkerState::start_task() {
  // A host's task must not wait for others, which may be queued behind it.
  runner_->alone = !context().pool;
  runner_->timeline.set_run(tag_, true);
  background_.stats = stats();
  background_.stop = background_.ended = false;
  background_.progress = 0;
  background_.active = true;
  context().start(background_.job);
}

void WorkerState::work_in_background() {
  background_.status = guarded([&] {
    while (!background_.stop.load(std::memory_order_relaxed)) {
      if (work({context().deadline_after(background_slice), false, &background_.stop})) return;
      background_.progress.store(measure_progress(), std::memory_order_relaxed);
    }
  });
  background_.ended.store(true, std::memory_order_release);
}

void WorkerState::end_background() {
  context().wait(background_.job);
  background_.active = running_ = false;
}

void WorkerState::cancel() {
  if (background_.active) {
    background_.stop = true;
    end_background();
  }
  if (target_) runner_->submitter()->abandon();
  running_ = false;
}

float WorkerState::measure_progress() const {
  if (phase_ != Phase::layers) return phase_ == Phase::inputs ? 0 : 1;
  const auto [begin, end] = execution_->span();
  return static_cast<float>(begin + (end - begin) * runner_->progress());
}

float WorkerState::progress() const {
  if (!running_) return 1;
  if (!background_.active) return measure_progress();
  return background_.ended ? 1 : background_.progress.load();
}

WorkerStats WorkerState::stats() const {
  if (background_.active) return background_.stats;
  return {runs_, policy_.plans, policy_.rebinds, runner_->arena_bytes(), fallback_layers_};
}

void WorkerState::set_profiling(bool on) {
  options_.profile = on;
  if (!background_.active) runner_->profiling = on;
}

const Timeline& WorkerState::timeline() const {
  if (background_.active) require_idle("export the trace");
  return runner_->timeline;
}

std::vector<const Plan*> WorkerState::latest_plans() const {
  std::vector<const Plan*> plans;
  execution_->collect_plans(uses_at_start_, plans);
  std::ranges::sort(plans, {}, &Plan::last_use);
  return plans;
}

std::vector<StepProfile> WorkerState::profile() const {
  if (background_.active) return {};
  std::vector<const Plan*> plans;
  for (const Input& port : inputs_) {
    if (port.staging.latest) plans.push_back(port.staging.latest);
  }
  const auto input_plans = std::ssize(plans);
  std::ranges::copy(latest_plans(), std::back_inserter(plans));
  for (const Output& port : outputs_) {
    if (port.staging.latest) plans.push_back(port.staging.latest);
  }
  std::vector<StepProfile> steps;
  for (ptrdiff_t position = 0; const Plan* plan : plans) {
    const char* edge = position++ < input_plans ? "Input" : "Output";
    for (size_t i = 0; const StepInfo& info : plan->info) {
      const bool fallback = plan->steps[i++].kernel && target_;
      if (info.kernel.empty()) continue;
      StepProfile& step = steps.emplace_back(StepProfile{
          info.kernel,
          info.layers.empty() ? (info.kernel == "upload" ? "Input" : edge) : info.layers[0]->type(),
          {},
          info.shape,
          info.multiply_adds,
          info.runs,
          std::chrono::nanoseconds(info.total_ns),
          std::chrono::nanoseconds(info.last_ns),
          fallback ? Backend::cpu : program_->backend,
          info.arena_bytes});
      for (const Layer* layer : info.layers) {
        step.layers.push_back(layer->name());
        step.layers.insert(step.layers.end(), layer->absorbed().begin(), layer->absorbed().end());
      }
    }
  }
  return steps;
}

}  // namespace hunch
