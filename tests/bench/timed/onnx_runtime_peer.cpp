// ONNX Runtime through its C API: every optimisation on, inputs and outputs bound.
#include "base/failure.h"
#include "peer_support.h"

namespace hunch::bench {
namespace {

constexpr uint32_t api_version = 24;
constexpr int log_fatal_only = 4;
constexpr int optimize_all = 99;
constexpr int device_allocator = 0;
constexpr int default_memory = 0;

/// Positions in the OrtApi table of functions, which only ever grows at its end.
enum class Function {
  get_error_message = 2,
  create_env = 3,
  disable_telemetry_events = 6,
  create_session = 7,
  create_session_options = 10,
  set_session_graph_optimization_level = 23,
  set_intra_op_num_threads = 24,
  create_run_options = 39,
  create_tensor_with_data_as_ort_value = 49,
  create_cpu_memory_info = 69,
  release_env = 92,
  release_status = 93,
  release_memory_info = 94,
  release_session = 95,
  release_value = 96,
  release_run_options = 97,
  release_session_options = 100,
  run_with_binding = 133,
  create_io_binding = 134,
  release_io_binding = 135,
  bind_input = 136,
  bind_output = 137,
};
using enum Function;

class OrtApi {
 public:
  explicit OrtApi(const Library& library) {
    // OrtApiBase holds two functions: GetApi and GetVersionString.
    void* const* base = call_c<void* const*>(library.symbol("OrtGetApiBase"));
    version_ = call_c<const char*>(base[1]);
    table_ = call_c<void* const*>(base[0], api_version);
    if (!table_) fail(ErrorCode::unsupported, "ONNX Runtime {} is older than 1.24", version_);
  }

  const char* version() const { return version_; }

  template <class... Arguments>
  void call(Function function, Arguments... arguments) const {
    if (void* status = call_c<void*>(find(function), arguments...)) {
      const Handle owner = own(status, find(release_status));
      fail(ErrorCode::unsupported, "{}", call_c<const char*>(find(get_error_message), status));
    }
  }

  /// For a function that returns a new object through its last parameter.
  template <class... Arguments>
  Handle make(Function create, Function release, Arguments... arguments) const {
    void* object = nullptr;
    call(create, arguments..., &object);
    return own(object, find(release));
  }

 private:
  void* find(Function function) const { return table_[static_cast<size_t>(function)]; }

  void* const* table_;
  const char* version_;
};

Handle load_model(const OrtApi& api, void* environment, const Workload& workload) {
  const Handle options = api.make(create_session_options, release_session_options);
  api.call(set_session_graph_optimization_level, options.get(), optimize_all);
  api.call(set_intra_op_num_threads, options.get(), workload.threads);
  return api.make(create_session, release_session, environment, workload.model_path.c_str(),
                  options.get());
}

class OnnxRuntimeRunner final : public BoundRunner {
 public:
  OnnxRuntimeRunner(const OrtApi& api, void* environment, const Workload& workload)
      : BoundRunner(workload),
        api_(api),
        model_(load_model(api, environment, workload)),
        memory_(api.make(create_cpu_memory_info, release_memory_info, device_allocator,
                         default_memory)),
        options_(api.make(create_run_options, release_run_options)),
        binding_(api.make(create_io_binding, release_io_binding, model_.get())) {
    for (NamedTensor& input : inputs_) bind(bind_input, input);
    for (NamedTensor& output : outputs_) bind(bind_output, output);
  }

 private:
  void bind(Function function, NamedTensor& port) {
    const std::span<std::byte> bytes = port.tensor.mutable_bytes();
    const Shape& shape = port.tensor.shape();
    // The binding keeps its own reference to the value. Both engines number types as ONNX does.
    const Handle value =
        api_.make(create_tensor_with_data_as_ort_value, release_value, memory_.get(), bytes.data(),
                  bytes.size(), shape.begin(), static_cast<size_t>(shape.rank()),
                  static_cast<int>(port.tensor.data_type()));
    api_.call(function, binding_.get(), port.name.c_str(), value.get());
  }

  void run() override { api_.call(run_with_binding, model_.get(), options_.get(), binding_.get()); }

  const OrtApi& api_;
  Handle model_;
  Handle memory_;
  Handle options_;
  Handle binding_;
};

class OnnxRuntime final : public Peer {
 public:
  explicit OnnxRuntime(const std::string& venv)
      : api_(Library(site_packages(venv) + "/onnxruntime/capi", "libonnxruntime.so")),
        environment_(api_.make(create_env, release_env, log_fatal_only, "bench")) {
    api_.call(disable_telemetry_events, environment_.get());
  }

  std::string version() const override { return api_.version(); }

  std::unique_ptr<Runner> load(const Workload& workload) const override {
    return std::make_unique<OnnxRuntimeRunner>(api_, environment_.get(), workload);
  }

 private:
  OrtApi api_;
  Handle environment_;
};

}  // namespace

std::unique_ptr<Peer> open_onnx_runtime(const std::string& venv) {
  return std::make_unique<OnnxRuntime>(venv);
}

}  // namespace hunch::bench
