// What the subcommands found, and its JSON and Graphviz forms, on which scripts rely.
#pragma once

#include <map>

#include "hunch/opencl.h"
#include "tools/io/nearness.h"

namespace hunch::cli {

struct InspectReport {
  const Model* model = nullptr;
  std::vector<std::string> signatures;  // all that the file has
  // The counts and the bytes include those of subgraphs.
  std::map<std::string, size_t> layer_counts;
  size_t weight_bytes = 0;
};

/// All but the Input, Output and Constant layers, each after its sources.
std::vector<const Layer*> working_layers(const Model& model);

struct RunReport {
  struct Output {
    const Port* port = nullptr;
    Tensor value;
    std::string file;  // these two are relative to the folder, and empty if not written
    std::string png;
  };
  std::vector<Output> outputs;
  int fallback_layers = 0;
  std::vector<std::pair<std::string, ImageMapping>> images;  // by input
  std::vector<double> frames_us;                             // with a budget
};

struct BenchReport {
  struct Steps {
    double per_run = 0;
    double p99_us = 0;
    double max_us = 0;
  };
  uint64_t runs = 0;
  double median_us = 0;
  double p99_us = 0;
  double load_us = 0;
  double first_run_us = 0;
  double allocations_per_run = 0;
  size_t arena_bytes = 0;
  int fallback_layers = 0;
  std::optional<Steps> steps;  // with a budget
  /// These three have an entry for each step, and the last two are of one of its `runs`.
  std::vector<StepProfile> layers;
  std::vector<StepWork> work;
  std::vector<io::StepLimit> limits;
  io::MachineSpeed machine;
};

struct DevicesReport {
  std::string cpu_target;
  int threads = 1;
  Result<std::vector<DeviceInfo>> opencl;
};

/// A step's mean time over the profiled runs.
double mean_us(const StepProfile& step);

void print_json(const InspectReport& report);
void print_json(const RunReport& report);
void print_json(const BenchReport& report);
void print_json(const DevicesReport& report);
void print_dot(const Model& model);

}  // namespace hunch::cli
