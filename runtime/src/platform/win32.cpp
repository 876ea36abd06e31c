#ifdef _WIN32

#include "platform/win32.h"

#include <array>

#include "base/failure.h"

namespace hunch::win32 {

std::wstring widen(std::string_view utf8) {
  if (utf8.empty()) return {};
  // UTF-16 never takes more units than UTF-8 takes bytes.
  std::wstring wide(utf8.size(), L'\0');
  const int size = std::in_range<int>(utf8.size()) ? static_cast<int>(utf8.size()) : 0;
  const int length =
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8.data(), size, wide.data(), size);
  if (length == 0) fail(ErrorCode::io, "'{}' is not valid UTF-8", utf8);
  wide.resize(static_cast<size_t>(length));
  return wide;
}

std::string narrow(std::wstring_view wide) {
  std::string utf8(wide.size() * 3, '\0');
  const int length =
      WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), utf8.data(),
                          static_cast<int>(utf8.size()), nullptr, nullptr);
  utf8.resize(static_cast<size_t>(length));
  return utf8;
}

std::wstring full_path(std::string_view utf8) {
  std::wstring path = widen(utf8);
  std::wstring full = fetch_string([&](wchar_t* buffer, DWORD capacity) {
    return GetFullPathNameW(path.c_str(), capacity, buffer, nullptr);
  });
  if (full.empty()) return path;  // opening it will tell what is wrong
  // The margin leaves room for the name of a temporary file beside it.
  if (full.size() < MAX_PATH - 40 || full.starts_with(LR"(\\?\)") || full.starts_with(LR"(\\.\)")) {
    return full;
  }
  return full.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + full.substr(1) : LR"(\\?\)" + full;
}

std::string error_text(DWORD code) {
  // The commonest cause reads the same on every system.
  if (code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND) {
    return "No such file or directory";
  }
  std::array<wchar_t, 512> buffer{};
  const DWORD length =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code, 0,
                     buffer.data(), static_cast<DWORD>(buffer.size()), nullptr);
  std::string message = narrow({buffer.data(), length});
  message.resize(message.find_last_not_of(".\r\n ") + 1);
  return message.empty() ? text("Windows error {}", code) : message;
}

Handle open_file(const std::wstring& path, DWORD access, DWORD disposition, DWORD flags) {
  return Handle(CreateFileW(path.c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, flags, nullptr));
}

std::wstring final_path(const Handle& file) {
  return fetch_string([&](wchar_t* buffer, DWORD capacity) {
    return GetFinalPathNameByHandleW(file.get(), buffer, capacity, FILE_NAME_NORMALIZED);
  });
}

}  // namespace hunch::win32

#endif
