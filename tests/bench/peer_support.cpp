#include "peer_support.h"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>

#include "base/failure.h"

namespace hunch::bench {
namespace {

std::vector<NamedTensor> zeros_like(std::vector<NamedTensor> tensors) {
  for (auto& [name, tensor] : tensors) {
    tensor = unwrap(Tensor::zeros(tensor.data_type(), tensor.shape()));
  }
  return tensors;
}

}  // namespace

Library::Library(const std::string& folder, const std::string& prefix) {
  std::error_code absent;
  for (const auto& file : std::filesystem::directory_iterator(folder, absent)) {
    if (!file.path().filename().string().starts_with(prefix)) continue;
    handle_ = dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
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

BoundRunner::BoundRunner(const Workload& workload)
    : inputs_(zeros_like(workload.inputs)),
      outputs_(zeros_like(workload.outputs)),
      workload_(workload) {}

void BoundRunner::run() {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::span<std::byte> target = inputs_[i].tensor.mutable_bytes();
    if (!target.empty()) {
      std::memcpy(target.data(), workload_.inputs[i].tensor.view().data, target.size());
    }
  }
  infer();
}

}  // namespace hunch::bench
