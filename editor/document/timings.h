// The times of a worker's steps over its latest runs.
#pragma once

#include "editor/document/outline.h"
#include "hunch/worker.h"
#include "tools/io/nearness.h"

namespace hunch::editor {

/// Times are in seconds, for one run: all the passes of a loop count together.
struct StepTiming {
  StepProfile step;
  /// Those of `step.layers` that do work; the first is the one that it is named after.
  std::vector<const Layer*> layers;
  double multiply_adds = 0;
  double median = 0;
  double p99 = 0;
  double share = 0;  // of the sum of the medians
  io::StepLimit limit{};

  std::string_view title() const { return layers.empty() ? step.type : title_of(*layers[0]); }
  double flops() const { return median > 0 ? 2 * multiply_adds / median : 0; }
  double nearness() const { return limit.nearness(median); }
};

struct Timings {
  std::vector<StepTiming> steps;  // in the order of the run
  std::unordered_multimap<const Layer*, size_t> steps_of_layer;
  size_t samples = 0;
  double median = 0;
  double p99 = 0;
  double multiply_adds = 0;
  WorkerStats stats;
  /// Nothing for a game's own worker, beside which the machine is not measured.
  std::optional<io::MachineSpeed> machine{};
};

class TimingHistory {
 public:
  /// Takes in the runs that `worker` has finished since the last call, and returns whether there
  /// were any. Without `seconds`, a run's time is the sum of its steps'.
  bool add(const Worker& worker, std::optional<double> seconds = {});
  /// How many runs the summary is of.
  size_t size() const { return totals_.size(); }
  /// Of each step, in one run.
  std::vector<StepWork> work() const;
  /// The steps have limits only with a `machine`.
  Timings summary(const Outline& outline,
                  const std::optional<io::MachineSpeed>& machine = {}) const;

 private:
  /// The latest values.
  class Samples {
   public:
    void add(double value);
    size_t size() const { return values_.size(); }
    /// By nearest rank: the median and the 99th percentile. With no values, both are `otherwise`.
    std::pair<double, double> percentiles_or(double otherwise) const;

   private:
    std::vector<double> values_;
    size_t added_ = 0;
  };
  struct Row {
    StepProfile latest;
    StepWork work;
    uint64_t first_runs = 0;  // `latest.runs` when the history began
    double passes = 1;        // in one run
    double seconds = 0;
    Samples samples;
  };

  std::vector<Row> rows_;
  Samples totals_;
  WorkerStats stats_;
  uint64_t first_run_ = 0;
};

}  // namespace hunch::editor
