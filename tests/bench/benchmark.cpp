#include "benchmark.h"

#include <algorithm>
#include <cstdio>

#include "base/failure.h"
#include "benchmark_set.h"
#include "cli/io/cases.h"
#include "cli/io/compare.h"
#include "cli/io/files.h"
#include "hunch/context.h"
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
    if (options.openvino) {
      peers_.push_back({"OpenVINO", &Row::openvino, open_openvino(options.packages)});
    }
  }

  bool run(const std::vector<Entry>& cases) {
    std::string title =
        text("Threads: {}. Hunch ({})", options_.threads, unwrap(Context().cpu_target()));
    for (const Column& peer : peers_) title += text(", {} {}", peer.name, peer.engine->version());
    std::puts((title + ".").c_str());
    print_heading();

    std::vector<Row> rows;
    bool passed = true;
    for (const Entry& entry : cases) {
      Row& row = rows.emplace_back(Row{entry.group, entry.name()});
      if (const Status status = guarded([&] { measure(entry, row); }); !status) {
        note(row, "failed", status.error().message);
        passed = false;
      }
      print_row(row, options_.openvino);
    }
    print_summary(rows);
    std::fflush(stdout);
    std::fputs(notes_.c_str(), stderr);
    return passed;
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

  void measure(const Entry& entry, Row& row) {
    const io::Case files = io::open_case(io::join_path(options_.models, entry.model));
    const io::DataSet data =
        io::read_data_set(files.data_sets.at(entry.data_set), unwrap(import_model(files.model)));
    Workload workload{files.model, options_.threads, data.inputs, {}};

    const std::unique_ptr<Runner> ours = load_with_hunch(workload);
    const auto check_ours = [&] {
      if (const auto wrong = find_wrong_output(*ours, data, files.tolerance)) {
        fail(ErrorCode::internal, "Hunch's result is wrong: {}", *wrong);
      }
    };
    ours->run();
    check_ours();
    workload.outputs = ours->outputs();

    std::vector<std::unique_ptr<Runner>> theirs;
    std::vector<Runner*> runners{ours.get()};
    std::vector<std::optional<double> Row::*> columns{&Row::hunch};
    for (const Column& peer : peers_) {
      const Status status = guarded([&] {
        Runner& runner = *theirs.emplace_back(peer.engine->load(workload));
        runner.run();
        // It is timed all the same: leaving out a peer could only flatter Hunch.
        if (const auto wrong = find_wrong_output(runner, data, files.tolerance)) {
          note(row, text("{} gave another result", peer.name), *wrong);
        }
        runners.push_back(&runner);
        columns.push_back(peer.time);
      });
      if (!status) note(row, text("{} failed", peer.name), status.error().message);
    }

    const std::vector<double> times = median_times(runners, options_.seconds);
    check_ours();  // later runs take a shorter path than the first, which plans
    for (size_t i = 0; i < times.size(); ++i) row.*columns[i] = times[i];
  }

  const Options& options_;
  std::vector<Column> peers_;
  std::string notes_;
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
