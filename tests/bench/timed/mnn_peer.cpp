// MNN through the C++ API of its sessions, which its Python extension exports: float32, fixed
// shapes. No Python runs while it is timed. A session cannot run a model with subgraphs.
#include <algorithm>
#include <filesystem>

#include "base/failure.h"
#include "bench/process.h"
#include "peer_support.h"
#include "tools/io/elements.h"

namespace hunch::bench {
namespace {

constexpr int release_mode = 1;

/// MNN::ScheduleConfig, whose zeros mean the CPU, the whole graph and normal precision.
struct ScheduleConfig {
  std::vector<std::string> saved_tensors;
  int backend = 0;
  int threads = 1;
  struct {
    std::vector<std::string> inputs, outputs;
    int mode = 0;
  } path;
  int fallback = 0;
  void* backend_config = nullptr;
};

/// How an MNN::Tensor begins.
struct TensorHead {
  uint64_t device;
  void* device_interface;
  std::byte* host;
};

/// A member function takes its object as the first argument.
struct MnnApi {
  explicit MnnApi(const Library& library) : library(library) {}

  Library library;
  void* version = library.symbol("_ZN3MNN10getVersionEv");
  void* load = library.symbol("_ZN3MNN11Interpreter14createFromFileEPKc");
  void* destroy = library.symbol("_ZN3MNN11Interpreter7destroyEPS0_");
  void* release_file = library.symbol("_ZN3MNN11Interpreter12releaseModelEv");
  void* set_mode = library.symbol("_ZN3MNN11Interpreter14setSessionModeENS0_11SessionModeE");
  void* make_session = library.symbol("_ZN3MNN11Interpreter13createSessionERKNS_14ScheduleConfigE");
  void* input = library.symbol("_ZN3MNN11Interpreter15getSessionInputEPKNS_7SessionEPKc");
  void* output = library.symbol("_ZN3MNN11Interpreter16getSessionOutputEPKNS_7SessionEPKc");
  void* resize_tensor =
      library.symbol("_ZN3MNN11Interpreter12resizeTensorEPNS_6TensorERKSt6vectorIiSaIiEE");
  void* resize_session = library.symbol("_ZN3MNN11Interpreter13resizeSessionEPNS_7SessionE");
  void* run = library.symbol("_ZNK3MNN11Interpreter10runSessionEPNS_7SessionE");
  void* make_host_tensor = library.symbol("_ZN3MNN6Tensor26createHostTensorFromDeviceEPKS0_b");
  void* destroy_tensor = library.symbol("_ZN3MNN6Tensor7destroyEPS0_");
  void* bytes_of = library.symbol("_ZNK3MNN6Tensor5usizeEv");
  void* copy_in = library.symbol("_ZN3MNN6Tensor18copyFromHostTensorEPKS0_");
  void* copy_out = library.symbol("_ZNK3MNN6Tensor16copyToHostTensorEPS0_");
};

/// The type in which MNN has a tensor like `example`, if it has `bytes` for it.
DataType mnn_type(const TensorView& example, size_t bytes) {
  if (bytes == example.size_bytes()) return example.type;
  const bool whole = example.type == DataType::int64 || example.type == DataType::boolean;
  return whole ? DataType::int32 : DataType::float32;
}

class MnnRunner final : public Runner {
 public:
  MnnRunner(const MnnApi& api, const std::string& converted, const Workload& workload)
      : api_(api), net_(own(call_c<void*>(api.load, converted.c_str()), api.destroy)) {
    if (!net_) fail(ErrorCode::unsupported, "it cannot load {}", converted);
    call_c<void>(api.set_mode, net_.get(), release_mode);
    const ScheduleConfig config{.threads = workload.threads};
    session_ = call_c<void*>(api.make_session, net_.get(), &config);
    if (!session_) fail(ErrorCode::unsupported, "it cannot make a session");
    for (const auto& [name, tensor] : workload.inputs) {
      const std::vector<int> shape(tensor.shape().begin(), tensor.shape().end());
      // Its converter drops an input that nothing reads.
      if (void* input = find(api.input, name)) {
        call_c<void>(api.resize_tensor, net_.get(), input, &shape);
      }
    }
    call_c<void>(api.resize_session, net_.get(), session_);
    call_c<void>(api.release_file, net_.get());

    for (const NamedTensor& input : workload.inputs) {
      if (!find(api.input, input.name)) continue;
      const MnnPort& port = inputs_.emplace_back(make_port(api.input, input));
      const Tensor value = io::convert(input.tensor, port.view.type);
      std::ranges::copy(value.view().bytes(), static_cast<TensorHead*>(port.host.get())->host);
    }
    for (const NamedTensor& output : workload.outputs) {
      outputs_.push_back(make_port(api.output, output));
    }
  }

