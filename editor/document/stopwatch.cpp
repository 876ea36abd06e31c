#include "editor/document/stopwatch.h"

#include <algorithm>

#include "internal.h"

namespace hunch::editor {
namespace {

using WallClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int first_runs = 100;
constexpr int fewest_runs = 9;
constexpr Seconds first_time{0.25};
constexpr Seconds time_between_results{0.1};
/// A shorter run is not worth interrupting, and times better in one piece.
constexpr double long_run_seconds = 0.2;
constexpr size_t most_traces = 5;
constexpr int most_frames = 2000;
constexpr size_t most_slices = 100'000;

}  // namespace

const Program& Stopwatch::program_for(const Subject& subject) {
  if (!program_) {
    program_ = unwrap(subject.context.compile(subject.outline->model(), subject.settings.backend));
  }
  return *program_;
}

void Stopwatch::time_one_run(EditorJob& job) {
  job.check();
  worker_->cancel();
  const auto start = WallClock::now();
  if (latest_seconds_ > 0 && latest_seconds_ < long_run_seconds) {
    unwrap(worker_->run());
  } else {
    run_to_end(*worker_, job);
  }
  latest_seconds_ = Seconds(WallClock::now() - start).count();
  history_.add(*worker_, latest_seconds_);
}

RunResult Stopwatch::result(const Subject& subject) {
  const double footprint = io::footprint_of(history_.work());
  if (!machine_ || footprint > 2 * machine_footprint_) {
    machine_ = io::measure_machine(subject.context.threads(), footprint);
    machine_footprint_ = footprint;
  }
  return {subject.inputs, outputs_, history_.summary(*subject.outline, machine_)};
}

RunResult Stopwatch::measure_afresh(const Subject& subject, EditorJob& job) {
  worker_ = make_worker(subject, program_for(subject), {.profile = true});
  history_ = {};
  latest_seconds_ = 0;
  outputs_.clear();
  job.set_stage(0, 0.5);
  time_one_run(job);
  for (const Port& port : worker_->outputs()) {
    outputs_.push_back(unwrap(Tensor::copy_of(unwrap(worker_->output(port.id)))));
  }
  job.set_stage(0.5, 1);
  const auto end = WallClock::now() + first_time;
  const auto latest_end = end + 4 * first_time;
  for (int i = 0; i < first_runs && WallClock::now() < (i < fewest_runs ? latest_end : end); ++i)
    time_one_run(job);
  return result(subject);
}

RunResult Stopwatch::measure_more(Subject subject, EditorJob& job) {
  if (!worker_ || outputs_.size() != subject.outline->outputs.size()) {
    return measure_afresh(subject, job);
  }
  const Outline& outline = *subject.outline;
  const std::vector<FeedBack> state = outline.model().feed_backs();
  const auto end = WallClock::now() + time_between_results;
  for (bool last = false; !last;) {
    for (const FeedBack& link : state) {
      subject.inputs[find_port(outline.inputs, link.input, "input")] =
          outputs_[find_port(outline.outputs, link.output, "output")];
    }
    worker_->cancel();
    bind_inputs(*worker_, subject);
    time_one_run(job);
    last = WallClock::now() >= end;
    for (size_t i = 0; i < outputs_.size() && (last || !state.empty()); ++i) {
      outputs_[i] = unwrap(Tensor::copy_of(unwrap(worker_->output(outline.outputs[i].id))));
    }
  }
  return result(subject);
}

RunTrace Stopwatch::trace(const Subject& subject, double budget, EditorJob& job) {
  // The system may interrupt any one run.
  std::vector<RunTrace> traces;
  const auto end = WallClock::now() + 2 * first_time;
  do {
    traces.push_back(trace_one_run(subject, budget, job));
  } while (traces.size() < most_traces && WallClock::now() < end);
  std::ranges::sort(traces, {}, &RunTrace::duration);
  return std::move(traces[(traces.size() - 1) / 2]);
}

RunTrace Stopwatch::trace_one_run(const Subject& subject, double budget, EditorJob& job) {
  Worker worker = make_worker(subject, program_for(subject), {.trace_slices = most_slices});
  job.set_stage(0, 0.5);
  run_to_end(worker, job);
  job.set_stage(0.5, 1);
  worker.set_profiling(true);
  bool complete = true;
  if (budget == 0) {
    run_to_end(worker, job);
  } else {
    const auto frame = std::chrono::duration_cast<std::chrono::nanoseconds>(Seconds(budget));
    unwrap(worker.schedule());
    for (int frames = 1; complete && step_frame(worker, frame) == Progress::running; ++frames) {
      job.check();
      job.report(worker.progress());
      complete = frames < most_frames;
    }
  }
  RunTrace trace = make_run_trace(unwrap(worker.timeline()), *subject.outline);
  trace.budget = budget;
  trace.complete = complete;
  return trace;
}

}  // namespace hunch::editor
