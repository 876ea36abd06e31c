// Lines that begin with their class's index, told apart from labels that begin with a number.
#include <algorithm>
#include <map>
#include <set>

#include "internal.h"
#include "labels/forms.h"

namespace hunch::labels {
namespace {

/// Nothing unless a number and a separator come first. "1st", "0.5" and "0-9" have no separator.
std::optional<Indexed> split_number(std::string_view line) {
  line = trimmed(line);
  const size_t digits = std::min(line.find_first_not_of("0123456789"), line.size());
  const std::optional<uint32_t> index = parse_index(line.substr(0, digits));
  if (!index) return std::nullopt;
  const std::string_view rest = line.substr(digits);
  std::string_view name = trimmed(rest);
  for (const std::string_view separator : {":", ",", ";", "=", "|", ". ", ") ", "- "}) {
    if (!name.starts_with(separator)) continue;
    name = trimmed(name.substr(separator.size()));
    break;
  }
  if (name.size() == rest.size() && !rest.empty()) return std::nullopt;
  if (name.size() > 1 && (name[0] == '"' || name[0] == '\'') &&
      name.find(name[0], 1) == name.size() - 1) {
    name = name.substr(1, name.size() - 2);
  }
  return Indexed{*index, std::string(name)};
}

/// "id name", "names:"
bool is_header_line(std::string_view line) {
  return is_heading(line.substr(0, line.find_first_of(" \t:,;|")));
}

/// Indices run through most of a range. Amounts ("7 up", "100 plus") do not, or else they count
/// one thing ("0 stars", "1 star", "2 stars").
bool are_indices(std::span<const Indexed> entries) {
  std::set<uint32_t> numbers;
  std::map<std::string_view, size_t> counts;
  size_t commonest = 0;
  for (const Indexed& entry : entries) {
    numbers.insert(entry.index);
    std::string_view name = entry.name;
    if (name.empty()) return false;
    if (name.size() > 3 && name.ends_with('s')) name.remove_suffix(1);
    commonest = std::max(commonest, ++counts[name]);
  }
  if (numbers.empty() || (commonest > 1 && 2 * commonest > entries.size())) return false;
  const uint32_t last = *numbers.rbegin();
  const bool starts_at_one = *numbers.begin() == 1 && numbers.size() == entries.size() && last > 1;
  return (*numbers.begin() == 0 || starts_at_one) && last < 2 * numbers.size();
}

}  // namespace

std::optional<Labels> from_numbered_lines(std::span<const std::string> lines) {
  std::vector<Indexed> entries;
  std::vector<size_t> others;
  size_t bare = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = trimmed(lines[i]);
    if (line.empty() || line.starts_with('#')) continue;
    const std::optional<Indexed> entry = split_number(line);
    if (entry && !entry->name.empty()) {
      entries.push_back(*entry);
    } else if (entry) {
      ++bare;
    } else if (!entries.empty() || !is_header_line(line)) {
      others.push_back(i);
    }
  }
  if (entries.size() <= others.size() + bare || !are_indices(entries)) return std::nullopt;
  if (!others.empty()) {
    fail(ErrorCode::bad_format,
         "most lines begin with their class's number, but line {} ('{:.60}') does not; number "
         "every line, or list the labels as JSON",
         others[0] + 1, lines[others[0]]);
  }
  for (const std::string& line : lines) {
    if (const auto entry = split_number(line); entry && entry->name.empty())
      entries.push_back(*entry);
  }
  return by_index(std::move(entries));
}

}  // namespace hunch::labels
