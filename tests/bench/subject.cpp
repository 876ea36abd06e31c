#include "subject.h"

#include <sstream>

#include "hunch/import_settings.h"
#include "process.h"
#include "tools/io/cases.h"
#include "tools/io/files.h"

namespace hunch::bench {
namespace {

/// A script puts each case that it makes into a folder with its class's name.
Entry made_case(const std::string& folder) {
  return {io::name_of(io::parent_of(folder)), io::name_of(folder), 0, folder};
}

/// The script applies the filters, so that it draws no more than is needed.
std::vector<Entry> draw_sweep(const Options& options) {
  std::vector<std::string> command{options.venv + "/bin/python",
                                   HUNCH_BENCH_SOURCES "/makers/make_sweep.py", options.models,
                                   options.seeds};
  command.insert(command.end(), options.filters.begin(), options.filters.end());
  std::istringstream folders(output_of(command));
  std::vector<Entry> cases;
  for (std::string folder; std::getline(folders, folder);) cases.push_back(made_case(folder));
  return select_cases(options.filters, cases);
}

}  // namespace

std::vector<Entry> chosen_cases(const Options& options) {
  if (options.set == CaseSet::sweep) return draw_sweep(options);
  if (!io::is_folder(options.models)) {
    fail(ErrorCode::io, "the benchmark's models are not in {}; give their folder with --models",
         options.models);
  }
  if (options.set == CaseSet::large) return select_cases(options.filters, large_set);
  std::vector<Entry> cases;
  if (options.set == CaseSet::zoo) {
    std::ranges::transform(io::find_cases(options.models), std::back_inserter(cases), made_case);
  } else {
    cases.assign(std::begin(benchmark_set), std::end(benchmark_set));
    cases.insert(cases.end(), std::begin(other_formats_set), std::end(other_formats_set));
  }
  return select_cases(options.filters, cases);
}

void add_peer_columns(std::vector<Column>& columns) {
  for (const PeerKind& kind : peer_kinds) columns.push_back({kind.name});
}

Subject::Subject(const Options& options, const Entry& entry)
    : files_(io::open_case(entry.folder.empty() ? io::join_path(options.models, entry.model)
                                                : entry.folder)) {
  io::DataSet data =
      io::read_data_set(files_.data_sets.at(entry.data_set), unwrap(import_model(files_.model)));
  workload_ = {files_.model, options.threads, std::move(data.inputs), {}};
  expected_ = std::move(data.outputs);

  const std::unique_ptr<Runner> hunch = load_with_hunch(workload_);
  hunch->run();
  check(*hunch);
  workload_.outputs = hunch->outputs();
}

void Subject::save_asset(const std::string& path) const {
  unwrap(unwrap(apply_settings(unwrap(import_model(workload_.model_path)), {})).save(path));
}

std::optional<std::string> Subject::find_wrong_output(const Runner& runner) const {
  const std::vector<NamedTensor> outputs = runner.outputs();
  for (const NamedTensor& expected : expected_) {
    const auto found = std::ranges::find(outputs, expected.name, &NamedTensor::name);
    if (found == outputs.end()) return text("there is no output '{}'", expected.name);
    if (auto difference = io::find_difference(found->tensor, expected.tensor, files_.tolerance,
                                              files_.outliers)) {
      return text("output '{}': {}", expected.name, *difference);
    }
  }
  return std::nullopt;
}

void Subject::check(const Runner& hunch) const {
  if (const auto wrong = find_wrong_output(hunch)) {
    fail(ErrorCode::internal, "Hunch's result is wrong: {}", *wrong);
  }
}

}  // namespace hunch::bench
