// Text for people. Whatever is printed here passes through `printable`, so a name from a file
// can neither drive the terminal nor forge a line.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include "tools/io/amounts.h"

namespace hunch::cli {

void print_line(std::string_view line = {}, std::FILE* stream = stdout);
/// "hunch: message", on standard error.
void print_error(std::string_view message);

using TableRow = std::vector<std::string>;
/// `alignment` has an 'l' or an 'r' for each column.
void print_table(std::string_view alignment, std::vector<TableRow> rows,
                 std::string_view indent = {});

using io::count_text;
using io::size_text;

}  // namespace hunch::cli
