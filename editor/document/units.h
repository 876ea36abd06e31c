// Numbers as people read them.
#pragma once

#include <string>

namespace hunch::editor {

/// Three significant digits: "850 ns", "12.3 µs", "1.20 ms".
std::string time_text(double seconds);
/// "950", "12.3 k", "1.20 G"
std::string amount_text(double amount);
/// Five significant digits, or "NaN", "inf" or "-inf".
std::string number_text(double value);

}  // namespace hunch::editor
