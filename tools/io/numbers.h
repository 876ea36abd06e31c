// Numbers that people type, read the same way in every locale.
#pragma once

#include <algorithm>
#include <charconv>
#include <locale>
#include <optional>
#include <sstream>
#include <string_view>
#include <type_traits>
#include <vector>

namespace hunch::io {

/// Stricter than CLI11, which reads 010 as eight and -1 as a large unsigned number.
template <class T>
std::optional<T> parse_number(std::string_view word, T lowest, T highest) {
  T value{};
  bool whole_word = false;
  if constexpr (std::is_floating_point_v<T>) {
    // Apple's library has from_chars for integers only.
    std::istringstream stream{std::string(word)};
    stream.imbue(std::locale::classic());
    whole_word = stream >> std::noskipws >> value && stream.eof();
  } else {
    const char* begin = std::to_address(word.begin());
    const auto [end, error] = std::from_chars(begin, begin + word.size(), value);
    whole_word = error == std::errc() && end == begin + word.size();
  }
  return whole_word && value >= lowest && value <= highest ? std::optional(value) : std::nullopt;
}

/// Empty unless every part is such a number.
template <class T>
std::vector<T> parse_numbers(std::string_view word, char separator, T lowest, T highest) {
  std::vector<T> values;
  for (size_t start = 0; start <= word.size();) {
    const size_t end = std::min(word.find(separator, start), word.size());
    const std::optional<T> value = parse_number(word.substr(start, end - start), lowest, highest);
    if (!value) return {};
    values.push_back(*value);
    start = end + 1;
  }
  return values;
}

}  // namespace hunch::io
