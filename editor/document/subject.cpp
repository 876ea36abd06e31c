#include "editor/document/subject.h"

#include "internal.h"

namespace hunch::editor {

Context make_context(int threads, std::shared_ptr<CustomRegistry> custom_layers) {
  Context context({.threads = threads});
  if (custom_layers) share_custom_layers(context, std::move(custom_layers));
  return context;
}

Worker make_worker(const Subject& subject, const Program& program, WorkerOptions options) {
  options.feed_back = false;
  options.seed = 0;  // so that all runs of a random layer agree
  Worker worker = unwrap(subject.context.make_worker(program, options));
  bind_inputs(worker, subject);
  return worker;
}

void bind_inputs(Worker& worker, const Subject& subject) {
  for (size_t i = 0; i < subject.inputs.size(); ++i) {
    unwrap(worker.bind_input(subject.outline->inputs[i].id, subject.inputs[i]));
  }
}

Progress step_frame(Worker& worker, std::chrono::nanoseconds budget) {
  const auto end = std::chrono::steady_clock::now() + budget;
  const Progress progress = unwrap(worker.step(budget));
  if (progress == Progress::running) std::this_thread::sleep_until(end);
  return progress;
}

void run_to_end(Worker& worker, EditorJob& job) {
  using namespace std::chrono_literals;
  worker.cancel();  // a cancelled job may have left a run under way
  unwrap(worker.schedule());
  while (unwrap(worker.step(50ms)) == Progress::running) {
    job.check();
    job.report(worker.progress());
    std::this_thread::sleep_for(50us);  // on a device, `step` does not wait
  }
  job.check();
}

}  // namespace hunch::editor
