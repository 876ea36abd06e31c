// A case, opened for measuring.
#pragma once

#include "benchmark.h"
#include "benchmark_set.h"
#include "timed/engine.h"
#include "tools/io/cases.h"

namespace hunch::bench {

/// Those that `options` asks for.
std::vector<Entry> chosen_cases(const Options& options);

/// The peers' columns, in the order of `peer_kinds`.
void add_peer_columns(std::vector<Column>& columns);

class Subject {
 public:
  /// Runs Hunch once, and checks its result.
  Subject(const Options& options, const Entry& entry);

  const Workload& workload() const { return workload_; }
  /// Imports the model, as a game's build would.
  void save_asset(const std::string& path) const;

  /// How the last run of `runner` went wrong, if it did.
  std::optional<std::string> find_wrong_output(const Runner& runner) const;
  /// Throws if the last run went wrong.
  void check(const Runner& hunch) const;

 private:
  io::Case files_;
  Workload workload_;
  std::vector<NamedTensor> expected_;
};

}  // namespace hunch::bench
