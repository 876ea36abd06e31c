// The Windows API without its troublesome macros, and its strings. Only for *_windows.cpp.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

#include <string>
#include <string_view>
#include <utility>

namespace hunch::win32 {

/// Throws a Failure unless `utf8` is valid.
std::wstring widen(std::string_view utf8);
std::string narrow(std::wstring_view wide);

/// Absolute, and in the form that may be longer than 260 characters if it comes near that.
std::wstring full_path(std::string_view utf8);

/// Describes a code from GetLastError.
std::string error_text(DWORD code);

/// The string that `fill(buffer, capacity)` gives, in the way of GetFullPathNameW: it returns the
/// length, or the capacity that it needs. Empty if it fails.
template <class Fill>
std::wstring fetch_string(Fill fill) {
  std::wstring result(MAX_PATH, L'\0');
  while (true) {
    const DWORD length = fill(result.data(), static_cast<DWORD>(result.size()));
    const bool fits = length < result.size();
    result.resize(fits ? length : size_t{length} + 1);
    if (fits) return result;
  }
}

class Handle {
 public:
  explicit Handle(HANDLE handle) : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  Handle(Handle&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Handle& operator=(Handle&&) = delete;
  ~Handle() { close(); }

  bool is_open() const { return handle_ != nullptr; }
  HANDLE get() const { return handle_; }
  bool close() { return !is_open() || CloseHandle(std::exchange(handle_, nullptr)); }

 private:
  HANDLE handle_;
};

/// Leaves others free to write, rename and delete the file, as other systems do.
Handle open_file(const std::wstring& path, DWORD access, DWORD disposition, DWORD flags = 0);

/// The path of an open file, with every link resolved. Empty on failure.
std::wstring final_path(const Handle& file);

}  // namespace hunch::win32
