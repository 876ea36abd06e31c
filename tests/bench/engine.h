// The engines that the benchmark compares, behind one interface. Everything here throws a Failure.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hunch/import.h"

namespace hunch::bench {

struct Workload {
  std::string model_path;
  int threads = 1;
  std::vector<NamedTensor> inputs;
  /// An example of every output, for engines that want their memory beforehand.
  std::vector<NamedTensor> outputs;
};

/// One model, loaded by one engine. It borrows its Workload.
class Runner {
 public:
  virtual ~Runner() = default;
  /// What a game pays for: copies the inputs in, runs, and leaves every output readable.
  virtual void run() = 0;
  /// The outputs of the last run.
  virtual std::vector<NamedTensor> outputs() const = 0;
};

/// Does not need `workload.outputs`.
std::unique_ptr<Runner> load_with_hunch(const Workload& workload);
/// Maps an asset of the workload's model instead.
std::unique_ptr<Runner> load_with_hunch(const Workload& workload, const std::string& asset);

/// Another engine. It must outlive its runners.
class Peer {
 public:
  virtual ~Peer() = default;
  virtual std::string version() const = 0;
  virtual std::unique_ptr<Runner> load(const Workload& workload) const = 0;
};

/// `packages` is a folder into which the engine's Python wheel was installed.
std::unique_ptr<Peer> open_onnx_runtime(const std::string& packages);
std::unique_ptr<Peer> open_openvino(const std::string& packages);

}  // namespace hunch::bench
