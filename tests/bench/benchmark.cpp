#include "benchmark.h"

#include <algorithm>
#include <cstdio>

#include "base/failure.h"
#include "benchmark_set.h"
#include "cli/io/cases.h"
#include "cli/io/compare.h"
#include "cli/io/files.h"
#include "hunch/context.h"
#include "loading.h"
#include "report.h"
#include "timing.h"

namespace hunch::bench {
namespace {

/// How the last run of `runner` went wrong, if it did.
std::optional<std::string> find_wrong_output(const Runner& runner, const io::DataSet& data,
                                             std::optional<double> tolerance) {
  const std::vector<NamedTensor> outputs = runner.outputs();
  for (const NamedTensor& expected : data.outputs) {
    const auto found = std::find_if(outputs.begin(), outputs.end(), [&](const NamedTensor& output) {
      return output.name == expected.name;
    });
    if (found == outputs.end()) return text("there is no output '{}'", expected.name);
    if (auto difference = io::find_difference(found->tensor, expected.tensor, tolerance)) {
      return text("output '{}': {}", expected.name, *difference);
    }
  }
  return std::nullopt;
}

class Benchmark {
 public:
  explicit Benchmark(const Options& options) : options_(options) {
    peers_.push_back({"ONNX Runtime", &Row::onnx_runtime, open_onnx_runtime(options.packages)});
    if (options.openvino && !options.only_loading) {
      peers_.push_back({"OpenVINO", &Row::openvino, open_openvino(options.packages)});
    }
  }

  bool run(const std::vector<Entry>& cases) {
    std::string title =
        text("Threads: {}. Hunch ({})", options_.threads, unwrap(Context().cpu_target()));
    for (const Column& peer : peers_) title += text(", {} {}", peer.name, peer.engine->version());
    std::puts((title + ".").c_str());

    if (!options_.only_loading) {
      print_heading("a whole run");
      measure_all(cases, &Benchmark::measure_runs, options_.openvino);
    }
    print_heading("the way from a file to its first result");
    measure_all(cases, &Benchmark::measure_loading, false);
    std::fflush(stdout);
    std::fputs(notes_.c_str(), stderr);
    return passed_;
  }

 private:
  struct Column {
    const char* name;
    std::optional<double> Row::*time;
    std::unique_ptr<Peer> engine;
  };

  void note(const Row& row, const std::string& what, std::string why) {
    std::replace(why.begin(), why.end(), '\n', ' ');
    notes_ += text("\n{}: {}: {:.400}\n", row.name, what, why);
  }

  /// A case, and what each engine needs to load it.
  struct Subject {
    io::DataSet data;
    std::optional<double> tolerance;
    Workload workload;

    void check(const Runner& hunch) const {
      if (const auto wrong = find_wrong_output(hunch, data, tolerance)) {
        fail(ErrorCode::internal, "Hunch's result is wrong: {}", *wrong);
      }
    }
  };

  Subject open_subject(const Entry& entry) const {
    const io::Case files = io::open_case(io::join_path(options_.models, entry.model));
    const io::DataSet data =
        io::read_data_set(files.data_sets.at(entry.data_set), unwrap(import_model(files.model)));
    Subject subject{data, files.tolerance, {files.model, options_.threads, data.inputs, {}}};
    const std::unique_ptr<Runner> ours = load_with_hunch(subject.workload);
    ours->run();
    subject.check(*ours);
    subject.workload.outputs = ours->outputs();
    return subject;
  }

  void measure_all(const std::vector<Entry>& cases,
                   void (Benchmark::*measure)(const Subject&, Row&), bool with_openvino) {
    std::vector<Row> rows;
    for (const Entry& entry : cases) {
      Row& row = rows.emplace_back(Row{entry.group, entry.name()});
      if (const Status status = guarded([&] { (this->*measure)(open_subject(entry), row); });
          !status) {
        note(row, "failed", status.error().message);
        passed_ = false;
      }
      print_row(row, with_openvino);
    }
    print_summary(rows, with_openvino);
  }

  void measure_loading(const Subject& subject, Row& row) {
    time_loading(subject.workload, *peers_[0].engine, options_.seconds / 3, row,
                 [&](const Runner& hunch) { subject.check(hunch); });
  }

  void measure_runs(const Subject& subject, Row& row) {
    const Workload& workload = subject.workload;
    const std::unique_ptr<Runner> ours = load_with_hunch(workload);
    ours->run();

    std::vector<std::unique_ptr<Runner>> theirs;
    std::vector<Runner*> runners{ours.get()};
    std::vector<std::optional<double> Row::*> columns{&Row::hunch};
    for (const Column& peer : peers_) {
      const Status status = guarded([&] {
        Runner& runner = *theirs.emplace_back(peer.engine->load(workload));
        runner.run();
        // It is timed all the same: leaving out a peer could only flatter Hunch.
        if (const auto wrong = find_wrong_output(runner, subject.data, subject.tolerance)) {
          note(row, text("{} gave another result", peer.name), *wrong);
        }
        runners.push_back(&runner);
        columns.push_back(peer.time);
      });
      if (!status) note(row, text("{} failed", peer.name), status.error().message);
    }

    const std::vector<double> times = median_times(runners, options_.seconds);
    subject.check(*ours);  // later runs take a shorter path than the first, which plans
    for (size_t i = 0; i < times.size(); ++i) row.*columns[i] = times[i];
  }

  const Options& options_;
  std::vector<Column> peers_;
  std::string notes_;
  bool passed_ = true;
};

}  // namespace

bool run_benchmark(const Options& options) {
  const std::vector<Entry> cases = select_cases(options.filters);
  if (!io::is_folder(options.models)) {
    fail(ErrorCode::io, "the benchmark's models are not in {}; give their folder with --models",
         options.models);
  }
  return Benchmark(options).run(cases);
}

}  // namespace hunch::bench
