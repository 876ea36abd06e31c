// Peak memory, and the size of the arena.
#include "hunch/context.h"
#include "process.h"
#include "subject.h"
#include "support/temporary_folder.h"

namespace hunch::bench {
namespace {

/// The megabytes that loading and running take. This process has to be one of their own.
std::vector<double> peak_of(const std::function<std::unique_ptr<Runner>()>& load) {
  const MemoryWatch watch;
  const std::unique_ptr<Runner> runner = load();
  for (int i = 0; i < 3; ++i) runner->run();  // some engines settle on their memory in the second
  return {watch.peak_megabytes()};
}

Figure hunch_peak(const std::function<std::unique_ptr<Runner>()>& load) {
  return {in_own_process([&] { return peak_of(load); })[0]};
}

/// Leaves out starting the engine, which for some means starting Python.
Figure peer_peak(const PeerKind& kind, const std::string& venv, const Workload& workload) {
  return {in_own_process([&] {
    const std::unique_ptr<Peer> peer = kind.open(venv);
    return peak_of([&] { return peer->load(workload); });
  })[0]};
}

/// The arena in kilobytes, and over the most that is alive in it at once.
std::vector<Figure> arena_figures(const Workload& workload) {
  Worker worker = unwrap(Context().make_worker(unwrap(import_model(workload.model_path))));
  for (const auto& [name, tensor] : workload.inputs) unwrap(worker.set_input(name, tensor.view()));
  unwrap(worker.run());
  size_t alive = 0;
  for (const StepProfile& step : worker.profile()) alive = std::max(alive, step.arena_bytes);
  const Figure arena{static_cast<double>(worker.stats().arena_bytes) / 1000};
  return {arena, arena / Figure{static_cast<double>(alive) / 1000}};
}

std::vector<Figure> weigh(const Options& options, const Subject& subject, Table& table) {
  const Workload& workload = subject.workload();
  const test::TemporaryFolder folder;
  const std::string asset = folder.path("model.hunch");
  subject.save_asset(asset);
  std::vector<Figure> figures{hunch_peak([&] { return load_with_hunch(workload, asset); }),
                              hunch_peak([&] { return load_with_hunch(workload); })};
  Figure least;
  for (const PeerKind& kind : peer_kinds) {
    Figure& peak = figures.emplace_back();
    if (!kind.reads(workload) || std::ranges::count(options.without, kind.name) != 0) continue;
    const Status status = guarded([&] { peak = peer_peak(kind, options.venv, workload); });
    if (!status) {
      table.add_note(text("{} fails: {}", kind.name, status.error().message));
      peak.remark = "fails";
    } else if (!least.value || peak.value < least.value) {
      least = peak;
    }
  }
  figures.push_back(least / figures[0]);
  for (const Figure& figure : arena_figures(workload)) figures.push_back(figure);
  return figures;
}

}  // namespace

Table measure_memory(const Options& options) {
  std::vector<Column> columns{{"Hunch"}, {"Hunch, importing"}};
  add_peer_columns(columns);
  columns.insert(columns.end(),
                 {{"Ratio", Column::gain}, {"Arena, kB"}, {"Arena over alive", Column::cost}});
  Table table(
      text("Megabytes by which resident memory rises at most, while an engine loads a model and "
           "runs three times. Threads: {}.\nThe ratio is the smallest peer over Hunch.",
           options.threads),
      columns);
  for (const Entry& entry : chosen_cases(options)) {
    table.add_row(entry.group, entry.name(),
                  [&] { return weigh(options, Subject(options, entry), table); });
  }
  return table;
}

}  // namespace hunch::bench
