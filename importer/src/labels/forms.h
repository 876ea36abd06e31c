// The forms of a label file, and what their readers share. All of them take UTF-8, and throw a
// Failure for a file that is of their form but is ambiguous or damaged.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hunch::labels {

using Labels = std::vector<std::string>;
using Row = std::vector<std::string>;

// Each gives nothing for a file of another form. `is_declared`: the file's name says that it is of
// this one.

/// JSON, or a list or dictionary as Python prints it.
std::optional<Labels> from_json(std::string_view content, bool is_declared);
/// CSV, with commas, semicolons or tabs.
std::optional<Labels> from_table(std::string_view content, bool is_declared);
/// "0 zero", "0: zero" and the like.
std::optional<Labels> from_numbered_lines(std::span<const std::string> lines);

/// Finds the column of names, and that of indices if there is one. All rows are equally long, and
/// so is `header` unless it is empty.
Labels from_rows(const Row& header, std::span<const Row> rows);
/// Whether a column of names or of indices is called so.
bool is_heading(std::string_view words);
bool is_heading_of_names(std::string_view words);

struct Indexed {
  uint32_t index = 0;
  std::string name;
};

/// A class that `entries` skip gets an empty label.
Labels by_index(std::vector<Indexed> entries);
/// Nothing unless `word` is only digits, or a whole number as a spreadsheet writes it: "3.0".
std::optional<uint32_t> parse_index(std::string_view word);
/// Without the spaces and tabs at either end.
std::string_view trimmed(std::string_view words);

}  // namespace hunch::labels
