// Text as editors and shells save it, and the JSON in it.
#pragma once

#include <set>

#include "internal.h"

namespace hunch {

/// Drops a byte-order mark, and converts the UTF-16 that Windows PowerShell writes unless told
/// otherwise. Throws a Failure.
std::string as_utf8(std::string_view bytes);

/// The message of an exception of nlohmann's, without its "[json.exception.parse_error.101] ".
inline std::string_view json_cause(const std::exception& error) {
  const std::string_view message = error.what();
  return message.substr(message.find("] ") + 2);
}

/// Refuses a repeated key, of which the parser would keep only the last. Throws a Failure.
template <class Json>
Json parse_strictly(const std::string& content, int max_depth, size_t max_keys = SIZE_MAX) {
  std::vector<std::set<std::string>> keys;  // of the objects that are open
  const auto check = [&](int depth, typename Json::parse_event_t event, const Json& parsed) {
    require_format(depth <= max_depth, "it nests more than {} deep", max_depth);
    if (event == Json::parse_event_t::object_start) keys.emplace_back();
    if (event == Json::parse_event_t::object_end) keys.pop_back();
    if (event != Json::parse_event_t::key) return true;
    const auto key = parsed.template get<std::string>();
    require_format(keys.back().insert(key).second, "the key '{:.60}' is repeated", key);
    if (keys.back().size() <= max_keys) return true;
    fail(ErrorCode::limit_exceeded, "an object has more than {} keys", max_keys);
  };
  try {
    const PlainNumbers plain;
    return Json::parse(content, check);
  } catch (const typename Json::exception& error) {
    fail(ErrorCode::bad_format, "{:.300}", json_cause(error));
  }
}

}  // namespace hunch
