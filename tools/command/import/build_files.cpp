#include "tools/command/import/build_files.h"

#include <algorithm>
#include <cstring>

#include "internal.h"
#include "tools/io/files.h"

namespace hunch::cli {
namespace {

constexpr std::string_view embedding_mark = "/* Made by hunch import.";

std::string rule_word(const std::string& path) {
  std::string word;
  for (const char8_t c : std::filesystem::absolute(to_path(path)).generic_u8string()) {
    // A model names its own weights files, and Make runs what follows a semicolon as a command.
    if (c < ' ' || c == ';') {
      fail(ErrorCode::invalid_argument,
           "{}: a depfile cannot name a path with a semicolon or a control character", path);
    }
    if (c == ' ' || c == '#') word += '\\';
    if (c == '$') word += '$';
    word += static_cast<char>(c);
  }
  return word;
}

/// As CMake's string(MAKE_C_IDENTIFIER).
std::string c_identifier(std::string name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  for (char& c : name) {
    if (!is_digit(c) && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z')) c = '_';
  }
  return name.empty() || is_digit(name[0]) ? '_' + name : name;
}

}  // namespace

std::string dependency_rule(const std::string& target, const std::vector<std::string>& read) {
  return text("{}: {}\n", rule_word(target), join(read, " \\\n  ", rule_word));
}

// Words compile eight times faster than bytes, and MSVC limits a string to 64 KiB.
std::string embedding_source(const std::string& path, std::span<const std::byte> asset) {
  constexpr size_t words_per_line = 5;
  std::string source =
      std::string(embedding_mark) + R"( The words are for a little-endian processor. */
#include <stddef.h>
#include <stdint.h>

#ifdef _MSC_VER
__declspec(align(64))
#else
__attribute__((aligned(64)))
#endif
static const uint64_t words[] = {)";
  for (size_t at = 0; at < asset.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &asset[at], std::min(sizeof word, asset.size() - at));
    source += text("{}{:#x},", at % (words_per_line * sizeof word) == 0 ? "\n" : "", word);
  }
  return source + text(R"(
}};

#ifdef __cplusplus
extern "C" {{
#endif
const void* {0}_data(void);
size_t {0}_size(void);
const void* {0}_data(void) {{ return words; }}
size_t {0}_size(void) {{ return {1}; }}
#ifdef __cplusplus
}}
#endif
)",
                       c_identifier(io::stem_of(path)), asset.size());
}

bool is_dependency_rule(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  const auto is_absolute = [](std::string_view path) {
    return path.starts_with('/') || path.find(":/") == 1;
  };
  const size_t colon = line.find(": ");
  return colon != std::string_view::npos && is_absolute(line) &&
         is_absolute(line.substr(colon + 2));
}

bool is_embedding_source(std::string_view start) { return start.starts_with(embedding_mark); }

}  // namespace hunch::cli
