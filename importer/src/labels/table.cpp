// CSV, told apart from labels that hold commas.
#include <algorithm>
#include <set>

#include "internal.h"
#include "labels/forms.h"

namespace hunch::labels {
namespace {

/// Takes a cell from the front of `rest`, up to the delimiter or the line's end.
std::optional<std::string> take_cell(std::string_view& rest, char delimiter) {
  const std::string ends{delimiter, '\r', '\n'};
  const auto take_to_end = [&] {
    const std::string_view part = rest.substr(0, rest.find_first_of(ends));
    rest.remove_prefix(part.size());
    return trimmed(part);
  };
  while (rest.starts_with(' ')) rest.remove_prefix(1);
  if (!rest.starts_with('"')) return std::string(take_to_end());
  std::string cell;
  while (true) {
    const size_t quote = rest.find('"', 1);
    if (quote == std::string_view::npos) return std::nullopt;
    cell += rest.substr(1, quote - 1);
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) break;
    cell += '"';
  }
  return take_to_end().empty() ? std::optional(cell) : std::nullopt;
}

/// Nothing if a quote is not closed where a cell ends.
std::optional<std::vector<Row>> split_rows(std::string_view rest, char delimiter) {
  std::vector<Row> rows(1);
  while (true) {
    std::optional<std::string> cell = take_cell(rest, delimiter);
    if (!cell) return std::nullopt;
    rows.back().push_back(*std::move(cell));
    if (rest.empty()) return rows;
    if (rest[0] != delimiter) rows.emplace_back();
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
}

ptrdiff_t filled_cells(const Row& row) { return std::ssize(row) - std::ranges::count(row, ""); }

/// The column that holds the numbers from 0 to N - 1, if one does.
std::optional<size_t> counting_column(std::span<const Row> rows) {
  for (size_t i = 0; rows.size() > 1 && i < rows[0].size(); ++i) {
    std::set<uint32_t> numbers;
    for (const Row& row : rows) {
      const std::optional<uint32_t> number = parse_index(row[i]);
      if (!number || *number >= rows.size()) break;
      numbers.insert(*number);
    }
    if (numbers.size() == rows.size()) return i;
  }
  return std::nullopt;
}

/// Nothing unless a header, a column of indices or the file's name shows that the rows are a table
/// of several columns.
std::optional<Labels> from_columns(std::vector<Row> all, bool is_declared) {
  std::erase_if(all, [](const Row& row) { return filled_cells(row) == 0; });
  // Titles and Excel's "sep=;" come before the first row of several cells.
  const auto start =
      std::ranges::find_if(all, [](const Row& row) { return filled_cells(row) > 1; });
  if (start == all.end()) return std::nullopt;
  const std::span<const Row> rows(start, all.end());
  if (!std::ranges::all_of(rows, [&](const Row& row) { return row.size() == start->size(); })) {
    return std::nullopt;
  }
  const std::span<const Row> body = rows.subspan(1);
  if (!body.empty() &&
      std::ranges::any_of(*start, is_declared ? is_heading : is_heading_of_names) &&
      std::ranges::none_of(*start,
                           [](const auto& cell) { return parse_index(cell).has_value(); })) {
    return from_rows(*start, body);
  }
  if (const auto column = counting_column(body); column && !parse_index((*start)[*column])) {
    return from_rows(*start, body);
  }
  if (is_declared && all.size() == 1) return *start;
  // The header that pandas writes has no title for the indices.
  const bool has_pandas_header = start - all.begin() == 1 && all[0].size() == start->size();
  if (counting_column(rows) && (start == all.begin() || has_pandas_header) &&
      (is_declared || start->size() == 2)) {
    return from_rows({}, rows);
  }
  return std::nullopt;
}

Labels from_one_column(std::span<const Row> rows) {
  Labels names;
  for (const Row& row : rows) {
    const auto cell = std::ranges::find_if_not(row, &std::string::empty);
    names.push_back(cell == row.end() ? "" : *cell);
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  // A title, or Excel's "sep=;", may come before the heading.
  const auto heading = std::ranges::find_if(names, is_heading_of_names);
  const auto ends_title = [](const std::string& line) {
    return line.empty() || line.starts_with('#') || line.starts_with("sep=");
  };
  if (heading != names.end() && (heading == names.begin() || ends_title(heading[-1]))) {
    names.erase(names.begin(), heading + 1);
    std::erase(names, "");
  }
  return from_numbered_lines(names).value_or(names);
}

}  // namespace

std::optional<Labels> from_table(std::string_view content, bool is_declared) {
  std::optional<std::vector<Row>> chosen;  // by the first delimiter that most rows have, or commas
  for (const char delimiter : {'\t', ';', ','}) {
    std::optional<std::vector<Row>> rows = split_rows(content, delimiter);
    if (!rows) continue;
    if (std::optional<Labels> found = from_columns(*rows, is_declared)) return found;
    if (chosen) continue;
    const auto split = std::ranges::count_if(*rows, [](const Row& row) { return row.size() > 1; });
    if (delimiter == ',' || 2 * split > std::ranges::count_if(*rows, filled_cells))
      chosen = std::move(rows);
  }
  if (!is_declared) return std::nullopt;
  if (!chosen) fail(ErrorCode::bad_format, "a quote is not closed at the end of its cell");
  const auto wide =
      std::ranges::find_if(*chosen, [](const Row& row) { return filled_cells(row) > 1; });
  if (wide == chosen->end()) return from_one_column(*chosen);
  for (const Row& row : std::span<const Row>(wide, chosen->end())) {
    if (filled_cells(row) == 0 || row.size() == wide->size()) continue;
    fail(ErrorCode::bad_format,
         "row {} has {} cells, and row {} has {}; put quotes around labels that hold the separator",
         wide - chosen->begin() + 1, wide->size(), &row - chosen->data() + 1, row.size());
  }
  std::erase_if(*chosen, [](const Row& row) { return filled_cells(row) == 0; });
  const auto has_index = [&](const Row& row) {
    return row.size() == chosen->back().size() && parse_index(row[0]);
  };
  if (std::ranges::all_of(*chosen, has_index)) return from_rows({}, *chosen);
  fail(
      ErrorCode::bad_format,
      "it has several columns, and no header that says which has the labels; call that one 'name'");
}

}  // namespace hunch::labels
