// Tests run in the order of their files' names, so this one is the last.
#include "kernels/gpu/files.h"
#include "opencl_kernels/checks.h"

namespace hunch::test {
namespace {

TEST_CASE("this suite has run every kernel that has no suite of its own") {
  constexpr std::string_view elsewhere[] = {"product_", "plain_", "depthwise", "texture"};
  for (const kernels::GpuFile& file : kernels::gpu_files()) {
    bool needed = file.text.find("\nKERNEL {") != std::string_view::npos;
    for (const std::string_view prefix : elsewhere)
      needed = needed && !file.name.starts_with(prefix);
    INFO(std::string(file.name));
    CHECK((!needed || has_run(file.name)));
  }
}

}  // namespace
}  // namespace hunch::test
