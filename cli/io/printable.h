// Text for people: what comes from a file, made safe to show, and amounts.
#pragma once

#include <string>
#include <string_view>

namespace hunch::io {

/// `raw` on one line of valid UTF-8. The bytes of control characters, of marks that reorder text,
/// and of whatever is not UTF-8 become \xNN.
std::string printable(std::string_view raw);

/// "512 B", "1.5 MiB"
std::string size_text(size_t bytes);
/// "1 layer", "2 layers"
std::string count_text(size_t count, std::string_view noun);

}  // namespace hunch::io
