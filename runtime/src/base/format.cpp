#define FMT_HEADER_ONLY
// Hunch formats no long double, and no number by the locale. These leave out the code for both.
#define FMT_USE_LONG_DOUBLE 0
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#include "base/format.h"

#include <fmt/format.h>

namespace hunch {

std::string format_arguments(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace hunch
