// Times Hunch against ONNX Runtime and OpenVINO on the benchmark set, and prints the table.
#pragma once

#include <string>
#include <vector>

namespace hunch::bench {

struct Options {
  std::string models;    // the folder of cases
  std::string packages;  // the folder into which the peers' wheels were installed
  /// A case runs if its name contains one of these, or its class is one. Empty: all run.
  std::vector<std::string> filters;
  int threads = 1;
  double seconds = 3;  // for each case
  bool openvino = true;
  bool only_loading = false;
};

/// False if Hunch failed on a case, or gave a wrong result. Throws if the benchmark cannot start.
bool run_benchmark(const Options& options);

}  // namespace hunch::bench
