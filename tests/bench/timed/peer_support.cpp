#include "peer_support.h"

#include <dlfcn.h>

#include <filesystem>

#include "base/failure.h"
#include "bench/process.h"

namespace hunch::bench {
namespace {

std::vector<NamedTensor> zeros_like(std::vector<NamedTensor> tensors) {
  for (auto& [name, tensor] : tensors) {
    tensor = unwrap(Tensor::zeros(tensor.data_type(), tensor.shape()));
  }
  return tensors;
}

}  // namespace

std::string site_packages(const std::string& venv) {
  std::error_code absent;
  for (const auto& python : std::filesystem::directory_iterator(venv + "/lib", absent)) {
    const std::filesystem::path packages = python.path() / "site-packages";
    if (is_directory(packages)) return packages;
  }
  fail(ErrorCode::io, "'{}' is no Python environment; give the peers' one with --peers", venv);
}

Library::Library(const std::string& folder, const std::string& prefix, bool global) {
  std::error_code absent;
  for (const auto& file : std::filesystem::directory_iterator(folder, absent)) {
    if (!file.path().filename().string().starts_with(prefix)) continue;
    handle_ = dlopen(file.path().c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL));
    if (!handle_) fail(ErrorCode::io, "{}", dlerror());
    return;
  }
  fail(ErrorCode::io, "there is no {}* in {}", prefix, folder);
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address) fail(ErrorCode::unsupported, "{}", dlerror());
  return address;
}

Library load_python(const std::string& venv) {
  const auto setting = [&](const char* name) {
    return output_of({venv + "/bin/python", "-c",
                      text("import sysconfig; print(end=sysconfig.get_config_var('{}'))", name)});
  };
  return {setting("LIBDIR"), setting("INSTSONAME"), true};
}

BoundRunner::BoundRunner(const Workload& workload)
    : inputs_(workload.inputs), outputs_(zeros_like(workload.outputs)) {
  for (auto& [name, tensor] : inputs_) tensor = unwrap(Tensor::copy_of(tensor));
}

}  // namespace hunch::bench
