// The kernel sources of this folder, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace hunch::kernels {

struct GpuFile {
  std::string_view name;  // without ".cl"
  std::string_view text;
};

std::span<const GpuFile> gpu_files();

}  // namespace hunch::kernels
