#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "benchmark.h"
#include "hidden_avx512.h"

namespace {

using namespace hunch::bench;

struct Mode {
  const char* flag;
  Table (*measure)(const Options&);
  const char* help;
};

constexpr Mode modes[] = {
    {"--speed-up", measure_speed_up, "Time Hunch on several threads against itself on one"},
    {"--load", measure_loading, "Time the way from a file to its first result"},
    {"--memory", measure_memory, "Measure peak memory, and the arena"},
    {"--budgets", measure_budgets, "Measure how far steps pass their budgets"},
    {"--sizes", measure_sizes, "Count the plans and allocations that dynamic sizes cost"},
    {"--sharing", measure_sharing, "Measure the memory of three workers of one large model"},
    {"--scaling", measure_scaling, "Measure what ten times the layers, batch or pixels cost"},
};

constexpr std::pair<const char*, const char*> peer_flags[] = {
    {"--no-openvino", "OpenVINO"}, {"--no-litert", "LiteRT"}, {"--no-mnn", "MNN"}};

/// Peers write to the standard output, which is to hold nothing but the table.
Table measure_quietly(Table (*measure)(const Options&), const Options& options) {
  const int output = dup(STDOUT_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  Table table = measure(options);
  std::fflush(stdout);
  dup2(output, STDOUT_FILENO);
  return table;
}

}  // namespace

int main(int argc, char** argv) {
  Options options{.models = HUNCH_BENCH_MODELS};
  Table (*measure)(const Options&) = measure_runs;
  CLI::App app("Times Hunch and its peers in turns, in one process, and prints Markdown.");
  app.option_defaults()->always_capture_default();
  app.add_option("filter", options.filters, "A class, or part of a case's name");
  app.add_option("--threads", options.threads, "For each engine")->check(CLI::Range(1, 1024));
  const CLI::Option* seconds =
      app.add_option("--seconds", options.seconds, "For each case; less in the sweep")
          ->check(CLI::Range(0.0, 3600.0));
  app.add_flag("--cold", options.cold, "Evict the processor's caches before each run");
  app.add_flag("--avx2", options.hides_avx512, "Hold every engine to AVX2, by hiding AVX-512");
  CLI::App* sets = app.add_option_group("Other cases")->require_option(0, 1);
  sets->add_flag_callback(
      "--large", [&] { options.set = CaseSet::large; }, "Three large models");
  sets->add_flag_callback(
      "--zoo", [&] { options.set = CaseSet::zoo; }, "Networks that games run");
  sets->add_option("--sweep", options.seeds, "Operators, drawn from a seed or a range such as 1-5")
      ->each([&](const std::string&) { options.set = CaseSet::sweep; });
  for (const auto& peer : peer_flags) {
    app.add_flag_callback(
        peer.first, [&] { options.without.emplace_back(peer.second); }, "Leave this peer out");
  }
  CLI::App* instead = app.add_option_group("Instead of the runs")->require_option(0, 1);
  for (const Mode& mode : modes) {
    instead->add_flag_callback(
        mode.flag, [&] { measure = mode.measure; }, mode.help);
  }
  app.add_option("--models", options.models, "The folder of cases")->take_last();
  app.add_option("--peers", options.venv, "The Python environment that has the peers' wheels");
  try {
    app.parse(argc, argv);
    if (options.hides_avx512) {
      hide_avx512();
      setenv("HUNCH_CPU_TARGET", "avx2", 1);
    }
    if (options.set == CaseSet::sweep) {
      if (seconds->empty()) options.seconds = 0.08;
      options.without.emplace_back("OpenVINO");
    }
    if (options.set == CaseSet::sweep || options.set == CaseSet::zoo) {
      options.without.insert(options.without.end(), {"LiteRT", "MNN"});
    }
    const Table table = measure_quietly(measure, options);
    std::fputs(table.markdown().c_str(), stdout);
    return table.failed() ? 1 : 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
