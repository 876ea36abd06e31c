#include "worker/worker_state.h"

#include "kernels/hash.h"
#include "worker/backends.h"
#include "worker/feed_back.h"
#include "worker/leave_device.h"
#include "worker/prepare.h"

namespace hunch {

WorkerState::WorkerState(std::shared_ptr<ProgramState> program, const WorkerOptions& given)
    : options(given),
      engine(std::move(program), given),
      ports(*this, engine),
      cursor(engine, ports),
      background_(*engine.program().context, cursor),
      preparation_task_(*engine.program().context) {}

WorkerState::~WorkerState() {
  cancel();
  ports.outlets->close();
}

// A model with no random layer takes no stream, so that its workers save equal states.
uint64_t WorkerState::choose_seed(Option<uint64_t> seed) {
  if (!seed.given() && program().draws_random) seed = program().context->next_seed();
  options.seed = seed;
  return random.seed = seed;
}

kernels::RandomKeys WorkerState::own_keys() const {
  return {kernels::random_bits(random.seed, random.position)};
}

void WorkerState::remember(std::shared_ptr<const Preparation> preparation) {
  preparations.push_back(std::move(preparation));
  if (std::ssize(preparations) > engine.policy.max_plans) preparations.erase(preparations.begin());
}

void WorkerState::prepare(std::span<const InputRange> ranges) {
  require_idle("prepare");
  with_fallback(true, [&] { prepare_backend(*this, ranges); });
  remember(std::make_shared<const Preparation>(*this, ranges));
}

void WorkerState::prepare_in_background(std::span<const InputRange> ranges) {
  require_idle("prepare");
  cursor.finish_planning();  // a task must not wait for another
  preparing_ = {std::make_shared<const Preparation>(*this, ranges), stats(), state_size(*this),
                replans()};
  try {
    start_preparing();
  } catch (...) {
    preparing_.reset();
    throw;
  }
  running_ = true;
  queued_ = false;
  note_start();
}

void WorkerState::start_preparing() {
  preparation_task_.start(
      [this, call = preparing_->call] { prepare_backend(*this, call->ranges); });
}

bool WorkerState::poll_preparation(bool waits) {
  if (waits) preparation_task_.wait();
  if (preparation_task_.keeps_busy()) return false;
  Status status = preparation_task_.take_status();
  if (!status && fall_back(status.error()) && (status = guarded([&] { start_preparing(); })))
    return poll_preparation(waits);
  running_ = false;
  const std::shared_ptr<const Preparation> call = std::exchange(preparing_, {})->call;
  unwrap(status);
  remember(call);
  return true;
}

void WorkerState::require_prepared(const char* action) const {
  if (preparing_)
    fail(ErrorCode::invalid_state, "cannot {} while the worker is being prepared", action);
}

void WorkerState::gather_inputs() {
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    if (ports.inputs[i].is_reread || ports.inputs[i].connection) ports.refresh_input(i);
    if (engine.input(i).type == DataType::undefined) {
      fail(ErrorCode::invalid_state, "input '{}' has not been set", program().inputs[i].name);
    }
  }
}

void WorkerState::schedule(uint64_t tag, const kernels::RandomKeys& keys) {
  require_idle("start a run");
  with_fallback(options.plan_in_frame, [&] {
    gather_inputs();
    start_new_run(tag, keys);
  });
}

void WorkerState::start_new_run(uint64_t tag, const kernels::RandomKeys& keys) {
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    if (ports.inputs[i].connection) ports.inputs[i].connection->submit_copy(engine, i);
  }
  engine.executor().random = keys;
  tag_ = tag;
  restart_run();
  for (OutputPort& output : ports.outputs) {
    if (!output.bound.empty() && output.published.data == output.bound.data()) {
      const auto lock = ports.outlets->lock_to_write();
      output.published.type = DataType::undefined;  // about to be overwritten
    }
  }
  running_ = true;
  ++runs_started_;
  note_start();
}

void WorkerState::restart_run() {
  engine.executor().profiling = options.profile;
  engine.executor().timeline.set_run(tag_, false);
  queued_ = false;
  cursor.start();
}

