// The benchmark's results, as Markdown.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace hunch::bench {

struct Column {
  /// A ratio is summed up for each class, by its geometric mean and by its worst value. A column
  /// of words has only remarks, and a `worst` one is summed up by its highest value.
  enum Kind { amount, worst, ratio, gain, cost, words };

  std::string title;
  Kind kind = amount;
};

struct Figure {
  std::optional<double> value;
  std::string remark;  // stands after the value, or in its place
};

/// Nothing unless both have a value.
Figure operator/(const Figure& above, const Figure& below);

class Table {
 public:
  Table(std::string heading, std::vector<Column> columns)
      : heading_(std::move(heading)), columns_(std::move(columns)) {}

  /// Adds what `measure` returns, a figure for each column. If it throws, the table has failed.
  void add_row(const std::string& group, const std::string& name,
               const std::function<std::vector<Figure>()>& measure);
  /// About the row that is being measured.
  void add_note(const std::string& note);
  void add_footer(const std::string& line) { notes_ += "\n" + line + "\n"; }
  /// Puts the worst rows in `column` first. The summary then has a line for all rows, and counts
  /// those that are worse than `bound`.
  void rank_by(size_t column, double bound) { ranking_ = {column, bound}; }

  bool failed() const { return failed_; }
  /// The heading, the rows, their summary and the notes. Empty columns are left out.
  std::string markdown() const;

 private:
  struct Row {
    std::string group;
    std::string name;
    std::vector<Figure> figures;
  };

  struct Ranking {
    size_t column = 0;
    double bound = 0;
  };

  /// Of a value in the ranking's column: the higher, the better. No value is the worst.
  std::optional<double> merit(std::optional<double> value) const;
  std::vector<std::string> summary_of(const std::string& name, std::span<const Row> rows) const;
  std::string summary() const;

  std::string heading_;
  std::vector<Column> columns_;
  std::vector<Row> rows_;
  std::string notes_;
  std::optional<Ranking> ranking_;
  bool failed_ = false;
};

}  // namespace hunch::bench
