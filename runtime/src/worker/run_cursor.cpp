#include "worker/run_cursor.h"

#include <algorithm>

#include "base/failure.h"
#include "graph/describe.h"

namespace hunch {

Plan* RunCursor::start_layers() {
  Plan* plan = nullptr;
  try {
    plan = engine_.plans().next();
    if (plan) engine_.executor().start(*plan, "output", engine_.policy.chores);
  } catch (...) {
    ports_.track_outputs();  // some may have moved before the failure
    throw;
  }
  if (plan && plan->is_last) ports_.track_outputs();
  return plan;
}

bool RunCursor::start_stage(Staging& staging, const Held& tensor, const char* name) {
  staging.latest = nullptr;
  if (!staging.active || !staging.stage) return false;
  Plan& plan = staging.stage->plan_for(tensor);
  engine_.executor().start(plan, name, engine_.policy.chores);
  staging.latest = &plan;
  return true;
}

void RunCursor::check_results() {
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    if (engine_.plans().result(i).form != Cell::Form::tensor) {
      fail(ErrorCode::unsupported, "output '{}' is a sequence", engine_.program().outputs[i].name);
    }
    if (!engine_.result(i).place.buffer &&
        (ports_.outputs[i].on_device || ports_.outputs[i].staging.active)) {
      engine_.executor().upload(engine_.result(i));
      ports_.track_outputs();
    }
  }
  for (size_t i = 0; i < ports_.inputs.size(); ++i) {
    if (ports_.inputs[i].source < 0) continue;
    const auto source = static_cast<size_t>(ports_.inputs[i].source);
    with_context(
        [&] { return text("output '{}' is fed back", engine_.program().outputs[source].name); },
        [&] { ports_.check_input(i, engine_.result(source).type, engine_.result(source).shape); });
  }
}

bool RunCursor::start_next_plan() {
  if (phase_ == Phase::inputs) {
    while (next_port_ < ports_.inputs.size()) {
      const size_t i = next_port_++;
      if (start_stage(ports_.inputs[i].staging, engine_.input(i), "input")) return true;
    }
    phase_ = Phase::layers;
  }
  if (phase_ == Phase::layers) {
    if (Plan* plan = start_layers()) {
      if (!plan->fallback_layers.empty() && plan->counted_use <= uses_at_start_) {
        plan->counted_use = plan->last_use;
        fallback_layers_ += static_cast<int>(plan->fallback_layers.size());
      }
      return true;
    }
    if ((is_waiting_ = engine_.policy.is_waiting())) return true;
    check_results();
    phase_ = Phase::outputs;
    next_port_ = 0;
  }
  while (next_port_ < ports_.outputs.size()) {
    const size_t i = next_port_++;
    const auto start = [&] {
      return start_stage(ports_.outputs[i].staging, engine_.result(i), "output");
    };
    if (!engine_.policy.rehearsing) {
      if (start()) return true;
    } else if (const Status status = guarded([&] { start(); });
               !status && lacks_room(status.error())) {
      unwrap(status);  // other errors may be due to a size that no run will have
    }
  }
  return false;
}

void RunCursor::forget_waiting() {
  PlanPolicy& policy = engine_.policy;
  policy.chores.clear();
  policy.wanted = nullptr;
  if (!policy.refusal) policy.refusal = {};
  policy.defers = is_waiting_ = false;
  planning_.start_run();
}

void RunCursor::start() {
  PlanPolicy& policy = engine_.policy;
  uses_at_start_ = policy.uses;
  policy.passes = 0;
  phase_ = policy.rehearsing ? Phase::layers : Phase::inputs;
  next_port_ = 0;
  engine_.executor().alone = false;
  if (!refusal_) refusal_ = {};
  fallback_layers_ = 0;
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    engine_.result(i).device_only = ports_.outputs[i].on_device;
    engine_.result(i).external =
        policy.rehearsing ? std::span<std::byte>() : ports_.outputs[i].bound;
  }
  engine_.plans().restart();
  forget_waiting();
  policy.defers = !policy.rehearsing;
  is_waiting_ = planning_.is_planning();
  if (!is_waiting_) start_next_plan();  // a graph has at least one
}

bool RunCursor::start_input_stage(size_t index) {
  phase_ = Phase::outputs;
  next_port_ = ports_.outputs.size();
  if (!refusal_) refusal_ = {};
  forget_waiting();
  return start_stage(ports_.inputs[index].staging, engine_.input(index), "input");
}

