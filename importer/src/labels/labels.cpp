#include "labels/labels.h"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "internal.h"
#include "labels/forms.h"
#include "settings/text_file.h"

namespace hunch {
namespace labels {

std::string_view trimmed(std::string_view words) {
  words = words.substr(0, words.find_last_not_of(" \t") + 1);
  return words.substr(std::min(words.find_first_not_of(" \t"), words.size()));
}

std::optional<uint32_t> parse_index(std::string_view word) {
  if (word.ends_with(".0")) word.remove_suffix(2);
  uint32_t index = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), index);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return index;
}

Labels by_index(std::vector<Indexed> entries) {
  constexpr size_t most_skipped = 1U << 16U;
  if (entries.empty()) return {};
  std::ranges::stable_sort(entries, {}, &Indexed::index);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Indexed::index);
      twice != entries.end()) {
    fail(ErrorCode::bad_format, "class {} is both '{:.60}' and '{:.60}'", twice->index, twice->name,
         twice[1].name);
  }
  if (entries[0].index != 0) {
    fail(ErrorCode::bad_format,
         "its numbers start at {0}, so '{1:.60}' may be class 0 or class {0}; number the classes "
         "from 0, or list the labels as JSON",
         entries[0].index, entries[0].name);
  }
  if (entries.back().index >= entries.size() + most_skipped) {
    fail(ErrorCode::bad_format, "it has {} labels, but one is for class {}", entries.size(),
         entries.back().index);
  }
  Labels names(size_t{entries.back().index} + 1);
  for (Indexed& entry : entries) names[entry.index] = std::move(entry.name);
  return names;
}

namespace {

std::string decoded(std::string_view bytes) {
  std::string content = as_utf8(bytes);
  using enum nlohmann::json::error_handler_t;
  const nlohmann::json json = content;
  // The two ways to write JSON differ only for bytes that are not UTF-8.
  require_format(content.find('\0') == std::string::npos &&
                     json.dump(-1, ' ', false, replace) == json.dump(-1, ' ', false, ignore),
                 "it is not UTF-8; save it as that");
  return content;
}

Labels lines_of(std::string_view rest) {
  Labels lines;
  while (!rest.empty()) {
    rest.remove_prefix(lines.emplace_back(rest.substr(0, rest.find_first_of("\r\n"))).size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
  while (!lines.empty() && trimmed(lines.back()).empty()) lines.pop_back();
  // A label that is only a space is a word of some vocabularies, and stays.
  for (std::string& line : lines) {
    if (!trimmed(line).empty()) line.erase(line.find_last_not_of(" \t") + 1);
  }
  return lines;
}

}  // namespace
}  // namespace labels

std::vector<std::string> parse_labels(std::string_view bytes, std::string_view name) {
  using namespace labels;
  const std::string content = decoded(bytes);
  const auto is_named = [folded = fold_case(name)](const char* end) {
    return folded.ends_with(end);
  };
  std::optional<Labels> found = from_json(content, is_named(".json"));
  if (!found) found = from_table(content, is_named(".csv") || is_named(".tsv"));
  if (!found) {
    const Labels lines = lines_of(content);
    found = from_numbered_lines(lines);
    for (const char* end : {".pbtxt", ".yaml", ".yml", ".xml"}) {
      if (found || !is_named(end)) continue;
      fail(ErrorCode::unsupported,
           "its lines are not labels, since it is a {} file; list them as JSON", end);
    }
    if (!found) found = lines;
  }
  if (found->empty()) fail(ErrorCode::bad_format, "it has no labels");
  return *std::move(found);
}

std::vector<std::string> parse_label_lines(std::string_view bytes) {
  const labels::Labels lines = labels::lines_of(labels::decoded(bytes));
  const auto numbered = guarded([&] { return labels::from_numbered_lines(lines); });
  return numbered && *numbered && (*numbered)->size() == lines.size() ? **numbered : lines;
}

std::vector<std::string> read_labels(std::string_view path) {
  const SharedBytes file = read_file(path);
  return with_context(path, [&] { return parse_labels(as_text(file.bytes), path); });
}

}  // namespace hunch
