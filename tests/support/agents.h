// Compares what agents get from a Batcher with what each gets alone from a Worker.
#pragma once

#include "hunch/batcher.h"
#include "support/net.h"

namespace hunch::test {

/// The same model, whose inputs each have one more axis in front, named "n", that it squeezes.
Model with_batch_axis(const Model& model);

struct CrowdReport {
  /// What the log gives as the cause if the agents ran in turn, and else nothing.
  std::string turns;
  /// Of the run with all agents, as `kernels_of` gives them.
  std::string kernels;
  /// How many plans the runs had to make.
  uint64_t late_plans = 0;
};

/// Runs all `agents`, then ever fewer, in another order. The first one's inputs are the examples.
/// Throws if an agent's output is not a worker's, within `tolerance` of its largest value.
CrowdReport run_crowd(const Model& model, const std::vector<Inputs>& agents, Backend backend,
                      double tolerance = 0, const Inputs& shared = {});

}  // namespace hunch::test
