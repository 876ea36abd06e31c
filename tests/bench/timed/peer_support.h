// What driving another engine through its C API takes, whichever engine it is.
#pragma once

#include "engine.h"

namespace hunch::bench {

/// The folder into which the Python environment `venv` installs wheels.
std::string site_packages(const std::string& venv);

/// A shared library. It stays loaded to the end of the process, as its threads may too.
class Library {
 public:
  /// Loads the file in `folder` whose name begins with `prefix`; the rest is a version number.
  /// Libraries that are loaded later see its symbols only if it is `global`.
  Library(const std::string& folder, const std::string& prefix, bool global = false);
  void* symbol(const char* name) const;

 private:
  void* handle_ = nullptr;
};

/// The library of the environment's Python, whose symbols its extensions then find.
Library load_python(const std::string& venv);

/// Calls a C function whose parameters have exactly the types of `arguments`. Those of the peers'
/// objects are all `void*` here, so that the benchmark builds without their headers.
template <class Return, class... Arguments>
Return call_c(void* function, Arguments... arguments) {
  return reinterpret_cast<Return (*)(Arguments...)>(function)(arguments...);
}

using Handle = std::unique_ptr<void, void (*)(void*)>;

/// Has the C function `release` destroy `object`.
inline Handle own(void* object, void* release) {
  return {object, reinterpret_cast<void (*)(void*)>(release)};
}

/// A runner whose engine is bound, once, to input and output memory that is held here.
class BoundRunner : public Runner {
 public:
  explicit BoundRunner(const Workload& workload);
  std::vector<NamedTensor> outputs() const final { return outputs_; }

 protected:
  std::vector<NamedTensor> inputs_;
  std::vector<NamedTensor> outputs_;
};

}  // namespace hunch::bench
