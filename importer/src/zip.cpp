// The importer links no library, so that it builds wherever the runtime does. stb inflates.
#include "zip.h"

#include <climits>

#include "internal.h"

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_ZLIB
#define STBI_SUPPORT_ZLIB
#define STBI_NO_STDIO
#define STBI_NO_SIMD
#define STBI_NO_LINEAR
#define STBI_NO_FAILURE_STRINGS
#define STBI_ASSERT(condition) ((void)0)
#include <stb_image.h>

namespace hunch {
namespace {

[[noreturn]] void refuse_archive() { fail(ErrorCode::bad_format, "the zip archive is damaged"); }

std::string_view part_of(std::string_view bytes, uint64_t at, uint64_t size) {
  if (at > bytes.size() || size > bytes.size() - at) refuse_archive();
  return bytes.substr(static_cast<size_t>(at), static_cast<size_t>(size));
}

uint64_t little_endian(std::string_view bytes, uint64_t at, uint64_t size) {
  uint64_t number = 0;
  for (unsigned shift = 0; const char byte : part_of(bytes, at, size)) {
    number |= uint64_t{static_cast<uint8_t>(byte)} << std::exchange(shift, shift + 8);
  }
  return number;
}

uint32_t crc32_of(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0xEDB88320 : 0);
  }
  return ~crc;
}

/// `entry` is the member's record in the directory, and `local` begins with its own header.
std::string unpack(std::string_view entry, std::string_view local, ImportBudget& budget) {
  constexpr uint64_t stored = 0;
  constexpr uint64_t deflated = 8;
  const uint64_t method = little_endian(entry, 10, 2);
  const uint64_t packed_size = little_endian(entry, 20, 4);
  const uint64_t size = little_endian(entry, 24, 4);
  if (method != stored && method != deflated) {
    fail(ErrorCode::unsupported, "zip method {} is not supported", method);
  }
  if (!local.starts_with("PK\3\4") || size > INT_MAX) refuse_archive();
  const uint64_t start = 30 + little_endian(local, 26, 2) + little_endian(local, 28, 2);
  // Each line may become a string.
  budget.spend(size * sizeof(std::string) + packed_size);
  std::string content(part_of(local, start, packed_size));
  if (method == deflated) {
    // stb reads ahead, and takes the end of its input for an error.
    const std::string packed =
        std::exchange(content, std::string(size, '\0')) + std::string(8, '\0');
    if (packed.size() > INT_MAX ||
        stbi_zlib_decode_noheader_buffer(content.data(), static_cast<int>(size), packed.data(),
                                         static_cast<int>(packed.size())) < 0) {
      refuse_archive();
    }
  }
  if (crc32_of(content) != little_endian(entry, 16, 4)) refuse_archive();
  return content;
}

}  // namespace

std::string read_zip_member(std::span<const std::byte> bytes, std::string_view name,
                            ImportBudget& budget) {
  constexpr size_t longest_end = 22 + 65535;  // the last record, and its comment
  const std::string_view file = as_text(bytes);
  const size_t tail = file.size() - std::min(file.size(), longest_end);
  const size_t found = file.substr(tail).rfind("PK\5\6");
  require_format(found != std::string_view::npos,
                 "the file is truncated: no zip archive follows the model");
  const uint64_t end = tail + found;
  const uint64_t size = little_endian(file, end + 12, 4);
  std::string_view directory = part_of(file, end - size, size);
  // Offsets count from the start of the file, or from that of an archive that was appended to it.
  const uint64_t base = end - size - little_endian(file, end + 16, 4);
  budget.spend(size);
  while (directory.starts_with("PK\1\2")) {
    const uint64_t length = little_endian(directory, 28, 2);
    if (part_of(directory, 46, length) == name) {
      const uint64_t at = base + little_endian(directory, 42, 4);
      return unpack(directory, part_of(file, at, end - at), budget);
    }
    const uint64_t rest = little_endian(directory, 30, 2) + little_endian(directory, 32, 2);
    directory.remove_prefix(part_of(directory, 0, 46 + length + rest).size());
  }
  fail(ErrorCode::bad_format, "the zip archive after the model has no such member");
}

}  // namespace hunch
