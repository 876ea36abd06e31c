#include "subject.h"

#include "hunch/import_settings.h"
#include "tools/io/cases.h"
#include "tools/io/files.h"

namespace hunch::bench {

std::vector<Entry> chosen_cases(const Options& options) {
  if (!io::is_folder(options.models)) {
    fail(ErrorCode::io, "the benchmark's models are not in {}; give their folder with --models",
         options.models);
  }
  if (options.large) return select_cases(options.filters, large_set);
  std::vector<Entry> cases(std::begin(benchmark_set), std::end(benchmark_set));
  cases.insert(cases.end(), std::begin(other_formats_set), std::end(other_formats_set));
  return select_cases(options.filters, cases);
}

void add_peer_columns(std::vector<Column>& columns) {
  for (const PeerKind& kind : peer_kinds) columns.push_back({kind.name});
}

Subject::Subject(const Options& options, const Entry& entry) {
  const io::Case files = io::open_case(io::join_path(options.models, entry.model));
  io::DataSet data =
      io::read_data_set(files.data_sets.at(entry.data_set), unwrap(import_model(files.model)));
  workload_ = {files.model, options.threads, std::move(data.inputs), {}};
  expected_ = std::move(data.outputs);
  tolerance_ = files.tolerance;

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
    if (auto difference = io::find_difference(found->tensor, expected.tensor, tolerance_)) {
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
