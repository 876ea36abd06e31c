#include "cli/io/printable.h"

#include <array>
#include <bit>

#include "base/format.h"

namespace hunch::io {
namespace {

bool is_harmless(char32_t code) {
  const auto within = [&](char32_t low, char32_t high) { return code >= low && code <= high; };
  const bool control = code < 0x20 || within(0x7F, 0x9F);
  const bool reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  // XML refuses these, and so an SVG that Graphviz makes from them would not open.
  const bool no_character = within(0xD800, 0xDFFF) || within(0xFFFE, 0xFFFF) || code > 0x10FFFF;
  return !control && !reorders && !no_character;
}

/// The bytes of the character that `rest` starts with, or 0 if it must be escaped.
size_t harmless_length(std::string_view rest) {
  const auto lead = static_cast<unsigned char>(rest[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return is_harmless(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > rest.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char c : rest.substr(1, length - 1)) {
    const auto next = static_cast<unsigned char>(c);
    if ((next & 0xC0U) != 0x80U) return 0;
    code = code << 6U | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 3> smallest{0x80, 0x800, 0x10000};
  return code >= smallest[length - 2] && is_harmless(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view raw) {
  std::string result;
  while (!raw.empty()) {
    const size_t length = harmless_length(raw);
    if (length > 0) {
      result += raw.substr(0, length);
    } else {
      result += text("\\x{:02x}", static_cast<unsigned char>(raw[0]));
    }
    raw.remove_prefix(length > 0 ? length : 1);
  }
  return result;
}

std::string size_text(size_t bytes) {
  if (bytes < 1024) return text("{} B", bytes);
  const double kibibytes = static_cast<double>(bytes) / 1024;
  return kibibytes < 1024 ? text("{:.1f} KiB", kibibytes) : text("{:.1f} MiB", kibibytes / 1024);
}

std::string count_text(size_t count, std::string_view noun) {
  return text("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace hunch::io
