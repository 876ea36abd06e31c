// Small things that every reader of files needs. No locale has a say in them. Names come from model
// files and may hold any bytes, so they pass through `printable` before they are shown.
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

/// `raw` on one line of valid UTF-8. The bytes of control characters, of marks that reorder text,
/// and of whatever is not UTF-8 become \xNN. Past about `most` bytes, the rest becomes "...".
std::string printable(std::string_view raw, size_t most = std::string_view::npos);
/// The same, but a line break stays one.
std::string printable_lines(std::string_view raw, size_t most = std::string_view::npos);

/// `raw` in quotes as a JSON string, with U+FFFD for each byte that is not UTF-8.
std::string json_string(std::string_view raw);

}  // namespace hunch
