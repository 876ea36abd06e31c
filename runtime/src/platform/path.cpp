#include "platform/path.h"

#include <fstream>

#ifdef _WIN32
#include <algorithm>

#include "platform/win32.h"
#endif

namespace hunch {

#ifdef _WIN32

std::filesystem::path to_path(std::string_view utf8) { return win32::widen(utf8); }

std::string to_utf8(const std::filesystem::path& path) {
  std::string utf8 = win32::narrow(path.native());
  std::ranges::replace(utf8, '\\', '/');
  return utf8;
}

std::filesystem::path resolve_links(const std::filesystem::path& path, std::error_code& error) {
  // That flag is what opens a folder.
  const win32::Handle file = win32::open_file(win32::full_path(to_utf8(path)), 0, OPEN_EXISTING,
                                              FILE_FLAG_BACKUP_SEMANTICS);
  if (!file.is_open()) {
    error.assign(static_cast<int>(GetLastError()), std::system_category());
    return {};
  }
  const std::wstring real = win32::final_path(file);
  // Some drivers, such as those of RAM disks, cannot name an open file.
  if (real.empty()) return std::filesystem::canonical(path, error);
  error.clear();
  // Without the prefix \\?\, to which no relative path can be joined.
  return real.starts_with(LR"(\\?\UNC\)") ? L"\\" + real.substr(7) : real.substr(4);
}

#else

std::filesystem::path to_path(std::string_view utf8) { return utf8; }

std::string to_utf8(const std::filesystem::path& path) { return path.native(); }

std::filesystem::path resolve_links(const std::filesystem::path& path, std::error_code& error) {
  return std::filesystem::canonical(path, error);
}

#endif

FileStamp stamp_of(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::file_time_type time = std::filesystem::last_write_time(path, error);
#ifdef __MINGW32__  // its library gives only whole seconds
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, 10'000'000>>;
  WIN32_FILE_ATTRIBUTE_DATA data{};
  if (!error && GetFileAttributesExW(path.c_str(), GetFileExInfoStandard, &data)) {
    const FILETIME written = data.ftLastWriteTime;
    const Ticks exact(int64_t{written.dwHighDateTime} << 32 | written.dwLowDateTime);
    time = std::chrono::floor<std::chrono::seconds>(time) + exact % std::chrono::seconds(1);
  }
#endif
  const uintmax_t size = std::filesystem::file_size(path, error);
  return {error ? 0 : size, time};
}

std::string start_of_file(const std::filesystem::path& path, size_t most) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return {};
  std::ifstream file(path, std::ios::binary);
  std::string start(most, '\0');
  file.read(start.data(), std::ssize(start));
  start.resize(static_cast<size_t>(file.gcount()));
  return start;
}

}  // namespace hunch
