// Amounts, as text for people.
#pragma once

#include <string>
#include <string_view>

namespace hunch::io {

/// Three significant digits: "850 ns", "12.3 µs", "1.20 ms".
std::string time_text(double seconds);
/// "950", "12.3 k", "1.20 G"
std::string amount_text(double amount);
/// Five significant digits, or "NaN", "inf" or "-inf".
std::string number_text(double value);
/// "512 B", "1.5 MiB"
std::string size_text(size_t bytes);
/// "1 layer", "2 layers"
std::string count_text(size_t count, std::string_view noun);

}  // namespace hunch::io
