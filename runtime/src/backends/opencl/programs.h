// Built programs, kept in memory and on disk.
#pragma once

#include <map>
#include <mutex>

#include "backends/opencl/api.h"

namespace hunch::opencl {

class Device;

/// Thread-safe.
class Programs {
 public:
  /// With no folder, nothing is kept on disk.
  Programs(const Device& device, std::string folder);

  /// A new object for the kernel `entry` of `source`. Throws with the compiler's log.
  Handle<cl_kernel> kernel(const std::string& source, const std::string& entry);
  /// In the cache, a file that is only for this content, device and driver. Empty if there is no
  /// cache.
  std::string path_for(std::string_view content, std::string_view suffix) const;

 private:
  Handle<cl_program> load(const std::string& path) const;
  Handle<cl_program> build(const std::string& source, const std::string& entry) const;
  void store(cl_program program, const std::string& path) const;

  const Device& device_;
  std::string folder_;
  std::string options_;
  std::string identity_;
  std::mutex mutex_;
  std::map<std::string, Handle<cl_program>> built_;  // by source
};

}  // namespace hunch::opencl
