// The time of a whole run.
#include <cstdlib>
#include <map>

#include "hunch/context.h"
#include "subject.h"
#include "timed/timing.h"

namespace hunch::bench {
namespace {

constexpr size_t peer_count = std::size(peer_kinds);
using Peers = std::array<std::unique_ptr<Peer>, peer_count>;  // null for those left out

std::string runs_heading(const Options& options) {
  return text("Median microseconds of a run, with {} caches. Hunch uses {}",
              options.cold ? "cold" : "warm", unwrap(Context().cpu_target()));
}

/// Later runs take a shorter path than the first, which plans.
void check_again(const Subject& subject, Runner& hunch) {
  hunch.reset();
  hunch.run();
  subject.check(hunch);
}

/// The kernel that takes the most of a run, and the reference kernels that take over a tenth.
std::array<Figure, 2> kernel_shares(const std::vector<StepProfile>& steps) {
  std::map<std::string, double> times;
  double whole = 0;
  for (const StepProfile& step : steps) {
    times[step.kernel] += static_cast<double>(step.total.count());
    whole += static_cast<double>(step.total.count());
  }
  if (whole == 0) return {};
  const auto share = [&](const auto& kernel) {
    return text("{} {:.0f}%", kernel.first, 100 * kernel.second / whole);
  };
  Figure most{{}, share(*std::ranges::max_element(times, {}, [](const auto& kernel) {
                return kernel.second;
              }))};
  std::erase_if(times, [&](const auto& kernel) {
    return !kernel.first.starts_with("reference ") || kernel.second <= whole / 10;
  });
  return {most, Figure{{}, join(times, ", ", share)}};
}

/// Opens a peer, and holds it to AVX2 if Hunch uses that and the peer allows it.
std::unique_ptr<Peer> open_peer(const PeerKind& kind, const Options& options,
                                std::string& heading) {
  const bool hold = unwrap(Context().cpu_target()).starts_with("avx2");
  for (const char* variable : kind.instruction_limits) {
    if (hold && variable) setenv(variable, "AVX2", 1);
  }
  std::unique_ptr<Peer> peer = kind.open(options.venv);
  heading += text(". {} {}", kind.name, peer->version());
  const bool is_held = kind.instruction_limits[0] || options.hides_avx512;
  if (hold) heading += is_held ? ", held to AVX2" : ", not held to AVX2";
  return peer;
}

/// The ratio that every case is meant to reach, in the sets that are there to find weak spots.
std::optional<double> least_ratio(const Options& options) {
  if (options.set == CaseSet::sweep) return 0.8;
  if (options.set == CaseSet::zoo) return 1.05;
  return std::nullopt;
}

std::vector<Figure> race(const Options& options, const Subject& subject, const Peers& peers,
                         Table& table) {
  std::vector<Figure> figures(1 + peer_count);
  std::vector<std::unique_ptr<Runner>> runners;
  std::vector<size_t> columns{0};
  runners.push_back(load_with_hunch(subject.workload()));
  for (size_t i = 0; i < peer_count; ++i) {
    const PeerKind& kind = peer_kinds[i];
    if (!peers[i] || !kind.reads(subject.workload())) continue;
    const Status status = guarded([&] {
      std::unique_ptr<Runner> runner = peers[i]->load(subject.workload());
      runner->run();
      // It is timed all the same: leaving out a peer could only flatter Hunch.
      if (const auto wrong = subject.find_wrong_output(*runner)) {
        table.add_note(text("{} gives another result (*): {}", kind.name, *wrong));
        figures[1 + i].remark = "*";
      }
      runners.push_back(std::move(runner));
      columns.push_back(1 + i);
    });
    if (status) continue;
    table.add_note(text("{} fails: {}", kind.name, status.error().message));
    figures[1 + i].remark = "fails";
  }

  const std::vector<double> times = median_times(runners, options);
  check_again(subject, *runners[0]);
  for (size_t i = 0; i < times.size(); ++i) figures[columns[i]].value = times[i];

  Figure best;
  for (size_t i = 0; i < peer_count; ++i) {
    const Figure time = figures[1 + i];
    if (!peer_kinds[i].sets_target) {
      figures.push_back(time / figures[0]);
    } else if (time.value && (!best.value || time.value < best.value)) {
      best = time;
    }
  }
  figures.insert(figures.begin() + 1 + peer_count, best / figures[0]);
  if (least_ratio(options)) {
    std::ranges::copy(kernel_shares(runners[0]->profile()), std::back_inserter(figures));
  }
  return figures;
}

}  // namespace

Table measure_runs(const Options& options) {
  const std::vector<Entry> cases = chosen_cases(options);
  std::vector<Column> columns{{"Hunch"}};
  add_peer_columns(columns);
  columns.push_back({"Ratio", Column::gain});
  std::string heading = text("{}. Threads: {}", runs_heading(options), options.threads);
  Peers peers;
  std::vector<std::string> rivals;
  for (size_t i = 0; i < peer_count; ++i) {
    const PeerKind& kind = peer_kinds[i];
    if (!kind.sets_target) columns.push_back({text("{} ratio", kind.name), Column::gain});
    if (std::ranges::count(options.without, kind.name) != 0) continue;
    peers[i] = open_peer(kind, options, heading);
    if (kind.sets_target) rivals.emplace_back(kind.name);
  }
  columns.insert(columns.end(), {{"Main kernel", Column::words},
                                 {"Reference kernels over a tenth", Column::words}});

  Table table(text("{}.\nThe ratio is {}{} over Hunch: above 1, Hunch is faster.", heading,
                   rivals.size() > 1 ? "the fastest of " : "", join(rivals)),
              columns);
  if (const auto floor = least_ratio(options)) table.rank_by(1 + peer_count, *floor);
  for (const Entry& entry : cases) {
    table.add_row(entry.group, entry.name(),
                  [&] { return race(options, Subject(options, entry), peers, table); });
  }
  return table;
}

Table measure_speed_up(const Options& options) {
  Options many = options;
  many.threads = std::max(options.threads, 2);
  Table table(runs_heading(options) + ".",
              {{"1 thread"}, {text("{} threads", many.threads)}, {"Speed-up", Column::gain}});
  for (const Entry& entry : chosen_cases(options)) {
    table.add_row(entry.group, entry.name(), [&]() -> std::vector<Figure> {
      const Subject subject(many, entry);
      Workload alone = subject.workload();
      alone.threads = 1;
      std::vector<std::unique_ptr<Runner>> runners;
      runners.push_back(load_with_hunch(alone));
      runners.push_back(load_with_hunch(subject.workload()));
      const std::vector<double> times = median_times(runners, many);
      for (const auto& runner : runners) check_again(subject, *runner);
      return {{times[0]}, {times[1]}, {times[0] / times[1]}};
    });
  }
  return table;
}

}  // namespace hunch::bench
