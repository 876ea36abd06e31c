// OpenVINO through its C API: float32, fixed shapes, latency mode, inputs and outputs bound.
#include "base/failure.h"
#include "peer_support.h"

namespace hunch::bench {
namespace {

// The layouts of the few structures that the C API passes by value or fills in.
struct FixedShape {
  int64_t rank;
  const int64_t* extents;
};
struct Interval {
  int64_t least, most;
};
struct PartialShape {
  Interval rank;
  const Interval* extents;
};
struct Property {
  const char* key;
  const char* value;
};
struct Version {
  const char* build;
  const char* description;
};

/// OpenVINO's number for `type`.
int element_type(DataType type) {
  using enum DataType;
  constexpr std::pair<DataType, int> numbers[] = {
      {boolean, 1}, {float16, 3}, {float32, 4}, {int8, 7}, {int32, 9}, {int64, 10}, {uint8, 16}};
  for (const auto& [known, number] : numbers) {
    if (known == type) return number;
  }
  fail(ErrorCode::unsupported, "the benchmark cannot pass {} to OpenVINO", to_string(type));
}

class OpenVinoApi : public Library {
 public:
  using Library::Library;

  void check(int status) const {
    if (status == 0) return;
    const char* message = call_c<const char*>(symbol("ov_get_last_err_msg"));
    fail(ErrorCode::unsupported, "status {}: {}", status, message ? message : "no message");
  }

  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const {
    check(call_c<int>(symbol(function), arguments...));
  }

  /// For a function that returns a new object through its last parameter.
  template <class... Arguments>
  Handle make(const char* create, const char* release, Arguments... arguments) const {
    void* object = nullptr;
    call(create, arguments..., &object);
    return own(object, symbol(release));
  }
};

void fix_input_shapes(const OpenVinoApi& api, void* model, const std::vector<NamedTensor>& inputs) {
  std::vector<std::array<Interval, max_rank>> extents(inputs.size());
  std::vector<const char*> names(inputs.size());
  std::vector<PartialShape> shapes(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Shape& shape = inputs[i].tensor.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) extents[i][axis] = {shape[axis], shape[axis]};
    names[i] = inputs[i].name.c_str();
    shapes[i] = {{shape.rank(), shape.rank()}, extents[i].data()};
  }
  api.call("ov_model_reshape", model, names.data(), shapes.data(), shapes.size());
}

Handle compile(const OpenVinoApi& api, void* core, const Workload& workload) {
  const char* no_weights_file = nullptr;
  const Handle model = api.make("ov_core_read_model", "ov_model_free", core,
                                workload.model_path.c_str(), no_weights_file);
  fix_input_shapes(api, model.get(), workload.inputs);
  const std::string threads = std::to_string(workload.threads);
  const Property properties[] = {
      {"PERFORMANCE_HINT", "LATENCY"},
      {"INFERENCE_PRECISION_HINT", "f32"},
      {"INFERENCE_NUM_THREADS", threads.c_str()},
      // Like the other engines, it gets all the threads asked for, and the system places them.
      {"ENABLE_HYPER_THREADING", "YES"},
      {"ENABLE_CPU_PINNING", "NO"},
  };
  Handle compiled = api.make("ov_core_compile_model_props", "ov_compiled_model_free", core,
                             model.get(), "CPU", std::size(properties), properties);
  // Left to itself, it computes in bfloat16 wherever the processor has that.
  const Handle precision = api.make("ov_compiled_model_get_property", "ov_free", compiled.get(),
                                    "INFERENCE_PRECISION_HINT");
  if (const std::string_view name = static_cast<const char*>(precision.get()); name != "f32") {
    fail(ErrorCode::unsupported, "it would compute in {}", name);
  }
  return compiled;
}

class OpenVinoRunner final : public BoundRunner {
 public:
  OpenVinoRunner(const OpenVinoApi& api, void* core, const Workload& workload)
      : BoundRunner(workload),
        api_(api),
        infer_(api.symbol("ov_infer_request_infer")),
        model_(compile(api, core, workload)),
        request_(api.make("ov_compiled_model_create_infer_request", "ov_infer_request_free",
                          model_.get())) {
    // By position in ONNX, since an input that is passed straight to an output loses its own name.
    // Hunch has a TFLite model's outputs in the order of its signature, which OpenVINO ignores.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (workload.is_tflite()) {
        bind(outputs_[i]);
      } else {
        api.call("ov_infer_request_set_output_tensor_by_index", request_.get(), i,
                 wrap(outputs_[i].tensor).get());
      }
    }
    for (NamedTensor& input : inputs_) bind(input);
  }

 private:
  Handle wrap(Tensor& tensor) const {
    const FixedShape shape{tensor.shape().rank(), tensor.shape().begin()};
    return api_.make("ov_tensor_create_from_host_ptr", "ov_tensor_free",
                     element_type(tensor.data_type()), shape, tensor.mutable_bytes().data());
  }

  void bind(NamedTensor& port) const {
    api_.call("ov_infer_request_set_tensor", request_.get(), port.name.c_str(),
              wrap(port.tensor).get());
  }

  void run() override { api_.check(call_c<int>(infer_, request_.get())); }

  const OpenVinoApi& api_;
  void* infer_;  // looked up once, to keep that out of the timings
  Handle model_;
  Handle request_;
};

class OpenVino final : public Peer {
 public:
  explicit OpenVino(const std::string& venv)
      : api_(site_packages(venv) + "/openvino/libs", "libopenvino_c.so"),
        core_(api_.make("ov_core_create", "ov_core_free")) {}

  std::string version() const override {
    Version version{};
    api_.call("ov_get_openvino_version", &version);
    const Handle owner = own(&version, api_.symbol("ov_version_free"));
    const std::string build = version.build;
    return build.substr(0, build.find('-'));
  }

  std::unique_ptr<Runner> load(const Workload& workload) const override {
    return std::make_unique<OpenVinoRunner>(api_, core_.get(), workload);
  }

 private:
  OpenVinoApi api_;
  Handle core_;
};

}  // namespace

std::unique_ptr<Peer> open_openvino(const std::string& venv) {
  return std::make_unique<OpenVino>(venv);
}

}  // namespace hunch::bench
