// All that decides the result of a run, and how a job runs it.
#pragma once

#include "editor/document/jobs.h"
#include "editor/document/outline.h"
#include "hunch/context.h"

namespace hunch {
class CustomRegistry;
}

namespace hunch::editor {

struct RunSettings {
  Backend backend = Backend::cpu;
  int threads = 1;

  bool operator==(const RunSettings& other) const = default;
};

/// Cheap to copy, so that each job has its own.
struct Subject {
  std::shared_ptr<const Outline> outline;
  std::vector<Tensor> inputs;  // one for each of the model's, or none yet
  RunSettings settings;
  Context context;
  /// A guess at the size of one intermediate tensor.
  size_t typical_bytes = size_t{1} << 20U;

  bool ready() const { return outline && inputs.size() == outline->inputs.size(); }
};

/// `custom_layers`, if not null, are those of a game's context.
Context make_context(int threads, std::shared_ptr<CustomRegistry> custom_layers = {});

// The rest throws Failures.

/// A worker that has the subject's inputs, and keeps no state between runs.
Worker make_worker(const Subject& subject, const Program& program, WorkerOptions options = {});
void bind_inputs(Worker& worker, const Subject& subject);

/// One frame's share of a run. If that returns early because a device is at work, waits out the
/// rest of the budget.
Progress step_frame(Worker& worker, std::chrono::nanoseconds budget);
/// A whole run, which reports its progress and ends when the job is cancelled.
void run_to_end(Worker& worker, EditorJob& job);

}  // namespace hunch::editor
