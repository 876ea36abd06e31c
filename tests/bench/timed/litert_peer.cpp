// LiteRT's interpreter with XNNPACK, in an embedded Python. The wheel has a C API only for compiled
// models, which refuse variable tensors and outputs of dynamic size. The inputs are put once into
// the interpreter's own memory, and a run is one call of the binding, which runs no Python code.
#include <cstdlib>
#include <cstring>

#include "base/failure.h"
#include "bench/process.h"
#include "peer_support.h"

namespace hunch::bench {
namespace {

/// Starts Python, which lasts to the end of the process.
class Python {
 public:
  explicit Python(const std::string& venv) : library_(load_python(venv)) {
    const std::string home =
        output_of({venv + "/bin/python", "-c", "import sys; print(end=sys.base_prefix)"});
    setenv("PYTHONHOME", home.c_str(), 1);
    setenv("PYTHONPATH", (site_packages(venv) + ":" HUNCH_BENCH_SOURCES "/timed").c_str(), 1);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);  // NumPy would start threads of its own
    call_c<void>(library_.symbol("Py_InitializeEx"), 0);
    unsetenv("PYTHONHOME");
  }

  /// For a function that returns a new reference, or else sets an exception.
  template <class... Arguments>
  Handle get(const char* function, Arguments... arguments) const {
    return take(call_c<void*>(library_.symbol(function), arguments...));
  }

  template <class... Arguments>
  Handle method(const Handle& object, const char* name, const char* format,
                Arguments... arguments) const {
    using Variadic = void* (*)(void*, const char*, const char*, ...);
    const auto function = reinterpret_cast<Variadic>(library_.symbol("PyObject_CallMethod"));
    return take(function(object.get(), name, format, arguments...));
  }

  void call(const Handle& function) const { take(call_c<void*>(call_, function.get())); }

  std::string to_text(void* object) const {
    return call_c<const char*>(library_.symbol("PyUnicode_AsUTF8"),
                               get("PyObject_Str", object).get());
  }

  void* to_address(const Handle& number) const {
    return call_c<void*>(library_.symbol("PyLong_AsVoidPtr"), number.get());
  }

 private:
  Handle take(void* object) const {
    if (object) return own(object, release_);
    void* error[3] = {};  // its type, value and traceback
    call_c<void>(library_.symbol("PyErr_Fetch"), &error[0], &error[1], &error[2]);
    const Handle owners[] = {own(error[0], release_), own(error[1], release_),
                             own(error[2], release_)};
    fail(ErrorCode::unsupported, "{}", to_text(error[1]));
  }

  Library library_;
  // Looked up once, to keep that out of the timings.
  void* call_ = library_.symbol("PyObject_CallNoArgs");
  void* release_ = library_.symbol("Py_DecRef");
};

class LiteRtRunner final : public Runner {
 public:
  LiteRtRunner(const Python& python, const Handle& script, const Workload& workload)
      : python_(python),
        workload_(workload),
        model_(python.method(script, "Model", "si", workload.model_path.c_str(), workload.threads)),
        invoke_(python.get("PyObject_GetAttrString", model_.get(), "invoke")) {
    for (const NamedTensor& input : workload.inputs) {
      void* target = address_of(input);
      if (!target) fail(ErrorCode::unsupported, "it has no input '{}'", input.name);
      std::memcpy(target, input.tensor.view().data, input.tensor.view().size_bytes());
    }
  }

  void run() override { python_.call(invoke_); }

  std::vector<NamedTensor> outputs() const override {
    std::vector<NamedTensor> copies;
    for (const NamedTensor& example : workload_.outputs) {
      TensorView view = example.tensor.view();
      view.data = address_of(example);
      if (!view.data) continue;  // state, which it keeps to itself
      copies.push_back({example.name, unwrap(Tensor::copy_of(view))});
    }
    return copies;
  }

 private:
  void* address_of(const NamedTensor& port) const {
    return python_.to_address(python_.method(model_, "address", "sn", port.name.c_str(),
                                             port.tensor.view().size_bytes()));
  }

  const Python& python_;
  const Workload& workload_;
  Handle model_;
  Handle invoke_;
};

class LiteRt final : public Peer {
 public:
  explicit LiteRt(const std::string& venv)
      : python_(venv), script_(python_.get("PyImport_ImportModule", "litert_model")) {}

  std::string version() const override {
    return python_.to_text(python_.method(script_, "version", nullptr).get());
  }

  std::unique_ptr<Runner> load(const Workload& workload) const override {
    return std::make_unique<LiteRtRunner>(python_, script_, workload);
  }

 private:
  Python python_;
  Handle script_;
};

}  // namespace

std::unique_ptr<Peer> open_litert(const std::string& venv) {
  return std::make_unique<LiteRt>(venv);
}

}  // namespace hunch::bench
