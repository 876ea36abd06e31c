#include "editor/document/timings.h"

#include <algorithm>
#include <cmath>

#include "tools/io/statistics.h"

namespace hunch::editor {

void TimingHistory::Samples::add(double value) {
  constexpr size_t most = 400;
  if (values_.size() < most) values_.emplace_back();
  values_[added_++ % most] = value;
}

std::pair<double, double> TimingHistory::Samples::percentiles_or(double otherwise) const {
  if (values_.empty()) return {otherwise, otherwise};
  std::vector<double> sorted = values_;
  return {io::percentile(sorted, 50), io::percentile(sorted, 99)};
}

bool TimingHistory::add(const Worker& worker, std::optional<double> seconds) {
  const WorkerStats stats = worker.stats();
  if (stats.runs == stats_.runs) return false;
  std::vector<StepProfile> steps = worker.profile();
  if (steps.empty() && !worker.idle()) return false;

  // A run that is under way lists only the segments that it has reached.
  bool same = steps.size() == rows_.size() || (steps.size() < rows_.size() && !worker.idle());
  for (size_t i = 0; same && i < steps.size(); ++i) {
    const StepProfile& before = rows_[i].latest;
    same = steps[i].kernel == before.kernel && steps[i].layers == before.layers &&
           steps[i].shape == before.shape && steps[i].runs >= before.runs;
  }
  same &= stats.runs > stats_.runs && stats_.runs > 0;
  stats_ = stats;
  if (!same) {
    // Other steps, so the history starts again. The counters say where from.
    rows_.clear();
    totals_ = {};
    first_run_ = stats.runs;
    const std::vector<StepWork> work = work_of_steps(worker);
    for (StepProfile& step : steps) {
      const uint64_t runs = step.runs;
      rows_.push_back({std::move(step), work[rows_.size()], runs});
      rows_.back().seconds = std::chrono::duration<double>(rows_.back().latest.last).count();
    }
    return true;
  }

  double sum = 0;
  for (size_t i = 0; i < rows_.size(); ++i) {
    Row& row = rows_[i];
    if (i < steps.size() && steps[i].runs > row.latest.runs) {
      row.passes = std::max(1.0, std::floor(static_cast<double>(steps[i].runs - row.first_runs) /
                                            static_cast<double>(stats.runs - first_run_)));
      const std::chrono::duration<double> spent = steps[i].total - row.latest.total;
      row.seconds =
          spent.count() / static_cast<double>(steps[i].runs - row.latest.runs) * row.passes;
      row.samples.add(row.seconds);
      row.latest = std::move(steps[i]);
    }
    sum += row.seconds;
  }
  totals_.add(seconds.value_or(sum));
  return true;
}

std::vector<StepWork> TimingHistory::work() const {
  std::vector<StepWork> run;
  for (const Row& row : rows_) run.emplace_back(row.work).rounds *= row.passes;
  return run;
}

Timings TimingHistory::summary(const Outline& outline,
                               const std::optional<io::MachineSpeed>& machine) const {
  Timings timings{.samples = totals_.size(), .stats = stats_, .machine = machine};
  const auto limits =
      machine ? io::limits_of(work(), *machine) : std::vector<io::StepLimit>(rows_.size());
  double sum = 0;
  for (const Row& row : rows_) {
    StepTiming step{row.latest};
    step.limit = limits[timings.steps.size()];
    step.multiply_adds = static_cast<double>(row.latest.multiply_adds) * row.passes;
    std::tie(step.median, step.p99) = row.samples.percentiles_or(row.seconds);
    for (const std::string& name : row.latest.layers) {
      const Layer* layer = outline.find_layer(name);
      if (!layer || !does_work(*layer) || std::ranges::count(step.layers, layer) > 0) continue;
      step.layers.push_back(layer);
      timings.steps_of_layer.emplace(layer, timings.steps.size());
    }
    sum += step.median;
    timings.multiply_adds += step.multiply_adds;
    timings.steps.push_back(std::move(step));
  }
  for (StepTiming& step : timings.steps) step.share = sum > 0 ? step.median / sum : 0;
  std::tie(timings.median, timings.p99) = totals_.percentiles_or(sum);
  return timings;
}

}  // namespace hunch::editor
