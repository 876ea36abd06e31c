// Names come from model files and may hold any bytes. These make them safe to show.
#pragma once

#include <string>
#include <string_view>

namespace hunch {

/// `raw` on one line of valid UTF-8. The bytes of control characters, of marks that reorder text,
/// and of whatever is not UTF-8 become \xNN. Past about `most` bytes, the rest becomes "...".
std::string printable(std::string_view raw, size_t most = std::string_view::npos);
/// The same, but a line break stays one.
std::string printable_lines(std::string_view raw, size_t most = std::string_view::npos);

/// `raw` in quotes as a JSON string, with U+FFFD for each byte that is not UTF-8.
std::string json_string(std::string_view raw);

}  // namespace hunch
