// Which column of a table has the names, and which the indices.
#include <algorithm>
#include <set>
#include <tuple>

#include "internal.h"
#include "labels/forms.h"

namespace hunch::labels {
namespace {

/// What a heading says of its column. Of two columns with text, the greater has the names.
enum class Heading { unknown, index, classes, name, display_name };

Heading heading_of(std::string_view words) {
  std::string word = fold_case(words);
  std::erase_if(word, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '.'; });
  const auto is_any = [&](std::initializer_list<std::string_view> known) {
    return std::ranges::count(known, word) > 0;
  };
  if (is_any({"classes", "categories"})) return Heading::classes;
  if (word.ends_with('s') && !word.ends_with("ss")) word.pop_back();
  if (word == "displayname") return Heading::display_name;
  for (const std::string_view kind : {"class", "label", "category"}) {
    if (word == kind) return Heading::classes;
    if (!word.starts_with(kind)) continue;
    word.erase(0, kind.size());
    break;
  }
  if (is_any({"name", "label"})) return Heading::name;
  return is_any({"index", "idx", "id", "number", "num", "no", "#"}) ? Heading::index
                                                                    : Heading::unknown;
}

struct Column {
  size_t position = 0;
  std::string title;
  Heading heading = Heading::unknown;
  std::vector<uint32_t> numbers;  // empty unless all cells are numbers
  bool counts_rows = false;       // the numbers are 0 to N - 1, in any order
};

std::vector<Column> filled_columns(const Row& header, std::span<const Row> rows) {
  std::vector<Column> columns;
  for (size_t i = 0; i < rows[0].size(); ++i) {
    if (std::ranges::all_of(rows, [&](const Row& row) { return row[i].empty(); })) continue;
    Column column{i, header.empty() ? text("{}", i + 1) : text("'{:.60}'", header[i])};
    if (!header.empty()) column.heading = heading_of(header[i]);
    for (const Row& row : rows) {
      if (const std::optional<uint32_t> number = parse_index(row[i]))
        column.numbers.push_back(*number);
    }
    if (column.numbers.size() != rows.size()) column.numbers.clear();
    const std::set<uint32_t> distinct(column.numbers.begin(), column.numbers.end());
    column.counts_rows = distinct.size() == rows.size() && *distinct.rbegin() == rows.size() - 1;
    columns.push_back(std::move(column));
  }
  return columns;
}

/// Takes the column of the greatest `merit` out of `columns`. `is_rival` says whether another of
/// the same merit would give another result.
template <class Merit, class IsRival>
Column take_best(std::vector<Column>& columns, const char* content, Merit merit, IsRival is_rival) {
  const auto found = std::ranges::max_element(columns, {}, merit);
  Column best = std::move(*found);
  columns.erase(found);
  for (const Column& other : columns) {
    if (merit(other) != merit(best) || !is_rival(best, other)) continue;
    fail(ErrorCode::bad_format,
         "the {} may be in column {} or in column {}; keep one, or give it a header with 'index' "
         "and 'name'",
         content, best.title, other.title);
  }
  return best;
}

}  // namespace

bool is_heading(std::string_view words) { return heading_of(words) != Heading::unknown; }

bool is_heading_of_names(std::string_view words) { return heading_of(words) > Heading::index; }

Labels from_rows(const Row& header, std::span<const Row> rows) {
  std::vector<Column> columns = rows.empty() ? std::vector<Column>() : filled_columns(header, rows);
  if (columns.empty()) return {};
  const size_t first = columns[0].position;
  const auto name_merit = [&](const Column& column) {
    const bool is_text = column.numbers.empty();
    const bool is_named = column.heading >= Heading::name;
    return std::tuple(is_named, is_text, column.heading != Heading::index, column.heading,
                      !is_text && column.position != first);
  };
  const Column names = take_best(columns, "labels", name_merit, [](auto&, auto&) { return true; });

  std::erase_if(columns, [&](const Column& column) {
    if (column.heading == Heading::index || column.heading == Heading::classes) {
      return column.numbers.empty();
    }
    return !column.counts_rows && (column.numbers.empty() || column.position != first);
  });
  std::vector<Indexed> entries;
  entries.reserve(rows.size());
  for (const Row& row : rows) {
    entries.push_back({static_cast<uint32_t>(entries.size()), row[names.position]});
  }
  if (!columns.empty()) {
    const auto index_merit = [](const Column& column) {
      return std::pair(column.counts_rows, column.heading != Heading::unknown);
    };
    const Column indices =
        take_best(columns, "indices", index_merit,
                  [](const Column& a, const Column& b) { return a.numbers != b.numbers; });
    for (size_t i = 0; i < entries.size(); ++i) entries[i].index = indices.numbers[i];
  }
  return by_index(std::move(entries));
}

}  // namespace hunch::labels