  /// A session may overwrite its inputs, and chooses their layout, so it alone gets copies.
  void run() override {
    for (const MnnPort& port : inputs_) call_c<bool>(api_.copy_in, port.inner, port.host.get());
    if (const int status = call_c<int>(api_.run, net_.get(), session_)) {
      fail(ErrorCode::unsupported, "its session gave status {}", status);
    }
    for (const MnnPort& port : outputs_) call_c<bool>(api_.copy_out, port.inner, port.host.get());
  }

  std::vector<NamedTensor> outputs() const override {
    std::vector<NamedTensor> copies;
    copies.reserve(outputs_.size());
    for (const MnnPort& port : outputs_) {
      const auto& [name, example] = *port.example;
      copies.push_back({name, io::convert(port.view, example.data_type())});
    }
    return copies;
  }

 private:
  struct MnnPort {
    const NamedTensor* example;
    void* inner;  // in a layout of MNN's choice
    Handle host;
    TensorView view;  // of `host`
  };

  void* find(void* side, const std::string& name) const {
    return call_c<void*>(side, net_.get(), session_, name.c_str());
  }

  MnnPort make_port(void* side, const NamedTensor& example) const {
    void* inner = find(side, example.name);
    if (!inner) fail(ErrorCode::unsupported, "its session has no '{}'", example.name);
    Handle host = own(call_c<void*>(api_.make_host_tensor, inner, false), api_.destroy_tensor);
    TensorView view = example.tensor.view();
    const auto bytes = call_c<size_t>(api_.bytes_of, host.get());
    view.type = mnn_type(view, bytes);
    view.data = static_cast<TensorHead*>(host.get())->host;
    if (bytes != view.size_bytes()) {
      fail(ErrorCode::unsupported, "its session has {} bytes for '{}', which is {}", bytes,
           example.name, io::describe(example.tensor));
    }
    return {&example, inner, std::move(host), view};
  }

  const MnnApi& api_;
  Handle net_;
  void* session_ = nullptr;  // belongs to `net_`
  std::vector<MnnPort> inputs_;
  std::vector<MnnPort> outputs_;
};

/// The extension refers to Python's symbols, though nothing here reaches the code that uses them.
Library load_extension(const std::string& venv) {
  load_python(venv);
  return {site_packages(venv), "_mnncengine"};
}

class Mnn final : public Peer {
 public:
  explicit Mnn(const std::string& venv) : venv_(venv), api_(load_extension(venv)) {}

  std::string version() const override { return call_c<const char*>(api_.version); }

  std::unique_ptr<Runner> load(const Workload& workload) const override {
    return std::make_unique<MnnRunner>(api_, convert(workload), workload);
  }

 private:
  /// Keeps the result in the environment, under the name and size of the source.
  std::string convert(const Workload& workload) const {
    const std::filesystem::path source = workload.model_path;
    const std::string target =
        text("{}/{}-{}.mnn", venv_, source.parent_path().filename().string(), file_size(source));
    if (std::filesystem::exists(target)) return target;
    // Not through its mnnconvert command, which installs a package and reports each use to a
    // server.
    const std::string partial = target + ".partial";
    const std::string log = output_of(
        {venv_ + "/bin/python", "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)", "-f",
         workload.is_tflite() ? "TFLITE" : "ONNX", "--modelFile", source, "--MNNModel", partial});
    if (log.find("Converted Success") == std::string::npos) {
      const size_t cause = std::min({log.find("NOT_SUPPORTED"), log.find("These Op"), log.size()});
      fail(ErrorCode::unsupported, "its converter gives up. {}",
           log.substr(cause, log.find('\n', cause) - cause));
    }
    std::filesystem::rename(partial, target);
    return target;
  }

  std::string venv_;
  MnnApi api_;
};

}  // namespace

std::unique_ptr<Peer> open_mnn(const std::string& venv) { return std::make_unique<Mnn>(venv); }

}  // namespace hunch::bench
