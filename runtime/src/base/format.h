// fmt's formatting, compiled once. Pass Hunch's own types through `to_string`.
#pragma once

// fmt's assertion handler lives in its compiled library, which Hunch does not link.
#define FMT_ASSERT(condition, message) ((void)0)
#include <fmt/core.h>

#include <string>
#include <string_view>

namespace hunch {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... args) {
  return format_arguments(pattern, fmt::make_format_args(args...));
}

/// `to_text(item)` of every item, with `separator` between them.
template <class Range, class ToText>
std::string join(const Range& items, std::string_view separator, ToText to_text) {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    joined += to_text(item);
    first = false;
  }
  return joined;
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  return join(items, separator, [](const auto& item) { return text("{}", item); });
}

}  // namespace hunch
