#ifdef _WIN32

#include "base/failure.h"
#include "platform/library.h"
#include "platform/win32.h"

namespace hunch {

void* load_library(const std::string& name) {
  // A bare name is never looked for in the working folder.
  const bool is_path = name.find_first_of("/\\") != std::string::npos;
  const std::wstring wide = is_path ? win32::full_path(name) : win32::widen(name);
  const HMODULE library = LoadLibraryExW(wide.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!library) fail(ErrorCode::unsupported, "{}: {}", name, win32::error_text(GetLastError()));
  return library;
}

void* find_symbol(void* library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::string environment_variable(const char* name) {
  const std::wstring wide = win32::widen(name);
  return win32::narrow(win32::fetch_string([&](wchar_t* buffer, DWORD capacity) {
    return GetEnvironmentVariableW(wide.c_str(), buffer, capacity);
  }));
}

std::string user_cache_folder() { return environment_variable("LOCALAPPDATA"); }

}  // namespace hunch

#endif