void WorkerState::publish() {
  const auto lock = ports.outlets->lock_to_write();
  for (size_t i = 0; i < ports.outputs.size(); ++i)
    swap(ports.outputs[i].published, engine.result(i));
  for (size_t i = 0; i < ports.inputs.size(); ++i) {
    if (ports.inputs[i].source >= 0) feed_input(*this, i);
    ports.inputs[i].staging.active &= ports.inputs[i].staging.repeats;
  }
  finished = {finished.count + 1, runs_started_, tag_};
  ++random.position;
}

bool WorkerState::advance(const SliceEnd& limit) {
  require_running();
  if (preparing_) return poll_preparation(limit.unlimited());
  const bool had_task = background_.active();
  if (had_task && !limit.unlimited() && !background_.has_ended()) return false;
  bool is_first_try = true;
  running_ = false;  // and so it stays if this throws
  running_ = with_fallback(options.plan_in_frame && !queued_, [&] {
    if (!std::exchange(is_first_try, false)) {
      restart_run();
      if (had_task && !limit.unlimited()) {
        start_task();
        return true;
      }
    } else if (had_task) {
      unwrap(background_.join());
      return false;
    }
    return !cursor.work(limit);
  });
  if (!running_) publish();
  return !running_;
}

bool WorkerState::poll() {
  require_running();
  return (in_background() || queued_) && advance({.deadline = 0});
}

void WorkerState::run_in_background(uint64_t tag) {
  require_idle("start a run");
  if (context().pool) context().pool->require_thread();
  cursor.finish_planning();  // a task must not wait for another
  schedule(tag);
  start_task();
}

void WorkerState::start_task() {
  // A task on the game's job system must not wait for others, which may be queued behind it.
  engine.executor().alone = !context().pool;
  engine.executor().timeline.set_run(tag_, true);
  background_.start(stats());
}

// Commands cannot be taken back, nor waited for: the game may complete `after` only once this has
// returned. So all that can be checked comes first, and a later error waits for the run's end.
void* WorkerState::enqueue(void* after, uint64_t tag) {
  DeviceAccess& device = engine.device();
  require_idle("start a run");
  gather_inputs();
  cursor.check_can_queue();
  try {
    if (after) device.wait_for(after);
    start_new_run(tag, own_keys());
    cursor.queue();
  } catch (...) {
    cancel();
    throw;
  }
  queued_ = true;
  return device.give_end_event();
}

void WorkerState::cancel() {
  if (preparing_) {
    preparation_task_.stop();
    preparation_task_.wait();
    preparing_.reset();
  }
  if (background_.active()) {
    background_.stop();
    (void)background_.join();  // how a cancelled run went is of no interest
  }
  engine.executor().abandon();
  running_ = false;
}

bool WorkerState::fall_back(const Error& cause) {
  const std::optional<Backend> next = next_backend(options, program().backend);
  const bool is_refusal = cause.code == ErrorCode::device || cause.code == ErrorCode::out_of_memory;
  if (!is_refusal || !next || !can_leave_device(*this)) return false;

  Engine::Parts parts;
  std::string news;
  engine.executor().abandon();
  const Status ready = guarded([&] {
    cursor.finish_planning();
    parts = engine.make_parts(engine.shared_program()->for_backend(*next), options);
    news = text("using {}: {}", to_string(*next), cause.message);
    leave_device(*this);
  });
  if (!ready) return false;
  {
    const auto lock = ports.outlets->lock_to_write();
    engine.exchange(parts);
  }
  (void)guarded([&] {
    ports.track_outputs();
    context().log(LogLevel::warning, news);
  });
  return true;
}

float WorkerState::progress() const {
  if (preparing_) return preparation_task_.progress();
  return !running_ ? 1 : background_.active() ? background_.progress() : cursor.progress();
}

WorkerStats WorkerState::stats() const {
  if (preparing_) return preparing_->stats;
  if (background_.active()) return background_.stats();
  return {finished.count, engine.policy.plans, engine.policy.rebinds,
          engine.executor().arena_bytes(), cursor.fallback_layers()};
}

}  // namespace hunch
