// What OpenCL C 1.2 forbids, but the compilers of PoCL and Oclgrind let pass.
#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "kernels/gpu/files.h"

namespace hunch::test {
namespace {

/// Its names and numbers, without those in comments.
std::vector<std::string> words_of_source(std::string_view source) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  std::vector<std::string> words;
  for (size_t at = 0; at < source.size();) {
    const bool comment = source.substr(at).starts_with("//");
    const size_t end = comment ? source.find('\n', at) : source.find_first_not_of(letters, at);
    if (!comment && end > at) words.emplace_back(source.substr(at, end - at));
    at = std::max(end, at + 1);
  }
  return words;
}

TEST_CASE("no kernel uses a name that is reserved for a future type") {
  for (const kernels::GpuFile& file : kernels::gpu_files()) {
    INFO(std::string(file.name));
    const std::vector<std::string> words = words_of_source(file.text);
    for (const char* reserved : {"quad", "quad2", "quad3", "quad4", "quad8", "quad16", "bool2",
                                 "bool3", "bool4", "bool8", "bool16", "complex", "imaginary"}) {
      CHECK_MESSAGE(std::ranges::count(words, reserved) == 0, std::string(reserved));
    }
  }
}

}  // namespace
}  // namespace hunch::test
