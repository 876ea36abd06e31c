#include "settings/text_file.h"

namespace hunch {

std::string as_utf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  const bool little = bytes.starts_with("\xFF\xFE");
  if (!little && !bytes.starts_with("\xFE\xFF")) return std::string(bytes);
  std::u16string units;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const auto low = static_cast<uint8_t>(bytes[little ? i : i + 1]);
    const auto high = static_cast<uint8_t>(bytes[little ? i + 1 : i]);
    units += static_cast<char16_t>(high << 8U | low);
  }
  try {
    return to_utf8(std::filesystem::path(units));
  } catch (const std::system_error&) {
    fail(ErrorCode::bad_format, "it begins as UTF-16 does, but is not valid UTF-16");
  }
}

}  // namespace hunch
