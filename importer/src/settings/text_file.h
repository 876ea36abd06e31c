// Text as editors and shells save it.
#pragma once

#include <string>
#include <string_view>

namespace hunch {

/// Drops a byte-order mark, and converts the UTF-16 that Windows PowerShell writes unless told
/// otherwise. Throws a Failure.
std::string as_utf8(std::string_view bytes);

}  // namespace hunch
