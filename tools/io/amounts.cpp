#include "tools/io/amounts.h"

#include "internal.h"

namespace hunch::io {

std::string size_text(size_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? text("{:.1f} KiB", kibibytes) : text("{:.1f} MiB", kibibytes / 1024);
}

std::string count_text(size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace hunch::io
