// How well steps keep their budgets, by the thread's own clock.
#include <ctime>
#include <thread>

#include "hunch/hot_reload.h"
#include "subject.h"
#include "support/temporary_folder.h"

namespace hunch::bench {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

constexpr microseconds budgets[] = {250us, 1000us};
constexpr double allowed_overrun = 50;
/// An interrupt lengthens a step in one try, and a fault of Hunch's in every one.
constexpr int tries = 4;

/// Of the calling thread's time, in microseconds.
template <class Body>
double thread_time(const Body& body) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  const auto start = now();
  body();
  return std::chrono::duration<double, std::micro>(now() - start).count();
}

struct Tally {
  int64_t steps = 0;
  int64_t late = 0;
};

class Trial {
 public:
  Trial(const Options& options, const Subject& subject, Tally& tally)
      : inputs_(subject.workload().inputs), tally_(tally), context_({.threads = options.threads}) {
    subject.save_asset(asset_);
  }

  std::vector<Figure> measure() {
    Worker worker = new_worker();
    unwrap(worker.prepare());
    const double warm = worst_in_every_try([&](auto budget) { return overrun(worker, budget); });
    const double first = worst_in_every_try([&](auto budget) {
      Worker unprepared = new_worker();
      return std::max(overrun(unprepared, budget), overrun(unprepared, budget));
    });
    const auto [tile, kernel] = longest_tile(worker);
    const Figure cost{slicing_cost(worker)};
    const double reloaded = worst_in_every_try([&](auto budget) { return reload(worker, budget); });
    return {{std::max({warm, first, reloaded})},
            {warm},
            {first},
            {reloaded},
            cost,
            {tile},
            {{}, kernel}};
  }

 private:
  Worker new_worker() const {
    Worker worker = unwrap(context_.make_worker(unwrap(Model::load(asset_)), {.trace_slices = 8}));
    for (const auto& [name, tensor] : inputs_) unwrap(worker.bind_input(name, tensor));
    return worker;
  }

  template <class Try>
  static double worst_in_every_try(const Try& attempt) {
    double worst = 0;
    for (const microseconds budget : budgets) {
      double least = attempt(budget);
      for (int i = 1; i < tries && least > allowed_overrun / 2; ++i)
        least = std::min(least, attempt(budget));
      worst = std::max(worst, least);
    }
    return worst;
  }

  /// The most by which a step of one run passes its budget. The first step includes `schedule`.
  double overrun(Worker& worker, microseconds budget) {
    double worst = 0;
    do {
      const double time = thread_time([&] {
        if (worker.idle()) unwrap(worker.schedule());
        unwrap(worker.step(budget));
      });
      const double over = time - static_cast<double>(budget.count());
      ++tally_.steps;
      tally_.late += over > allowed_overrun;
      worst = std::max(worst, over);
    } while (!worker.idle());
    return worst;
  }

  /// The same for the calls of `update` until one swaps, and for the run after it.
  double reload(Worker& worker, microseconds budget) {
    HotReloader reloader(context_, asset_, {.interval = 0ms});
    Model model = unwrap(Model::load(asset_));
    model.set_name(text("version {}", ++versions_));
    unwrap(model.save(asset_));
    double longest = 0;
    for (bool swapped = false; !swapped; std::this_thread::sleep_for(500us))
      longest = std::max(longest, thread_time([&] { swapped = unwrap(reloader.update(worker)); }));
    return std::max(longest - static_cast<double>(budget.count()), overrun(worker, budget));
  }

  static double slicing_cost(Worker& worker) {
    std::vector<double> ratios;
    for (double spent = 0; ratios.size() < 5 || spent < 50'000;) {
      const double whole = thread_time([&] { unwrap(worker.run()); });
      const double sliced = thread_time([&] {
        unwrap(worker.schedule());
        while (!worker.idle()) unwrap(worker.step(budgets[0]));
      });
      ratios.push_back(sliced / whole);
      spent += whole + sliced;
    }
    std::ranges::sort(ratios);
    return ratios[ratios.size() / 2];
  }

  /// A step with no budget does one tile.
  static std::pair<double, std::string> longest_tile(Worker& worker) {
    std::vector<double> times;
    for (int i = 0; i < 3; ++i) {
      unwrap(worker.schedule());
      for (size_t tile = 0; !worker.idle(); ++tile) {
        const double time = thread_time([&] { unwrap(worker.step(0ns)); });
        if (tile == times.size()) times.push_back(time);
        times[tile] = std::min(times[tile], time);
      }
    }
    const auto longest = std::ranges::max_element(times);
    worker.set_profiling(true);
    unwrap(worker.schedule());
    for (auto tile = times.begin(); tile <= longest && !worker.idle(); ++tile)
      unwrap(worker.step(0ns));
    worker.cancel();
    worker.set_profiling(false);
    const std::vector<TimelineSlice> slices = unwrap(worker.timeline());
    const TimelineSlice& last = slices.back();
    return {*longest, last.is_call ? "" : text("{} {}", last.type, last.kernel)};
  }

  const std::vector<NamedTensor>& inputs_;
  Tally& tally_;
  const test::TemporaryFolder folder_;
  const std::string asset_ = folder_.path("model.hunch");
  Context context_;
  int versions_ = 0;
};

}  // namespace

Table measure_budgets(const Options& options) {
  Table table(text("Microseconds by which a step passes a budget of 250 or 1,000 in each of {} "
                   "tries, by the thread's own clock. Threads: {}.\nFirst runs are unprepared. "
                   "Slicing is timed at 250.",
                   tries, options.threads),
              {{"Overrun", Column::worst},
               {"Warm"},
               {"First runs"},
               {"Reload"},
               {"Sliced over whole", Column::cost},
               {"Longest tile"},
               {"Its step", Column::words}});
  table.rank_by(0, 1.5 * allowed_overrun);
  Tally tally;
  for (const Entry& entry : chosen_cases(options)) {
    table.add_row(entry.group, entry.name(),
                  [&] { return Trial(options, Subject(options, entry), tally).measure(); });
  }
  table.add_footer(text("{} of {} steps passed their budget by over {}.", tally.late, tally.steps,
                        allowed_overrun));
  return table;
}

}  // namespace hunch::bench
