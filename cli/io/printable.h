// Text from a file, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace hunch::io {

/// `raw` on one line of valid UTF-8. The bytes of control characters, of marks that reorder text,
/// and of whatever is not UTF-8 become \xNN.
std::string printable(std::string_view raw);

}  // namespace hunch::io