bool RunCursor::get_ready(const SliceEnd& limit) {
  PlanPolicy& policy = engine_.policy;
  Chores& chores = policy.chores;
  const Host& host = *engine_.program().context;
  // A slice that may block is not in a frame, or has been given all the time that it needs.
  const bool in_frame = limit.timed() && !limit.may_wait();
  // What follows, be it a tile or another piece, does not ask whether there is time for it.
  const auto is_late = [&] { return limit.left_ns(host) <= 30'000; };
  while (true) {
    policy.defers = in_frame;
    if (!limit.timed()) chores.finish();
    while (!chores.empty()) {
      chores.do_piece();
      if (is_late()) return false;
    }
    if (!chores.spent.empty() && !in_frame) chores.spent.clear();
    if (!chores.spent.empty() && !is_waiting_) planning_.free_spent();
    if (!is_waiting_) return true;
    if (awaits_plan() && !in_frame) planning_.finish();
    if (awaits_plan() && in_frame && !planning_.await(limit)) return false;
    policy.wanted = nullptr;
    is_waiting_ = false;
    start_next_plan();
    if (is_late()) return false;
  }
}

bool RunCursor::work_on_plans(const SliceEnd& limit) {
  Executor& executor = engine_.executor();
  PlanPolicy& policy = engine_.policy;
  // Plans are deferred in any case, so that `get_ready` alone decides where they are made.
  const auto is_ready = [&] {
    const bool ready =
        (!is_waiting_ && policy.chores.empty() && policy.chores.spent.empty()) || get_ready(limit);
    policy.defers = true;
    return ready;
  };
  while (is_ready() && executor.advance(limit)) {
    // The next plan may depend on this one's results.
    const bool is_midway = phase_ == Phase::layers && !engine_.plans().writes_results();
    if (is_midway && !executor.settle(limit)) break;
    if (!start_next_plan()) return executor.settle(limit);
    if (limit.one_layer || limit.reached(*engine_.program().context)) break;
  }
  return false;
}

bool RunCursor::work(const SliceEnd& limit) {
  Executor& executor = engine_.executor();
  const Host& host = *engine_.program().context;
  const int64_t begin = executor.profiling ? host.now_ns() : 0;
  bool done = false;
  try {
    executor.begin_slice(limit);
    done = refusal_ ? work_on_plans(limit) : executor.settle(limit);
    if (done) unwrap(refusal_);
    executor.end_slice();
  } catch (...) {
    if (!limit.queues) executor.abandon();
    throw;
  }
  if (executor.profiling) {
    executor.timeline.add_call(begin, host.now_ns(), limit.unlimited() ? "run" : "step");
  }
  return done;
}

void RunCursor::queue() {
  constexpr SliceEnd whole{.queues = true};
  refusal_ = guarded([&] { work(whole); });
  if (!refusal_) engine_.executor().settle(whole);
}

void RunCursor::check_can_queue() {
  forget_waiting();
  finish_planning();
  for (size_t i = 0; i < ports_.outputs.size(); ++i)
    engine_.result(i).external = ports_.outputs[i].bound;
  engine_.plans().restart();
  Plan& plan = *start_layers();
  if (!engine_.plans().writes_results() || !plan.fallback_layers.empty()) {
    const Layer* cause = nullptr;
    if (!plan.is_last) cause = engine_.program().graph.layers[static_cast<size_t>(plan.end)];
    if (!plan.fallback_layers.empty()) cause = plan.fallback_layers[0];
    fail(ErrorCode::unsupported, "the run cannot be queued whole, since {} needs the CPU; use step",
         cause ? describe(*cause) : "the size of an output");
  }
  check_results();
  const auto check_stage = [](const Staging& staging, const Held& tensor, const Port& port) {
    if (!staging.active) return;
    require_supported(
        !staging.stage->needs_host(),
        "the run cannot be queued whole, since the image of '{}' is in the CPU's memory; use "
        "step",
        port.name);
    staging.stage->plan_for(tensor);
  };
  for (size_t i = 0; i < ports_.inputs.size(); ++i) {
    check_stage(ports_.inputs[i].staging, engine_.input(i), engine_.program().inputs[i]);
  }
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    check_stage(ports_.outputs[i].staging, engine_.result(i), engine_.program().outputs[i]);
  }
}

float RunCursor::progress() const {
  if (phase_ != Phase::layers) return phase_ == Phase::inputs ? 0 : 1;
  const auto [begin, end] = engine_.plans().span();
  if (is_waiting_) return static_cast<float>(end);
  return static_cast<float>(begin + (end - begin) * engine_.executor().progress());
}

std::vector<const Plan*> RunCursor::latest_plans() const {
  std::vector<const Plan*> plans;
  engine_.plans().collect_plans(uses_at_start_, plans);
  std::ranges::sort(plans, {}, &Plan::last_use);
  return plans;
}

}  // namespace hunch
