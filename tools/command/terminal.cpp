#include "tools/command/terminal.h"

#include <algorithm>

#include "internal.h"

namespace hunch::cli {
namespace {

size_t character_count(std::string_view utf8) {
  const auto starts_one = [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; };
  return static_cast<size_t>(std::ranges::count_if(utf8, starts_one));
}

}  // namespace

void print_line(std::string_view line, std::FILE* stream) {
  // Lines keep their order when both streams go to one file. `main` checks for write errors.
  if (stream != stdout) (void)std::fflush(stdout);
  (void)std::fputs((printable(line) + '\n').c_str(), stream);
}

void print_error(std::string_view message) { print_line(text("hunch: {}", message), stderr); }

void print_table(std::string_view alignment, std::vector<TableRow> rows, std::string_view indent) {
  // A longer cell pushes its own row out, not every row.
  constexpr size_t widest = 48;
  std::vector<size_t> widths(alignment.size());
  for (TableRow& row : rows) {
    row.resize(widths.size());
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], std::min(character_count(row[i]), widest));
    }
  }
  for (const TableRow& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(character_count(row[i]), widths[i]), ' ');
      line += alignment[i] == 'r' ? padding + row[i] : row[i] + padding;
      line += "  ";
    }
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace hunch::cli
