// What ./dev bench measures on the CPU. Each function throws only if it cannot start.
#pragma once

#include "table.h"

namespace hunch::bench {

/// Which cases are measured. ./dev makes the large ones and the zoo beforehand.
enum class CaseSet { usual, large, zoo, sweep };

struct Options {
  CaseSet set = CaseSet::usual;
  std::string seeds;   // of the sweep: a number, or a range such as 1-5
  std::string models;  // the folder of cases, or the one in which the sweep keeps its own
  std::string venv;    // the Python environment that has the peers' wheels
  /// A case runs if its name contains one of these, or its class is one. Empty: all run.
  std::vector<std::string> filters;
  std::vector<std::string> without;  // peers, by their names in `peer_kinds`
  int threads = 1;
  double seconds = 1.5;       // for each case
  bool cold = false;          // the processor's caches are evicted before each run
  bool hides_avx512 = false;  // from every engine in this process
};

/// A whole run, against the peers.
Table measure_runs(const Options& options);
/// A whole run on `options.threads`, or on two if that is one, against Hunch's own on one.
Table measure_speed_up(const Options& options);
/// From a file to its first result: Hunch's from an asset, ONNX Runtime's from the source.
Table measure_loading(const Options& options);
/// Peak memory against the peers', and the arena against the tensors alive at once.
Table measure_memory(const Options& options);
/// How far steps pass their budgets, in warm runs, in first ones and around a hot reload.
Table measure_budgets(const Options& options);
/// What sizes inside a prepared range cost, in the zoo with dynamic sizes.
Table measure_sizes(const Options& options);
/// The memory of three workers of models of 200 MB.
Table measure_sharing(const Options& options);
/// What ten times the layers, batch or pixels cost.
Table measure_scaling(const Options& options);

}  // namespace hunch::bench
