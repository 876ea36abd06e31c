#include "tools/io/nearness.h"

#include <algorithm>

namespace hunch::io {

double footprint_of(std::span<const StepWork> run) {
  double weights = 0;
  double largest = 0;
  for (const StepWork& step : run) {
    weights += step.weight_bytes;
    largest = std::max(largest, step.bytes - step.weight_bytes);
  }
  return weights + largest;
}

std::vector<StepLimit> limits_of(std::span<const StepWork> run, const MachineSpeed& machine) {
  // However few a step's weights are, the rest of the run has pushed them out of the nearer caches.
  const double weight_bandwidth = machine.bandwidth_for(footprint_of(run));
  std::vector<StepLimit> limits;
  for (const StepWork& step : run) {
    const double arithmetic = step.rounds * step.operations / machine.operations_per_second;
    const double memory = std::max(step.rounds * step.bytes / machine.bandwidth_for(step.bytes),
                                   step.weight_bytes / weight_bandwidth);
    limits.push_back({std::max(arithmetic, memory), memory > arithmetic});
  }
  return limits;
}

}  // namespace hunch::io
