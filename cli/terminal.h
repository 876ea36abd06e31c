// Text for people. Whatever is printed here passes through `io::printable`, so a name from a file
// can neither drive the terminal nor forge a line.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

namespace hunch::cli {

void print_line(std::string_view line = {}, std::FILE* stream = stdout);
/// "hunch: message", on standard error.
void print_error(std::string_view message);

using Row = std::vector<std::string>;
/// `alignment` has an 'l' or an 'r' for each column.
void print_table(std::string_view alignment, std::vector<Row> rows, std::string_view indent = {});

/// "512 B", "1.5 MiB"
std::string size_text(size_t bytes);
/// "1 layer", "2 layers"
std::string count_text(size_t count, std::string_view noun);

}  // namespace hunch::cli
