// The engines that the benchmark compares, behind one interface. Everything here throws a Failure.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "hunch/import.h"
#include "hunch/worker.h"

namespace hunch::bench {

struct Workload {
  std::string model_path;
  int threads = 1;
  std::vector<NamedTensor> inputs;
  /// An example of every output, for engines that want their memory beforehand.
  std::vector<NamedTensor> outputs;

  bool is_tflite() const { return model_path.ends_with(".tflite"); }
};

/// One model, loaded by one engine. It borrows its Workload.
class Runner {
 public:
  virtual ~Runner() = default;
  /// What a game pays for: runs on inputs that are in place, and leaves every output readable.
  virtual void run() = 0;
  /// Puts a recurrent model's state back to its start, in an engine that keeps any.
  virtual void reset() {}
  /// The outputs of the last run.
  virtual std::vector<NamedTensor> outputs() const = 0;
  /// Does a few more runs, and gives as each step's `total` its time in one. Peers have none.
  virtual std::vector<StepProfile> profile() { return {}; }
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

/// `venv` is a Python environment into which the engine's wheel was installed.
std::unique_ptr<Peer> open_onnx_runtime(const std::string& venv);
std::unique_ptr<Peer> open_openvino(const std::string& venv);
std::unique_ptr<Peer> open_litert(const std::string& venv);
std::unique_ptr<Peer> open_mnn(const std::string& venv);

struct PeerKind {
  const char* name;
  std::unique_ptr<Peer> (*open)(const std::string& venv);
  bool reads_onnx;
  bool reads_tflite;
  /// Whether it can be the faster peer that Hunch's targets name. Others get a ratio of their own.
  bool sets_target;
  /// Environment variables that keep it from wider instructions when they are "AVX2".
  std::array<const char*, 2> instruction_limits{};

  bool reads(const Workload& workload) const {
    return workload.is_tflite() ? reads_tflite : reads_onnx;
  }
};

inline constexpr PeerKind peer_kinds[] = {
    {"ONNX Runtime", open_onnx_runtime, true, false, true},
    {"OpenVINO", open_openvino, true, true, true, {"ONEDNN_MAX_CPU_ISA", "OV_CPU_MAX_ISA"}},
    {"LiteRT", open_litert, false, true, true},
    {"MNN", open_mnn, true, true, false},
};

}  // namespace hunch::bench
