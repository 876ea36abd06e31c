// Labels in JSON, and in the literals that Python prints.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "labels/forms.h"
#include "settings/text_file.h"

namespace hunch::labels {
namespace {

using Json = nlohmann::json;

constexpr int max_depth = 32;
constexpr std::string_view white_space = " \t\r\n";

char first_letter(std::string_view rest) {
  const size_t at = rest.find_first_not_of(white_space);
  return at == std::string_view::npos ? '\0' : rest[at];
}

/// Rewrites single quotes, keys that are numbers, and commas before a closing bracket. JSON stays
/// as it is.
std::string python_as_json(std::string_view rest) {
  std::string json;
  for (char quote = 0; !rest.empty();) {
    size_t length = 1;
    const char c = rest[0];
    if (quote != 0 && c == '\\') {
      length = std::min<size_t>(2, rest.size());
      json += rest.starts_with("\\'") ? "'" : rest.substr(0, length);
    } else if (quote != 0) {
      json += c == quote ? "\"" : c == '"' ? "\\\"" : rest.substr(0, 1);
      if (c == quote) quote = 0;
    } else if (c == '"' || c == '\'') {
      quote = c;
      json += '"';
    } else if (c >= '0' && c <= '9') {
      length = std::min(rest.find_first_not_of("0123456789"), rest.size());
      const char* mark = first_letter(rest.substr(length)) == ':' ? "\"" : "";
      json += text("{0}{1}{0}", mark, rest.substr(0, length));
    } else {
      const char next = c == ',' ? first_letter(rest.substr(1)) : '\0';
      json += next == ']' || next == '}' ? ' ' : c;
    }
    rest.remove_prefix(length);
  }
  return json;
}

std::string name_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || value.is_boolean()) return value.dump();
  fail(ErrorCode::bad_format, "expected a label, found {:.60}", value.dump());
}

/// [{"id": 0, "name": "cat"}, ...] or [[0, "cat"], ...]
Labels from_records(const Json& list) {
  Row header;
  if (list[0].is_object()) {
    for (const auto& item : list[0].items()) header.push_back(item.key());
  }
  std::vector<Row> rows;
  for (const Json& record : list) {
    if (record.type() != list[0].type() || (record.is_array() && record.size() != list[0].size())) {
      fail(ErrorCode::bad_format, "item {} is unlike the first: {:.60}", rows.size(),
           record.dump());
    }
    Row& row = rows.emplace_back();
    for (size_t i = 0; i < list[0].size(); ++i) {
      const Json cell = record.is_array() ? record[i] : record.value(header[i], Json());
      row.push_back(cell.is_structured() || cell.is_null() ? "" : name_of(cell));
    }
  }
  return from_rows(header, rows);
}

Labels from_list(const Json& list) {
  if (!list.empty() && list[0].is_structured()) return from_records(list);
  Labels names;
  for (const Json& item : list) names.push_back(name_of(item));
  return names;
}

/// {"0": "cat"} or {"cat": 0}
std::optional<Labels> from_map(const Json& object) {
  std::vector<Indexed> by_key;
  std::vector<Indexed> by_value;
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    if (value.is_number_unsigned()) {
      if (const auto index = parse_index(value.dump())) by_value.push_back({*index, item.key()});
    }
    if (const std::optional<uint32_t> index = parse_index(item.key())) {
      // Keras has an identifier and then the name: "0": ["n01440764", "tench"].
      by_key.push_back({*index, name_of(value.is_array() && value.size() == 2 ? value[1] : value)});
    }
  }
  // Where both are numbers, as in {"10": 0}, the keys are the indices only if the values cannot be.
  const bool has_keys = by_key.size() == object.size();
  if (by_value.size() == object.size() &&
      (!has_keys || std::ranges::count(by_value, 0U, &Indexed::index) == 1)) {
    return by_index(std::move(by_value));
  }
  return has_keys ? std::optional(by_index(std::move(by_key))) : std::nullopt;
}

Labels from_value(const Json& json) {
  if (json.is_array()) return from_list(json);
  for (const char* key : {"id2label", "label2id"}) {
    if (json.contains(key) && json[key].is_structured()) return from_value(json[key]);
  }
  if (std::optional<Labels> found = from_map(json)) return *std::move(found);
  std::vector<std::string> keys;
  for (const auto& item : json.items()) {
    if (item.value().is_structured() && (json.size() == 1 || is_heading(item.key())))
      keys.push_back(item.key());
  }
  if (keys.size() == 1) return from_value(json[keys[0]]);
  if (!keys.empty()) {
    fail(ErrorCode::bad_format, "the labels may be under '{}' or under '{}'; keep one", keys[0],
         keys[1]);
  }
  fail(ErrorCode::bad_format,
       "found no labels in its JSON: expected a list, an object of indices and names, or one of "
       "these under 'id2label' or 'labels'");
}

}  // namespace

std::optional<Labels> from_json(std::string_view content, bool is_declared) {
  const char opening = first_letter(content);
  if (opening != '[' && opening != '{' && !is_declared) return std::nullopt;
  const std::string json = python_as_json(content);
  if (!is_declared && !Json::accept(json)) {
    // A vocabulary may begin with "[PAD]" or "{", but damaged JSON is no vocabulary.
    const std::string_view inside = std::string_view(json).substr(json.find(opening) + 1);
    if (first_letter(inside) != '"' && first_letter(inside) != '{') return std::nullopt;
  }
  try {
    const Json parsed = parse_strictly<Json>(json, max_depth);
    if (!parsed.is_structured()) fail(ErrorCode::bad_format, "expected a JSON list or object");
    return from_value(parsed);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_format, "{:.300}", json_cause(error));
  }
}

}  // namespace hunch::labels
