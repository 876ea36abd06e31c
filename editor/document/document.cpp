// A Document's model and runs.
#include "editor/document/document.h"

#include <algorithm>

namespace hunch::editor {
namespace {

/// The mean alone would be too low, since early layers' tensors tend to be far larger.
size_t typical_tensor_bytes(const Timings& timings) {
  size_t sum = 0;
  size_t largest = 0;
  for (const StepTiming& timing : timings.steps) {
    const size_t bytes = TensorView(DataType::float32, timing.step.shape, nullptr).size_bytes();
    sum += bytes;
    largest = std::max(largest, bytes);
  }
  return std::max(sum / std::max<size_t>(timings.steps.size(), 1), largest / 4);
}

}  // namespace

Document::Document(const std::function<void()>& wake) : runs_(wake), sums_(wake) {}

void Document::update() {
  runs_.poll();
  sums_.poll();
}

std::optional<Activity> Document::activity() const {
  std::optional<Activity> running = runs_.activity();
  return running ? running : sums_.activity();
}

Jobs::Failed Document::reporter() {
  return [this](const Error& error) { notice = {error.message, Notice::Tone::bad}; };
}

void Document::drop_results() {
  runs_.cancel_all();
  sums_.cancel_all();
  run_error_.clear();
  outputs_.clear();
  timings_ = {};
  timeline_ = {};
  frames_ = {};
  survey_ = {};
  seeking_nan_ = false;
  comparison_ = {};
  comparison_error_.clear();
  notice = {};
  view_is_stale_ = true;
  ++stamp_;
  ++revision_;
}

void Document::open(std::shared_ptr<const Outline> outline, bool is_reload) {
  drop_results();
  is_reload_ = is_reload && outline && subject_.outline;
  const Layer* kept = is_reload_ && selection_.layer ? outline->match(*selection_.layer) : nullptr;
  selection_ = {kept, kept && selection_.output < kept->output_count() ? selection_.output : 0};
  viewed_ = {};
  stepping_ = timeline_is_given_ = false;
  if (!is_reload_) {
    continuous_ = false;
    rival_.reset();
  }
  subject_.outline = std::move(outline);
  subject_.inputs.clear();
  stopwatch_ = std::make_shared<Stopwatch>();
}

void Document::set_inputs(std::vector<Tensor> inputs) {
  drop_results();
  subject_.inputs = std::move(inputs);
}

void Document::advance_inputs(std::vector<Tensor> inputs) {
  subject_.inputs = std::move(inputs);
  ++stamp_;
}

void Document::set_settings(const RunSettings& settings) {
  if (settings == subject_.settings) return;
  drop_results();
  if (settings.threads != subject_.settings.threads) {
    subject_.context = make_context(settings.threads, custom_layers_);
  }
  subject_.settings = settings;
  stopwatch_ = std::make_shared<Stopwatch>();
}

void Document::share_custom_layers(std::shared_ptr<CustomRegistry> registry) {
  custom_layers_ = std::move(registry);
  subject_.context = make_context(subject_.settings.threads, custom_layers_);
  stopwatch_ = std::make_shared<Stopwatch>();
}

void Document::show_timings(Timings timings) {
  subject_.typical_bytes = typical_tensor_bytes(timings);
  timings_ = std::make_shared<const Timings>(std::move(timings));
  ++revision_;
}

void Document::take(RunResult result) {
  run_error_.clear();
  outputs_ = std::move(result.outputs);
  show_timings(std::move(result.timings));
  advance_inputs(std::move(result.inputs));
}

void Document::fail_run(const Error& error) {
  run_error_ = error.message;
  continuous_ = false;
  ++revision_;
  start_survey();  // finds the layer at fault, and all that runs before it
}

void Document::run() {
  if (!can_run()) return;
  runs_.cancel(job_repeat);
  stepping_ = false;
  runs_.post(
      job_run, "Running",
      [this, subject = subject_, stopwatch = stopwatch_](EditorJob& job) -> Jobs::Finish {
        return [this, result = stopwatch->measure_afresh(subject, job)]() mutable {
          take(std::move(result));
          start_survey();
          start_comparison();
          repeat();
        };
      },
      [this](const Error& error) { fail_run(error); });
}

void Document::repeat() {
  if (!continuous_) return;
  runs_.post(
      job_repeat, "Running continuously",
      [this, subject = subject_, stopwatch = stopwatch_](EditorJob& job) -> Jobs::Finish {
        return [this, result = stopwatch->measure_more(subject, job)]() mutable {
          take(std::move(result));
          continuous_ ? repeat() : start_survey();
        };
      },
      [this](const Error& error) { fail_run(error); });
}

void Document::set_continuous(bool on) {
  continuous_ = on && can_run();
  if (!continuous_ || runs_.pending(job_run) || runs_.pending(job_repeat)) return;
  timings_ ? repeat() : run();
}

void Document::stop() {
  continuous_ = seeking_nan_ = false;
  // Otherwise the tensor on show would start a run of its own.
  view_stamp_ = stamp_;
  if (view_is_stale_ && viewed_.value && !viewed_.slot->layer().constant()) viewed_.value = nullptr;
  if (!viewed_.value && viewed_.why_not.empty()) viewed_.why_not = "The run was stopped.";
  runs_.cancel_all();
}

const Layer* Document::step_from(const Layer* layer, bool forward) const {
  const std::span<const Layer* const> layers = subject_.outline->layers();
  const auto is_computed = [&](const Layer& candidate) {
    if (!does_work(candidate) || candidate.output_count() == 0) return false;
    const Sighting* seen = survey_ ? survey_->find(candidate.output()) : nullptr;
    return !seen || seen->captured.outcome != Captured::Outcome::skipped;
  };
  const ptrdiff_t stride = forward ? 1 : -1;
  auto at = layer ? static_cast<ptrdiff_t>(subject_.outline->place_of(*layer)->position) : -1;
  for (at += stride; at >= 0 && at < std::ssize(layers); at += stride) {
    if (is_computed(*layers[static_cast<size_t>(at)])) return layers[static_cast<size_t>(at)];
  }
  return nullptr;
}

void Document::step(bool forward) {
  if (!can_run()) return;
  continuous_ = false;
  // From the selected layer, or from the start if none that does work is selected.
  const Layer* from = selection_.layer && does_work(*selection_.layer) ? selection_.layer : nullptr;
  const Layer* to = step_from(from, forward);
  if (!to) {
    notice = {forward ? "That was the last layer." : "There is no earlier layer."};
    return;
  }
  reveal(to->output());
  notice = {};
  stepping_ = true;
  ++revision_;
}

const Layer* Document::next_step() const {
  return stepping_ ? step_from(selection_.layer, true) : nullptr;
}

void Document::refresh(Traced& traced, Kind kind, double budget) {
  const bool outdated = traced.stamp != stamp_ && !runs_.pending(kind) && !runs_.pending(job_run);
  if (!can_run() || !run_error_.empty() || (!outdated && traced.budget == budget)) return;
  traced.stamp = stamp_;
  traced.budget = budget;
  runs_.post(
      kind, "Tracing",
      [&traced, budget, subject = subject_,
       stopwatch = stopwatch_](EditorJob& job) -> Jobs::Finish {
        auto trace = std::make_shared<const RunTrace>(stopwatch->trace(subject, budget, job));
        return [&traced, trace] { traced.trace = trace; };
      },
      reporter());
}

const std::shared_ptr<const RunTrace>& Document::timeline() {
  if (!timeline_is_given_) refresh(timeline_, job_trace, 0);
  return timeline_.trace;
}

const std::shared_ptr<const RunTrace>& Document::frames(double budget_seconds) {
  refresh(frames_, job_frames, budget_seconds);
  return frames_.trace;
}

bool Document::awaits_trace() const {
  return runs_.pending(job_run) || runs_.pending(job_trace) || runs_.pending(job_frames) ||
         sums_.pending(job_trace);
}

void Document::show_timeline(std::vector<TimelineSlice> slices) {
  timeline_is_given_ = true;
  if (sums_.pending(job_trace)) return;
  sums_.post(
      job_trace, "Tracing",
      [this, slices = std::move(slices), outline = subject_.outline](EditorJob&) -> Jobs::Finish {
        auto trace = std::make_shared<const RunTrace>(make_run_trace(slices, *outline));
        return [this, trace] { timeline_.trace = trace; };
      },
      reporter());
}

}  // namespace hunch::editor
