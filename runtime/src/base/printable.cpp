#include <array>
#include <bit>

#include "base/format.h"
#include "base/text.h"

namespace hunch {
namespace {

struct Character {
  char32_t code = 0xFFFD;
  size_t length = 1;
  bool is_valid = false;
};

Character first_character(std::string_view rest) {
  const auto lead = static_cast<unsigned char>(rest[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return {lead, 1, true};
  if (length == 1 || length > 4 || length > rest.size()) return {};
  char32_t code = lead & (0x7FU >> length);
  for (const char c : rest.substr(1, length - 1)) {
    const auto next = static_cast<unsigned char>(c);
    if ((next & 0xC0U) != 0x80U) return {};
    code = code << 6U | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 3> smallest{0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  if (code < smallest[length - 2] || is_surrogate || code > 0x10FFFF) return {};
  return {code, length, true};
}

bool is_harmless(const Character& c) {
  const auto within = [&](char32_t low, char32_t high) { return c.code >= low && c.code <= high; };
  const bool control = c.code < 0x20 || within(0x7F, 0x9F);
  const bool reorders = within(0x2028, 0x202E) || within(0x2066, 0x2069);
  // XML refuses these, and so an SVG that Graphviz makes from them would not open.
  const bool no_character = within(0xFFFE, 0xFFFF);
  return c.is_valid && !control && !reorders && !no_character;
}

std::string with_escapes(std::string_view raw, size_t most, bool keeps_lines) {
  std::string result;
  for (size_t at = 0; at < raw.size();) {
    const Character c = first_character(raw.substr(at));
    if (at + c.length > most) return result + "...";
    const std::string_view bytes = raw.substr(at, c.length);
    if (is_harmless(c) || (keeps_lines && c.code == '\n')) {
      result += bytes;
    } else {
      for (const char byte : bytes) result += text("\\x{:02x}", static_cast<unsigned char>(byte));
    }
    at += c.length;
  }
  return result;
}

}  // namespace

std::string printable(std::string_view raw, size_t most) { return with_escapes(raw, most, false); }

std::string printable_lines(std::string_view raw, size_t most) {
  return with_escapes(raw, most, true);
}

std::string json_string(std::string_view raw) {
  std::string json = "\"";
  while (!raw.empty()) {
    const Character c = first_character(raw);
    if (is_harmless(c) && c.code != '"' && c.code != '\\') {
      json += raw.substr(0, c.length);
    } else {
      json += text("\\u{:04x}", static_cast<uint32_t>(c.code));
    }
    raw.remove_prefix(c.length);
  }
  return json + '"';
}

}  // namespace hunch
