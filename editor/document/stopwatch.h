// Runs a model as a game would, and times it.
#pragma once

#include "editor/document/subject.h"
#include "editor/document/timings.h"
#include "editor/document/trace.h"

namespace hunch::editor {

struct RunResult {
  std::vector<Tensor> inputs;  // of the last run
  std::vector<Tensor> outputs;
  Timings timings;
};

/// Keeps the compiled model between jobs, so it serves one model and one RunSettings. Its functions
/// throw Failures.
class Stopwatch {
 public:
  /// Warms up, and repeats the run for a moment.
  RunResult measure_afresh(const Subject& subject, EditorJob& job);
  /// Adds more runs to the same timings. The model's state goes from each run to the next.
  RunResult measure_more(Subject subject, EditorJob& job);
  /// A typical warm run, in frames of `budget` seconds unless that is 0.
  RunTrace trace(const Subject& subject, double budget, EditorJob& job);

 private:
  const Program& program_for(const Subject& subject);
  void time_one_run(EditorJob& job);
  RunTrace trace_one_run(const Subject& subject, double budget, EditorJob& job);
  RunResult result(const Subject& subject);

  std::optional<Program> program_;
  std::optional<Worker> worker_;
  TimingHistory history_;
  std::optional<io::MachineSpeed> machine_;
  double machine_footprint_ = 0;  // up to which it was measured
  double latest_seconds_ = 0;     // 0 before the first run
  std::vector<Tensor> outputs_;
};

}  // namespace hunch::editor
