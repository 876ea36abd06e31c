#include "worker/rehearsal.h"

#include <algorithm>
#include <cmath>

#include "base/checkpoint.h"
#include "worker/explorer.h"

namespace hunch {
namespace {

using namespace std::chrono_literals;

/// Branches can multiply, and each route takes a whole run.
constexpr int most_routes = 16;
/// A count at its maximum may be far more than any run will have.
constexpr auto longest_guess = 1s;

/// False if the run was given up after `patience`.
bool run_once(WorkerState& worker, std::chrono::nanoseconds patience) {
  const Host& host = worker.context();
  {
    const Stretch planning(0, 0.7);
    worker.cursor.start();
  }
  if (patience == patience.max() && !is_watched()) return worker.cursor.work({});
  const Stretch running(0.7, 1);
  const std::atomic<bool> never = false;
  const int64_t end = host.deadline_after(patience);
  const Result<bool> done = guarded([&] {
    while (!worker.cursor.work({host.deadline_after(2ms), false, &never})) {
      checkpoint(worker.cursor.progress());
      if (host.now_ns() >= end) return false;
    }
    return true;
  });
  if (!done || !*done) worker.engine.executor().abandon();
  return unwrap(done);
}

class Rehearsal {
 public:
  explicit Rehearsal(WorkerState& worker) : worker_(worker), explorer_(worker.engine.plans()) {
    worker.engine.policy.explorer = &explorer_;
  }
  ~Rehearsal() {
    explorer_.follow({});
    worker_.engine.policy.explorer = nullptr;
  }

  void run_as_given() {
    explorer_.follow({});
    for (int runs = worker_.engine.executor().warm_up_runs(); runs > 0; --runs)
      run_once(worker_, std::chrono::nanoseconds::max());
  }

  /// Raises each size that the data decided until the outputs that follow it reach their bounds.
  void reach(std::span<const OutputBound> bounds) {
    Route route;
    const std::vector<double> wanted = extents(bounds, true);
    std::vector<double> reached = extents(bounds, false);
    for (const Detour& size : std::vector(explorer_.free_sizes)) {
      route.push_back(size);
      // An extent is taken to be in proportion to the size at first, and then linear in it.
      auto value = static_cast<double>(size.from);
      std::vector<double> slopes = reached;
      for (double& slope : slopes) slope = value > 0 && slope > 0 ? slope / value : HUGE_VAL;
      route.back().to = size.from;
      for (int tries = 0; tries < 4; ++tries) {
        double rise = 0;
        for (size_t i = 0; i < wanted.size(); ++i) {
          if (slopes[i] > 0 && reached[i] < wanted[i])
            rise = std::max({rise, 1.0, std::ceil((wanted[i] - reached[i]) / slopes[i])});
        }
        if (rise == 0 || value + rise > INT32_MAX) break;
        Route tried = route;
        tried.back().to = static_cast<int64_t>(value += rise);
        if (!follow(tried, std::chrono::nanoseconds::max())) break;
        const std::vector<double> found = extents(bounds, false);
        for (size_t i = 0; i < wanted.size(); ++i) slopes[i] = (found[i] - reached[i]) / rise;
        if (std::exchange(reached, found) != found) route = tried;
      }
    }
  }

  void follow_open_routes() {
    for (int i = 0; i < most_routes && !explorer_.open_routes.empty(); ++i) {
      Route route = std::move(explorer_.open_routes.front());
      explorer_.open_routes.pop_front();
      // What does not fit in memory fails the run that needs it, if there ever is one.
      (void)guarded([&] { follow(std::move(route), longest_guess); });
      checkpoint();
    }
  }

  bool has_strayed() const { return has_strayed_; }

 private:
  /// Made-up values need not suit the model, so only a lack of memory is an error.
  bool follow(Route route, std::chrono::nanoseconds patience) {
    explorer_.follow(std::move(route));
    has_strayed_ = true;
    const Result<bool> done = guarded([&] { return run_once(worker_, patience); });
    if (!done && lacks_room(done.error())) unwrap(done);
    return done && *done;
  }

  /// Of all the bounds in a row, or of the results that they are for.
  std::vector<double> extents(std::span<const OutputBound> bounds, bool of_bounds) const {
    std::vector<double> all;
    for (const auto& [output, maximum] : bounds) {
      const Shape& shape = of_bounds ? maximum : worker_.engine.result(output).shape;
      require_argument(
          shape.rank() == maximum.rank(), "output '{}' is {}, so {} is no range for it",
          worker_.program().outputs[output].name, to_string(shape), to_string(maximum));
      all.insert(all.end(), shape.begin(), shape.end());
    }
    return all;
  }

  WorkerState& worker_;
  Explorer explorer_;
  bool has_strayed_ = false;
};

}  // namespace

void outside_frame(WorkerState& worker, const std::function<void()>& body) {
  Engine& engine = worker.engine;
  worker.cursor.finish_planning();
  const uint64_t plans = engine.policy.plans;
  engine.policy.may_plan = engine.policy.rehearsing = true;
  engine.executor().profiling = false;
  engine.executor().random = {};
  const Status status = guarded(body);
  engine.policy.rehearsing = false;
  engine.policy.may_plan = worker.options.plan_in_frame;
  engine.policy.prepared_plans += engine.policy.plans - plans;
  unwrap(status);
}

void run_aside(WorkerState& worker, std::span<const OutputBound> bounds) {
  outside_frame(worker, [&] {
    Rehearsal rehearsal(worker);
    {
      const Stretch first(0, 0.9);
      rehearsal.run_as_given();
    }
    const Stretch others(0.9, 1);
    rehearsal.reach(bounds);
    rehearsal.follow_open_routes();
    if (rehearsal.has_strayed()) rehearsal.run_as_given();
  });
}

}  // namespace hunch
