// Between UTF-8, which Hunch's paths are, and the system's own encoding.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace hunch {

inline std::filesystem::path to_path(std::string_view utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

inline std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string utf8 = path.u8string();
  return {utf8.begin(), utf8.end()};
}

}  // namespace hunch
