#include "loading.h"

#include <chrono>

#include "base/failure.h"
#include "hunch/import_settings.h"
#include "support/temporary_folder.h"
#include "timing.h"

namespace hunch::bench {
namespace {

using SteadyClock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

/// Destroying the runner is not timed.
template <class Load>
std::unique_ptr<Runner> first_result(Load load, std::vector<double>& times) {
  const auto start = SteadyClock::now();
  std::unique_ptr<Runner> runner = load();
  runner->run();
  times.push_back(Microseconds(SteadyClock::now() - start).count());
  return runner;
}

}  // namespace

void time_loading(const Workload& workload, const Peer& onnx_runtime, double seconds, Row& row,
                  const std::function<void(const Runner&)>& check) {
  constexpr size_t least_trials = 5;
  const test::TemporaryFolder folder;
  const std::string asset = folder.path("model.hunch");
  unwrap(unwrap(apply_settings(unwrap(import_model(workload.model_path)), {})).save(asset));

  std::vector<double> ours;
  std::vector<double> theirs;
  const auto end = SteadyClock::now() + std::chrono::duration<double>(seconds);
  while (ours.size() < least_trials || SteadyClock::now() < end) {
    check(*first_result([&] { return load_with_hunch(workload, asset); }, ours));
    first_result([&] { return onnx_runtime.load(workload); }, theirs);
  }
  row.hunch = median(ours);
  row.onnx_runtime = median(theirs);
}

}  // namespace hunch::bench
