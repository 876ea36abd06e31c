#include <CLI/CLI.hpp>
#include <cstdio>

#include "benchmark.h"

int main(int argc, char** argv) {
  hunch::bench::Options options{.models = HUNCH_BENCH_MODELS};
  CLI::App app("Times Hunch, ONNX Runtime and OpenVINO in turns, in one process.");
  app.option_defaults()->always_capture_default();
  app.add_option("filter", options.filters, "Part of a case's name, or small, crowd or conv");
  app.add_option("--threads", options.threads, "For each engine")->check(CLI::Range(1, 1024));
  app.add_option("--seconds", options.seconds, "For each case")->check(CLI::Range(0.0, 3600.0));
  app.add_flag_callback(
      "--no-openvino", [&] { options.openvino = false; }, "Leave OpenVINO out");
  app.add_flag("--load", options.only_loading, "Time only the way from a file to its first result");
  app.add_option("--models", options.models, "The folder of cases");
  app.add_option("--peers", options.packages, "Where the peers' wheels are installed")->required();
  try {
    app.parse(argc, argv);
    return hunch::bench::run_benchmark(options) ? 0 : 1;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
