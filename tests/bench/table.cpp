#include "table.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/failure.h"

namespace hunch::bench {
namespace {

using Line = std::vector<std::string>;

std::string figure_text(const Figure& figure, Column::Kind kind) {
  if (!figure.value) return figure.remark;
  if (kind > Column::worst) return text("{:.2f}{}", *figure.value, figure.remark);
  if (*figure.value < 99.95) return text("{:.1f}{}", *figure.value, figure.remark);
  std::string digits = text("{:.0f}", *figure.value);
  for (size_t end = digits.size(); end > 3;) digits.insert(end -= 3, ",");
  return digits + figure.remark;
}

/// The first line has the titles. Text is aligned on the left, and numbers on the right.
std::string lay_out(const std::vector<Line>& lines, const std::function<bool(size_t)>& is_text) {
  Line rendered(lines.size() + 1, "|");
  for (size_t column = 0; column < lines[0].size(); ++column) {
    const auto is_empty = [&](const Line& line) { return line[column].empty(); };
    if (std::all_of(lines.begin() + 1, lines.end(), is_empty)) continue;
    size_t width = 0;
    for (const Line& line : lines) width = std::max(width, line[column].size());
    rendered[1] += std::string(width + 1, '-') + (is_text(column) ? "-|" : ":|");
    for (size_t i = 0; i < lines.size(); ++i) {
      const std::string& cell = lines[i][column];
      rendered[i == 0 ? 0 : i + 1] +=
          is_text(column) ? text(" {:<{}} |", cell, width) : text(" {:>{}} |", cell, width);
    }
  }
  return join(rendered, "\n") + "\n";
}

}  // namespace

Figure operator/(const Figure& above, const Figure& below) {
  if (!above.value || !below.value || *below.value == 0) return {};
  return {*above.value / *below.value, above.remark};
}

void Table::add_row(const std::string& group, const std::string& name,
                    const std::function<std::vector<Figure>()>& measure) {
  std::fprintf(stderr, "Measuring %s\n", name.c_str());
  Row& row = rows_.emplace_back(Row{group, name, {{{}, "fails"}}});
  if (const Status status = guarded([&] { row.figures = measure(); }); !status) {
    add_note(status.error().message);
    failed_ = true;
  }
  row.figures.resize(columns_.size());
}

void Table::add_note(const std::string& note) {
  std::string line = text("- `{}`: {:.200}", rows_.back().name, note);
  std::ranges::replace(line, '\n', ' ');
  notes_ += line + "\n";
}

std::optional<double> Table::merit(std::optional<double> value) const {
  return value && columns_[ranking_->column].kind != Column::gain ? -*value : value;
}

Line Table::summary_of(const std::string& name, std::span<const Row> rows) const {
  Line line{name};
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column::Kind kind = columns_[i].kind;
    if (kind == Column::worst) {
      const auto value = [&](const Row& row) { return row.figures[i].value.value_or(0); };
      line.push_back(text("{:.0f}", value(*std::ranges::max_element(rows, {}, value))));
    }
    if (kind != Column::gain && kind != Column::cost) continue;
    std::vector<double> values;
    double sum_of_logs = 0;
    for (const Row& row : rows) {
      if (const auto value = row.figures[i].value)
        sum_of_logs += std::log(values.emplace_back(*value));
    }
    if (values.empty()) {
      line.resize(line.size() + 2);
      continue;
    }
    const auto [lowest, highest] = std::ranges::minmax(values);
    line.push_back(
        text("{:.2f}{}", std::exp(sum_of_logs / static_cast<double>(values.size())),
             values.size() == rows.size() ? "" : text(" ({} of {})", values.size(), rows.size())));
    line.push_back(text("{:.2f}", kind == Column::gain ? lowest : highest));
  }
  if (ranking_) {
    const auto is_worse = [&](const Row& row) {
      return merit(row.figures[ranking_->column].value) < merit(ranking_->bound);
    };
    line.push_back(text("{} of {}", std::ranges::count_if(rows, is_worse), rows.size()));
  }
  return line;
}

std::string Table::summary() const {
  std::vector<Line> lines{{"Class"}};
  for (const auto& [title, kind] : columns_) {
    if (kind == Column::worst) lines[0].push_back(title + ", highest");
    if (kind != Column::gain && kind != Column::cost) continue;
    lines[0].push_back(title + ", geometric mean");
    lines[0].emplace_back(kind == Column::gain ? "Lowest" : "Highest");
  }
  if (ranking_) lines[0].push_back(text("{} {}", merit(1) > 0 ? "Under" : "Over", ranking_->bound));
  for (auto first = rows_.begin(); first != rows_.end();) {
    const auto last =
        std::find_if(first, rows_.end(), [&](const Row& row) { return row.group != first->group; });
    lines.push_back(summary_of(first->group, {first, last}));
    first = last;
  }
  if (ranking_) lines.push_back(summary_of("all", rows_));
  return lay_out(lines, [](size_t column) { return column == 0; });
}

std::string Table::markdown() const {
  std::vector<Line> lines{{"Class", "Case"}};
  const size_t labels = lines[0].size();
  for (const Column& column : columns_) lines[0].push_back(column.title);
  std::vector<Row> rows = rows_;
  if (ranking_) {
    std::ranges::stable_sort(
        rows, {}, [&](const Row& row) { return merit(row.figures[ranking_->column].value); });
  }
  for (const Row& row : rows) {
    Line& line = lines.emplace_back(Line{row.group, row.name});
    for (size_t i = 0; i < columns_.size(); ++i) {
      line.push_back(figure_text(row.figures[i], columns_[i].kind));
    }
  }
  const auto is_text = [&](size_t column) {
    return column < labels || columns_[column - labels].kind == Column::words;
  };
  return text("\n{}\n\n{}\n{}\n{}", heading_, lay_out(lines, is_text), summary(), notes_);
}

}  // namespace hunch::bench
