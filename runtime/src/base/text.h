// Small things that every reader of files needs. No locale has a say in them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace hunch {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// With A to Z in lower case.
inline std::string fold_case(std::string_view words) {
  std::string folded(words);
  for (char& c : folded) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return folded;
}

}  // namespace hunch
