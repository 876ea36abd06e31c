// The time from a file to its first result.
#include <chrono>

#include "subject.h"
#include "support/temporary_folder.h"
#include "timed/timing.h"

namespace hunch::bench {
namespace {

using std::chrono::steady_clock;

/// Destroying the runner is not timed.
template <class Load>
std::unique_ptr<Runner> first_result(Load load, std::vector<double>& microseconds) {
  const auto start = steady_clock::now();
  std::unique_ptr<Runner> runner = load();
  runner->run();
  microseconds.push_back(
      std::chrono::duration<double, std::micro>(steady_clock::now() - start).count());
  return runner;
}

std::vector<Figure> time_loading(const Subject& subject, const Peer& peer, double seconds) {
  constexpr size_t least_trials = 5;
  const test::TemporaryFolder folder;
  const std::string asset = folder.path("model.hunch");
  subject.save_asset(asset);

  std::vector<double> ours;
  std::vector<double> theirs;
  const auto end = steady_clock::now() + std::chrono::duration<double>(seconds);
  while (ours.size() < least_trials || steady_clock::now() < end) {
    subject.check(*first_result([&] { return load_with_hunch(subject.workload(), asset); }, ours));
    first_result([&] { return peer.load(subject.workload()); }, theirs);
  }
  return {{median(ours)}, {median(theirs)}, {median(theirs) / median(ours)}};
}

}  // namespace

Table measure_loading(const Options& options) {
  const std::unique_ptr<Peer> peer = open_onnx_runtime(options.venv);
  Table table(text("Median microseconds from a file to its first result. Threads: {}. "
                   "ONNX Runtime {}.",
                   options.threads, peer->version()),
              {{"Hunch"}, {"ONNX Runtime"}, {"Ratio", Column::gain}});
  for (const Entry& entry : chosen_cases(options)) {
    if (entry.name().starts_with("tfl_")) continue;
    table.add_row(entry.group, entry.name(),
                  [&] { return time_loading(Subject(options, entry), *peer, options.seconds); });
  }
  return table;
}

}  // namespace hunch::bench
