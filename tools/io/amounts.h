// Amounts, as text for people.
#pragma once

#include <string>
#include <string_view>

namespace hunch::io {

/// "512 B", "1.5 MiB"
std::string size_text(size_t bytes);
/// "1 layer", "2 layers"
std::string count_text(size_t count, std::string_view noun);

}  // namespace hunch::io
